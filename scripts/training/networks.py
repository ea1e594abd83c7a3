"""The networks that are plain stacks of layers.

A network predicts only the detail to add to the nearest input pixel. Its first filters sum to
zero, so every flat colour gives the same features, and what those would add is subtracted from
the last bias. A flat area therefore comes out exactly flat, whatever the weights learn.
"""

from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .onnx_graph import OnnxGraph, read_constants

# Detail is faint. Scaling it up on the way in and down on the way out keeps features near 1.
DETAIL_GAIN = 4.0

# Hidden filters are stored as multiples of this, which packs them a third smaller.
WEIGHT_STEP = 2**-10

# About the most that half-precision sums leave in a flat colour's first features, and in its later ones.
FIRST_ERROR, LATER_ERROR = 2e-3, 3e-4

Layer = tuple[Tensor, Tensor]
Parameters = dict[str, Tensor]


def centred(picture: Tensor) -> Tensor:
    return (picture - 0.5).to(torch.half if picture.is_cuda else torch.float)


def convolve(features: Tensor, weight: Tensor, bias: Tensor | None = None, padding: int = 0) -> Tensor:
    """On a GPU, with channels rounded up to 8: only then does cuDNN use its matrix kernels."""
    if not features.is_cuda:
        return F.conv2d(features, weight.to(memory_format=torch.channels_last), bias, padding=padding)
    outputs, inputs = weight.shape[:2]
    if inputs % 8 or outputs % 8:
        weight = F.pad(weight, (0, 0, 0, 0, 0, -inputs % 8, 0, -outputs % 8))
    if bias is not None:
        bias = F.pad(bias, (0, -outputs % 8)).to(features.dtype)
    if inputs % 8:
        features = F.pad(features, (0, 0, 0, 0, 0, -inputs % 8))
    features = features.contiguous(memory_format=torch.channels_last)
    weight = weight.to(features.dtype, memory_format=torch.channels_last)
    result = F.conv2d(features, weight, bias, padding=padding)
    return result[:, :outputs] if outputs % 8 else result


def round_to_half(values: Tensor) -> Tensor:
    return values.half().float()


def round_to_zero_sum(weight: Tensor) -> Tensor:
    """Rounds filters that sum to zero so that they still do, exactly, in half precision."""
    taps = weight.flatten(2).double()
    step = 2 ** (taps.abs().amax(2, keepdim=True).clamp(min=1e-3).log2().ceil() - 10)
    running = (taps.cumsum(2) / step).round() * step
    return running.diff(dim=2, prepend=torch.zeros_like(step)).view_as(weight).float()


class FourLayer(nn.Module):
    """Conv 1-64 5x5, 64-64, 64-32, 32-scale^2, with ReLU between and a pixel shuffle after.

    The shape has no skip connection, so the last channel of each layer is kept out of training
    and carries the input pixel to the end. Being last, it joins a half-precision sum after the
    small terms, and does not round them away.
    """

    lost_border = 5
    channels = 1

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale
        shapes = [(64, 1, 5), (64, 64, 3), (32, 64, 3), (scale * scale, 32, 3)]
        weights = [torch.randn(o, i, k, k) / (i * k * k) ** 0.5 for o, i, k in shapes]
        weights[-1] *= 0.1
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(o) for o, _, _ in shapes[:-1])

    def hidden(self) -> list[Tensor]:
        return list(self.weights)[1:-1]

    def begin_with(self, start: Parameters) -> None:
        self.load_state_dict(start, strict=False)

    def layers(self, for_export: bool = False) -> list[Layer]:
        first, *later = self.weights
        weights = [(first - first.mean((2, 3), keepdim=True)) * DETAIL_GAIN]
        weights += [F.pad(weight[:, :-1], (0, 0, 0, 0, 0, 1)) for weight in later]
        weights[-1] = weights[-1] / DETAIL_GAIN
        biases = list(self.biases)
        if for_export:
            weights = [round_to_zero_sum(weights[0]), *map(round_to_half, weights[1:])]
            biases = list(map(round_to_half, biases))
        flat = biases[0].relu()
        for weight, bias in zip(weights[1:-1], biases[1:], strict=True):
            flat = (weight.sum((2, 3)) @ flat + bias).relu()
        return list(zip(weights, [*biases, -weights[-1].sum((2, 3)) @ flat], strict=True))

    def forward(self, small: Tensor) -> Tensor:
        features = centred(small)
        *hidden, last = self.layers()
        for layer in hidden:
            features = convolve(features, *layer).relu_()
        centre = F.pad(small, [-self.lost_border] * 4)
        return F.pixel_shuffle(convolve(features, *last) + centre, self.scale)

    @torch.no_grad()
    def export(self, path: Path) -> None:
        graph = OnnxGraph()
        *hidden, last = self.layers(for_export=True)
        for weight, bias in hidden:
            centre = weight.shape[2] // 2
            weight[-1], bias[-1] = 0, 0
            weight[-1, -1, centre, centre] = 1
            graph.conv(weight, bias)
            graph.add("Relu")
        last[0][:, -1, 1, 1] = 1
        graph.conv(*last)
        graph.add("DepthToSpace", blocksize=self.scale, mode="CRD")
        graph.save(path, channels=1)

    @staticmethod
    def read(path: Path) -> Parameters:
        """The parameters of a file that `export` wrote."""
        constants = read_constants(path)
        first, *hidden, last = constants[::2]
        weights = [first / DETAIL_GAIN, *hidden, last * DETAIL_GAIN]
        biases = {f"biases.{index}": bias for index, bias in enumerate(constants[1:-1:2])}
        return biases | {f"weights.{index}": weight for index, weight in enumerate(weights)}


