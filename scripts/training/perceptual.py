"""Losses that ask whether a result looks right: by a classifier's features, and by a discriminator."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import spectral_norm
from torchvision.models import resnet18

from .optimiser import Optimiser
from .pairs import luma

LEAK = 0.2
# On top of the pixels' own loss. Invented brightness passes for detail, and invented colour does not.
COLOUR_WEIGHT = 1.0


@dataclass(frozen=True)
class LossWeights:
    """Against the mean error of the pixels. An adversarial weight of 0.04 gives coloured noise."""

    features: float
    adversarial: float


def half_precision(pictures: Tensor) -> torch.autocast:
    # A CUDA graph cannot keep autocast's cached weights.
    return torch.autocast("cuda", torch.bfloat16, enabled=pictures.is_cuda, cache_enabled=False)


class Features:
    """Four depths of ResNet-18, each channel scaled to a like spread on `samples`."""

    def __init__(self, file: Path, samples: Tensor) -> None:
        resnet = resnet18()
        resnet.conv1.stride = (1, 1)  # At its usual 2, its gradient draws a grid.
        resnet.layer4 = resnet.fc = None
        weights = load_file(file)
        resnet.load_state_dict({name: weights[name] for name in resnet.state_dict() if name in weights})
        resnet.eval().requires_grad_(False).to(samples.device, memory_format=torch.channels_last)
        first = nn.Sequential(resnet.conv1, resnet.bn1, nn.ReLU())
        self.stages = [first, nn.Sequential(resnet.maxpool, resnet.layer1), resnet.layer2, resnet.layer3]
        self.gains = []
        for maps in self.unscaled(samples):
            spread = maps.float().std((0, 2, 3), keepdim=True)
            self.gains.append((1 / (spread + 0.5 * spread.mean())).to(maps.dtype))

    def unscaled(self, pictures: Tensor) -> list[Tensor]:
        maps = [(pictures - 0.45) / 0.226]  # ImageNet's mean and spread
        with half_precision(pictures):
            for stage in self.stages:
                maps.append(stage(maps[-1]))
        return maps[1:]

    def __call__(self, pictures: Tensor) -> list[Tensor]:
        return [maps * gain for maps, gain in zip(self.unscaled(pictures), self.gains, strict=True)]


def layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(spectral_norm(nn.Conv2d(inputs, outputs, 2 + stride, stride, 1)), nn.LeakyReLU(LEAK))


class Discriminator(nn.Module):
    """Says of each place whether it is real: a U-Net on the pixels, and a head on two depths of features."""

    def __init__(self) -> None:
        super().__init__()
        self.first = layer(3, 32)
        self.down = nn.ModuleList(layer(*widths, stride=2) for widths in pairwise((32, 64, 128, 256)))
        self.up = nn.ModuleList(layer(*widths) for widths in pairwise((256, 128, 64)))
        self.last = nn.Sequential(layer(64, 32), nn.Conv2d(32, 1, 1))
        self.heads = nn.ModuleList(
            nn.Sequential(layer(width, 128, stride=2), layer(128, 128), nn.Conv2d(128, 1, 1))
            for width in (64, 128)
        )

    def forward(self, pictures: Tensor, features: list[Tensor]) -> list[Tensor]:
        with half_precision(pictures):
            maps, skips = self.first((pictures - 0.5) * 8), []
            for down in self.down:
                skips.append(maps)
                maps = down(maps)
            for up in self.up:
                maps = F.interpolate(up(maps), scale_factor=2) + skips.pop()
            verdicts = [head(maps) for head, maps in zip(self.heads, features[1:3], strict=True)]
            return [verdict.float() for verdict in (self.last(maps), *verdicts)]


def mean_of(parts: list[Tensor]) -> Tensor:
    return torch.stack([part.mean(dtype=torch.float) for part in parts]).mean()


class PerceptualLoss:
    def __init__(self, weights: LossWeights, features: Features, rate: Tensor) -> None:
        self.weights, self.features = weights, features
        self.discriminator = Discriminator().to(rate.device)
        self.optimiser = Optimiser([], list(self.discriminator.parameters()), rate, momentum=0.5)

    def __call__(self, result: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """The network's loss, and the discriminator's."""
        result, truth = (side.contiguous(memory_format=torch.channels_last) for side in (result, truth))
        ours, real = self.features(result), self.features(truth)
        with parametrize.cached():
            on_ours, on_real = self.discriminator(result, ours), self.discriminator(truth, real)
        error = result - truth
        loss = (
            error.abs().mean()
            + COLOUR_WEIGHT * (error - luma(error)).abs().mean()
            + self.weights.features * mean_of([(a - b).abs() for a, b in zip(ours, real, strict=True)])
            + self.weights.adversarial * mean_of([F.softplus(-verdict) for verdict in on_ours])
        )
        mistakes = [F.softplus(a) + F.softplus(-b) for a, b in zip(on_ours, on_real, strict=True)]
        return loss, mean_of(mistakes)
