"""The network of `natural` and `steady`: a U-Net that serves three scales with one set of weights.

It sees only the differences between neighbouring pixels, and has no biases. So a flat colour's
features are exactly zero in any precision, and zero padding stands for a flat surround. Only a few
features can add colour, and they are switched off where the input has none, so grey stays grey.
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor, nn

from .networks import WEIGHT_STEP, Parameters, convolve
from .onnx_graph import OnnxGraph, read_constants
from .pairs import resizing_matrix

SCALE, SMALLER_SCALES = 4, (2, 3)
WIDTHS = (64, 96, 128)
COLOUR_FEATURES = 16
# With this gain, SiLU bends between the strength of noise and that of edges.
DETAIL_GAIN = 16.0
# Keeps the fitted filters small enough for half precision.
RIDGE = 1e-5


def filters(outputs: int, inputs: int, size: int = 3, gain: float = 0.6) -> nn.Parameter:
    return nn.Parameter(torch.randn(outputs, inputs, size, size) * gain / (inputs * size * size) ** 0.5)


def stored(weight: Tensor) -> Tensor:
    return ((weight / WEIGHT_STEP).round() * WEIGHT_STEP).half()


def difference_filters() -> Tensor:
    """For each channel, each of a pixel's four neighbours less the pixel."""
    weight = torch.zeros(12, 3, 3, 3)
    for output, (channel, (y, x)) in enumerate(product(range(3), [(0, 1), (1, 0), (1, 2), (2, 1)])):
        weight[output, channel, y, x], weight[output, channel, 1, 1] = DETAIL_GAIN, -DETAIL_GAIN
    return weight


def colourfulness(small: Tensor) -> Tensor:
    """From 0 amid grey, to 1 where the channels differ by a level on average."""
    spread = (small[:, ::2] - small[:, 1:2]).abs().sum(1, keepdim=True)
    return (255 * F.avg_pool2d(spread, 3, 1, 1)).clamp(max=1)


def last_filters(brightness: Tensor, colour: Tensor) -> Tensor:
    """All features add alike to red, green and blue, and the first few add more to each."""
    return brightness.repeat(3, 1, 1, 1) + F.pad(colour, (0, 0, 0, 0, 0, WIDTHS[0] - COLOUR_FEATURES))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = filters(width, width), filters(width, width, gain=0.2)

    def forward(self, features: Tensor) -> Tensor:
        return features + convolve(F.silu(convolve(features, self.first, padding=1)), self.second, padding=1)

    def write(self, graph: OnnxGraph) -> None:
        start = graph.tip
        graph.conv(stored(self.first))
        sums = graph.tip
        graph.add("Sigmoid")
        graph.add("Mul", sums)
        graph.conv(stored(self.second))
        graph.add("Add", start)


class Level(nn.Module):
    """Adds what `body` finds at half the size."""

    def __init__(self, outer: int, inner: int, body: list["Block | Level"]) -> None:
        super().__init__()
        self.down = filters(inner, outer, 2)
        self.body = nn.Sequential(*body)
        self.up = nn.Parameter(torch.randn(inner, outer, 2, 2) * 0.3 / inner**0.5)

    def forward(self, features: Tensor) -> Tensor:
        down, up = (w.to(features.dtype, memory_format=torch.channels_last) for w in (self.down, self.up))
        return features + F.conv_transpose2d(self.body(F.conv2d(features, down, stride=2)), up, stride=2)

    def write(self, graph: OnnxGraph) -> None:
        start = graph.tip
        graph.add("Conv", graph.constant(self.down.half()), kernel_shape=[2, 2], strides=[2, 2])
        write_all(self.body, graph)
        graph.add("ConvTranspose", graph.constant(self.up.half()), kernel_shape=[2, 2], strides=[2, 2])
        graph.add("Add", start)


def write_all(parts: nn.Sequential, graph: OnnxGraph) -> None:
    for part in parts:
        assert isinstance(part, Block | Level)
        part.write(graph)


def parts_from(depth: int, blocks: Sequence[int]) -> list[Block | Level]:
    """`blocks` counts those on the way down, at the bottom, and on the way up."""
    width = WIDTHS[depth]
    parts: list[Block | Level] = [Block(width) for _ in range(blocks[0])]
    if len(blocks) > 1:
        parts.append(Level(width, WIDTHS[depth + 1], parts_from(depth + 1, blocks[1:-1])))
        parts += [Block(width) for _ in range(blocks[-1])]
    return parts