def prelu(features: Tensor, slopes: Tensor) -> Tensor:
    return torch.where(features > 0, features, features * slopes.view(-1, 1, 1))


def activate(features: Tensor, slopes: Tensor, biases: Tensor) -> Tensor:
    """PReLU after a bias, less what that makes of zero."""
    biases = biases.view(-1, 1, 1)
    return (prelu(features + biases, slopes) - prelu(biases, slopes)).to(features.dtype)


# Compiled, its gradient makes one trip through memory. PyTorch's own takes as long as a convolution.
compiled_activate = torch.compile(activate, dynamic=False)


class Deep(nn.Module):
    """3x3 convolutions of 64 channels with PReLU between, a pixel shuffle, and the input added back.

    In training, a flat colour's features are all zero. Zero padding then stands for a flat
    surround, and every pixel of a crop can be used. Without biases, the network treats faint
    noise as it does strong texture of the same shape.
    """

    lost_border = 0
    width = 64

    def __init__(self, scale: int, channels: int, hidden_layers: int, has_biases: bool) -> None:
        super().__init__()
        self.scale, self.channels = scale, channels
        widths = [channels, *[self.width] * (hidden_layers + 1), channels * scale * scale]
        weights = [torch.randn(o, i, 3, 3) / (9 * i) ** 0.5 for i, o in pairwise(widths)]
        for weight in weights[1:-1]:  # Starting near the identity lets gradients reach the first layer.
            weight.mul_(0.3)[:, :, 1, 1] += torch.eye(self.width)
        weights[-1] *= 0.1
        self.weights = nn.ParameterList(weights)
        self.slopes = nn.Parameter(torch.full((hidden_layers + 1, self.width), 0.25))
        self.biases = nn.Parameter(torch.zeros_like(self.slopes), requires_grad=has_biases)

    def hidden(self) -> list[Tensor]:
        return list(self.weights)[1:-1]

    def begin_with(self, start: Parameters) -> None:
        """A network of half the depth gets a layer that changes nothing before each of its later ones."""
        if 2 * len(start["slopes"]) == len(self.slopes):
            identity = nn.init.dirac_(torch.empty(self.width, self.width, 3, 3))
            first, *later = (start[f"weights.{index}"] for index in range(len(start["slopes"]) + 1))
            weights = [first, *(weight for old in later for weight in (identity, old))]
            slopes = torch.stack([start["slopes"], torch.ones_like(start["slopes"])], 1).flatten(0, 1)
            biases = torch.stack([start["biases"], torch.zeros_like(start["biases"])], 1).flatten(0, 1)
            start = self.named(weights, slopes, biases)
        self.load_state_dict(start, strict=False)

    def filters(self) -> list[Tensor]:
        first, *hidden, last = self.weights
        return [(first - first.mean((2, 3), keepdim=True)) * DETAIL_GAIN, *hidden, last / DETAIL_GAIN]

    def used_biases(self) -> Tensor:
        """The first layer has none. Its sums are so large that half precision would round them away."""
        return F.pad(self.biases[1:], (0, 0, 1, 0))

    def forward(self, small: Tensor) -> Tensor:
        activation = compiled_activate if small.is_cuda else activate
        first, *later = self.filters()
        features = convolve(centred(F.pad(small, (1, 1, 1, 1), "replicate")), first)
        for weight, slopes, biases in zip(later, self.slopes, self.used_biases(), strict=True):
            features = convolve(activation(features, slopes, biases), weight, padding=1)
        return F.pixel_shuffle(features + small.repeat_interleave(self.scale**2, 1), self.scale)

    def ripple(self) -> Tensor:
        """By how much it magnifies rounding errors in a flat colour, where they would show as a grid."""
        _, *hidden, last = self.filters()
        # All of a filter's taps see the same features, so they act as their sum.
        matrices = [*torch.stack(hidden).sum((3, 4)), last.sum((2, 3))]
        # Errors of many sizes, since a network can learn to cancel just one. The first row has none.
        shares = F.pad(torch.rand(2, 255, 1, device=last.device) ** 3, (0, 0, 1, 0))
        noise = torch.randn(len(matrices), 256, self.width, device=last.device)
        errors = [FIRST_ERROR * shares[0] * noise[0], *(LATER_ERROR * shares[1] * noise[1:])]
        features = torch.zeros_like(noise[0])
        for matrix, slopes, biases, error in zip(
            matrices, self.slopes, self.used_biases(), errors, strict=True
        ):
            active = F.prelu(features + error + biases, slopes)
            features = F.linear(active - active[:1], matrix)
        return features.abs().mean() / FIRST_ERROR

    @torch.no_grad()
    def export(self, path: Path) -> None:
        graph = OnnxGraph()
        first, *hidden, last = self.filters()
        hidden = [(weight / WEIGHT_STEP).round() * WEIGHT_STEP for weight in hidden]
        weights = [round_to_zero_sum(first), *map(round_to_half, [*hidden, last])]
        biases = [*self.used_biases(), torch.zeros(len(last))]
        flat = torch.zeros(self.channels)
        for weight, bias, slopes in zip(weights, biases, [*round_to_half(self.slopes), None], strict=True):
            # What `activate` takes away is taken from the next layer's bias.
            stored = [bias - weight.sum((2, 3)) @ flat] if self.biases.requires_grad else []
            graph.conv(weight.half(), *stored)
            if slopes is not None:
                graph.add("PRelu", graph.constant(slopes.half().view(-1, 1, 1)))
                flat = prelu(bias.view(-1, 1, 1), slopes).flatten()
        graph.add("DepthToSpace", blocksize=self.scale, mode="CRD")
        graph.add_enlarged_input(self.scale)
        graph.save(path, self.channels)

    @staticmethod
    def read(path: Path) -> Parameters:
        """The parameters of a file that `export` wrote."""
        constants = read_constants(path)
        first, *hidden, last = (values for values in constants if values.ndim == 4)
        slopes = torch.stack([values.flatten() for values in constants if values.ndim == 3])
        biases, flat = torch.zeros_like(slopes), torch.zeros(first.shape[1])
        stored = [values for values in constants if values.shape == (Deep.width,)]
        for index, (weight, bias) in enumerate(zip([first, *hidden], stored, strict=False)):
            biases[index] = bias + weight.sum((2, 3)) @ flat
            flat = prelu(biases[index].view(-1, 1, 1), slopes[index]).flatten()
        return Deep.named([first / DETAIL_GAIN, *hidden, last * DETAIL_GAIN], slopes, biases)

    @staticmethod
    def named(weights: list[Tensor], slopes: Tensor, biases: Tensor) -> Parameters:
        numbered = {f"weights.{index}": weight for index, weight in enumerate(weights)}
        return numbered | {"slopes": slopes, "biases": biases}
