"""The networks, and their ONNX form.

A network predicts only the detail to add to the nearest input pixel. Its first filters sum to
zero, so every flat colour gives the same features, and what those would add is subtracted from
the last bias. A flat area therefore comes out exactly flat, whatever the weights learn.
"""

from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from torch import Tensor, nn

# Detail is faint. Scaling it up on the way in and down on the way out keeps features near 1.
DETAIL_GAIN = 4.0

Layer = tuple[Tensor, Tensor]


def convolve(features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Unpadded, with channels rounded up to 8: only then does cuDNN use its matrix kernels."""
    outputs, inputs = weight.shape[:2]
    if inputs % 8 or outputs % 8:
        weight = F.pad(weight, (0, 0, 0, 0, 0, -inputs % 8, 0, -outputs % 8))
        bias = F.pad(bias, (0, -outputs % 8))
    if inputs % 8:
        features = F.pad(features, (0, 0, 0, 0, 0, -inputs % 8))
    features = features.contiguous(memory_format=torch.channels_last)
    result = F.conv2d(features, weight.to(features.dtype), bias.to(features.dtype))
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

    halo = 5

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale
        shapes = [(64, 1, 5), (64, 64, 3), (32, 64, 3), (scale * scale, 32, 3)]
        weights = [torch.randn(o, i, k, k) / (i * k * k) ** 0.5 for o, i, k in shapes]
        weights[-1] *= 0.1
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(o) for o, _, _ in shapes[:-1])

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
        features = (small - 0.5).to(torch.half if small.is_cuda else torch.float)
        *hidden, last = self.layers()
        for layer in hidden:
            features = convolve(features, *layer).relu_()
        centre = small[..., self.halo : -self.halo, self.halo : -self.halo]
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


class OnnxGraph:
    """A chain of ONNX nodes, each fed by the one before."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.tip = "input"

    def constant(self, values: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.detach().cpu().numpy(), name))
        return name

    def add(self, operator: str, *others: str, **attributes: int | str | list[int]) -> None:
        name = f"{operator.lower()}{len(self.nodes)}"
        node = helper.make_node(operator, [self.tip, *others], [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        self.tip = name

    def conv(self, weight: Tensor, bias: Tensor) -> None:
        size = weight.shape[2]
        operands = self.constant(weight), self.constant(bias)
        self.add("Conv", *operands, kernel_shape=[size] * 2, pads=[size // 2] * 4)

    def save(self, path: Path, channels: int) -> None:
        def picture(name: str) -> onnx.ValueInfoProto:
            shape: list[int | str] = [1, channels, f"{name}_height", f"{name}_width"]
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        self.nodes[-1].output[0] = "output"
        ends = [picture("input")], [picture("output")]
        graph = helper.make_graph(self.nodes, path.stem, *ends, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
        onnx.checker.check_model(model, full_check=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(model.SerializeToString())
        partial.replace(path)