class UNet(nn.Module):
    """It is trained at one scale. The smaller ones differ only in their last layer, which is fitted."""

    lost_border = 0
    channels = 3

    def __init__(self, scale: int, blocks: Sequence[int], shrinking: Resampling) -> None:
        super().__init__()
        assert scale == SCALE
        self.scale, self.shrinking, width = scale, shrinking, WIDTHS[0]
        self.differences = nn.Buffer(difference_filters(), persistent=False)
        self.first = filters(width, len(self.differences), gain=1)
        self.brightness = filters(scale**2, width, gain=0.05)
        self.colour = filters(3 * scale**2, COLOUR_FEATURES, gain=0.05)
        self.body = nn.Sequential(*parts_from(0, blocks))
        self.fitted: dict[int, Tensor] = {}

    def hidden(self) -> list[Tensor]:
        blocks = (part for part in self.modules() if isinstance(part, Block))
        return sorted((weight for block in blocks for weight in block.parameters()), key=len)

    def begin_with(self, start: Parameters) -> None:
        self.load_state_dict(start)

    def features(self, small: Tensor) -> Tensor:
        differences = F.conv2d(F.pad(small, (1, 1, 1, 1), "replicate"), self.differences)
        kind = torch.bfloat16 if small.is_cuda else torch.float
        features = self.body(convolve(differences.to(kind), self.first, padding=1))
        is_colour = torch.arange(WIDTHS[0], device=small.device).view(-1, 1, 1) < COLOUR_FEATURES
        return features * torch.where(is_colour, colourfulness(small), 1).to(kind)

    def enlarge(self, small: Tensor) -> Tensor:
        detail = convolve(self.features(small), last_filters(self.brightness, self.colour), padding=1)
        return F.pixel_shuffle(detail / DETAIL_GAIN + small.repeat_interleave(self.scale**2, 1), self.scale)

    def forward(self, small: Tensor) -> Tensor:
        return compiled_enlarge(self, small) if small.is_cuda else self.enlarge(small)

    @torch.no_grad()
    def fit_smaller_scales(self, batches: list[Tensor]) -> None:
        """By least squares, so that each gives what shrinking the largest result would."""
        side, inside = batches[0].shape[2], (..., slice(2, -2), slice(2, -2))
        products = batches[0].new_zeros(())
        moments = dict.fromkeys(SMALLER_SCALES, products)
        for small in batches:
            taps = F.unfold(self.features(small).float(), 3, padding=1).unflatten(2, (side, side))
            taps, large = taps[inside].transpose(0, 1).flatten(1).double(), self.enlarge(small)
            products = products + taps @ taps.T
            for scale in moments:
                shrink = resizing_matrix(SCALE * side, scale * side, self.shrinking).to(large)
                wanted = F.pixel_unshuffle(shrink @ large @ shrink.T, scale)
                detail = DETAIL_GAIN * (wanted - small.repeat_interleave(scale**2, 1))
                moments[scale] = moments[scale] + taps @ detail[inside].transpose(0, 1).flatten(1).double().T
        self.fitted = {scale: solve_last_filters(products, moment) for scale, moment in moments.items()}

    @torch.no_grad()
    def export(self, path: Path) -> None:
        """Writes a file for each scale, and one with the weights that they share."""
        for scale, last in {**self.fitted, SCALE: last_filters(self.brightness, self.colour)}.items():
            graph = OnnxGraph()
            write_colourfulness(graph)
            mask, graph.tip = graph.tip, "input"
            graph.add("Pad", graph.constant(torch.tensor([0, 0, 1, 1] * 2)), mode="edge")
            graph.add("Conv", graph.constant(self.differences.half()), kernel_shape=[3, 3])
            graph.conv(self.first.half())
            write_all(self.body, graph)
            graph.share_constants(path.with_suffix(".weights"))
            graph.add("Mul", mask)
            graph.conv((last / DETAIL_GAIN).half())
            graph.add("DepthToSpace", blocksize=scale, mode="CRD")
            graph.add_enlarged_input(scale)
            graph.save(path.with_stem(f"{path.stem}-x{scale}"), self.channels)

    def read(self, path: Path) -> Parameters:
        """The parameters that `export` wrote."""
        *_, last = weights = [
            w for w in read_constants(path.with_stem(f"{path.stem}-x{SCALE}")) if w.ndim == 4
        ]
        brightness = last[: SCALE**2] * DETAIL_GAIN
        colour = (last * DETAIL_GAIN - brightness.repeat(3, 1, 1, 1))[:, :COLOUR_FEATURES]
        names = ["first", *(f"body.{name}" for name in in_running_order(self.body))]
        trunk = dict(zip(names, weights[-len(names) - 1 : -1], strict=True))
        return trunk | {"brightness": brightness, "colour": colour}


compiled_enlarge = torch.compile(UNet.enlarge, dynamic=False)


def in_running_order(parts: nn.Sequential) -> list[str]:
    """The names of the parameters."""
    names = []
    for index, part in enumerate(parts):
        own = ["first", "second"]
        if isinstance(part, Level):
            own = ["down", *(f"body.{name}" for name in in_running_order(part.body)), "up"]
        names += [f"{index}.{name}" for name in own]
    return names


def write_colourfulness(graph: OnnxGraph) -> None:
    """For every feature. It is 1 for those that cannot add colour."""
    against_green = torch.tensor([[1.0, -1, 0], [0, -1, 1]]).view(2, 3, 1, 1)
    graph.conv(torch.cat([against_green, -against_green]))
    graph.add("Relu")
    is_colour = (torch.arange(WIDTHS[0]) < COLOUR_FEATURES).float()
    graph.conv((is_colour * 255 / 9).view(-1, 1, 1, 1).repeat(1, 4, 3, 3), 1 - is_colour)
    graph.add("Clip", *(graph.constant(torch.tensor(limit)) for limit in (0.0, 1.0)))


def solve_last_filters(products: Tensor, moments: Tensor) -> Tensor:
    """`products` are those of the taps with each other, and `moments` with the wanted outputs."""

    def solve(features: int, moments: Tensor) -> Tensor:
        own = products[: 9 * features, : 9 * features]
        ridge = (RIDGE * own.diag().mean() + 1e-12) * torch.eye(len(own)).to(own)
        return torch.linalg.solve(own + ridge, moments[: len(own)]).T.reshape(-1, features, 3, 3).float()

    shared = moments.unflatten(1, (3, -1)).mean(1)
    return last_filters(solve(WIDTHS[0], shared), solve(COLOUR_FEATURES, moments - shared.repeat(1, 3))).cpu()
