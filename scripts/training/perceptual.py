"""Losses that ask whether a result looks right: by a classifier's features, and by a discriminator."""

from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm
from torchvision.models import resnet18

from .optimiser import Optimiser
from .pairs import luma

LEAK = 0.2
PATCH = 16  # large pixels
# On top of the pixels' own loss. Invented brightness passes for detail, and invented colour does not.
COLOUR_WEIGHT, GREY_WEIGHT = 1.0, 5.0


@dataclass(frozen=True)
class LossWeights:
    """Against the mean error of the pixels. An adversarial weight of 0.04 gives coloured noise."""

    features: float
    # Of features averaged over a patch. It asks for as much detail as the truth has, wherever that lies.
    texture: float
    adversarial: float
    # Of the angles between feature vectors, at full and half size, where faint texture counts like strong.
    angles: float = 0
    # Of the root mean square error at half size, which the input could have told.
    fidelity: float = 0
    # Of the error's change from one frame to the next. A batch then holds neighbouring frames in turn.
    steadiness: float = 0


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


Filters = dict[str, Tensor]


def layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return spectral_norm(nn.Conv2d(inputs, outputs, 2 + stride, stride, 1))


class Discriminator(nn.ModuleDict):
    """Says of each place whether it is real: a U-Net on the pixels, and a head on two depths of features."""

    def __init__(self) -> None:
        layers = {"first": layer(3, 32), "up0": layer(256, 128), "up1": layer(128, 64)}
        layers |= {f"down{depth}": layer(32 << depth, 64 << depth, stride=2) for depth in range(3)}
        layers |= {"pixels": layer(64, 32), "pixels_verdict": nn.Conv2d(32, 1, 1)}
        for head, width in (("shallow", 64), ("deep", 128)):
            layers |= {f"{head}_down": layer(width, 128, stride=2), head: layer(128, 128)}
            layers[f"{head}_verdict"] = nn.Conv2d(128, 1, 1)
        super().__init__(layers)

    def filters(self) -> Filters:
        return {f"{name}.{part}": getattr(self[name], part) for name in self for part in ("weight", "bias")}


def judge(filters: Filters, pictures: Tensor, features: list[Tensor]) -> list[Tensor]:
    """The discriminator's verdicts. Its filters are given, so that they can be held still."""

    def conv(name: str, maps: Tensor, stride: int = 1) -> Tensor:
        return F.leaky_relu(
            F.conv2d(maps, filters[f"{name}.weight"], filters[f"{name}.bias"], stride, 1), LEAK
        )

    def verdict(name: str, maps: Tensor) -> Tensor:
        last = filters[f"{name}_verdict.weight"], filters[f"{name}_verdict.bias"]
        return F.conv2d(conv(name, maps), *last).float()

    with half_precision(pictures):
        maps, skips = conv("first", (pictures - 0.5) * 8), []
        for depth in range(3):
            skips.append(maps)
            maps = conv(f"down{depth}", maps, stride=2)
        for depth in range(2):
            maps = F.interpolate(conv(f"up{depth}", maps), scale_factor=2) + skips.pop()
        heads = zip(("shallow", "deep"), features[1:3], strict=True)
        return [
            verdict("pixels", maps),
            *(verdict(name, conv(f"{name}_down", own, 2)) for name, own in heads),
        ]


def mean_of(parts: list[Tensor]) -> Tensor:
    return torch.stack([part.mean(dtype=torch.float) for part in parts]).mean()


def tint(result: Tensor, truth: Tensor) -> Tensor:
    """The error in colour, which counts for more where the whole truth is grey."""
    error = result - truth
    is_grey = (truth - luma(truth)).abs().amax((1, 2, 3), keepdim=True) < 1e-3
    return ((error - luma(error)).abs() * torch.where(is_grey, GREY_WEIGHT, COLOUR_WEIGHT)).mean()


def angles(ours: list[Tensor], real: list[Tensor]) -> Tensor:
    def unit(maps: Tensor) -> Tensor:
        return maps * (maps.float().square().sum(1, keepdim=True) + 1e-3).rsqrt()

    return mean_of([(unit(a) - unit(b)).square().sum(1) for a, b in zip(ours, real, strict=True)])


class PerceptualLoss:
    def __init__(self, weights: LossWeights, features: Features, rate: Tensor) -> None:
        self.weights, self.features = weights, features
        self.discriminator = Discriminator().to(rate.device)
        self.optimiser = Optimiser([], list(self.discriminator.parameters()), rate, momentum=0.5)
        self.both = torch.compile(self.losses, dynamic=False, disable=not rate.is_cuda)

    def __call__(self, result: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        """The network's loss, and the discriminator's. Neither has a gradient for the other's parameters."""
        result, truth = (side.contiguous(memory_format=torch.channels_last) for side in (result, truth))
        return self.both(self.discriminator.filters(), result, truth)

    def losses(self, filters: Filters, result: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
        ours, real = self.features(result), self.features(truth)
        held = {name: values.detach() for name, values in filters.items()}
        errors = [a - b for a, b in zip(ours, real, strict=True)]
        patches = [F.avg_pool2d(error, PATCH >> depth) for depth, error in enumerate(errors[:-1])]
        loss = (
            (result - truth).abs().mean()
            + tint(result, truth)
            + self.weights.features * mean_of([error.abs() for error in errors])
            + self.weights.texture * mean_of([error.abs() for error in patches])
            + self.weights.adversarial * mean_of([F.softplus(-said) for said in judge(held, result, ours)])
        )
        halved, halved_truth = F.avg_pool2d(result, 2), F.avg_pool2d(truth, 2)
        loss += (
            self.weights.fidelity * ((halved - halved_truth).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()
        )
        if self.weights.angles:
            at_half_size = angles(self.features(halved), self.features(halved_truth))
            loss += self.weights.angles * (angles(ours, real) + at_half_size) / 2
        if self.weights.steadiness:
            error = halved - halved_truth
            loss += self.weights.steadiness * (error[::2] - error[1::2]).abs().mean()
        on_ours = judge(filters, result.detach(), [maps.detach() for maps in ours])
        on_real = judge(filters, truth, real)
        mistakes = [F.softplus(a) + F.softplus(-b) for a, b in zip(on_ours, on_real, strict=True)]
        return loss, mean_of(mistakes)
