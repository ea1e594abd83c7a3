"""Writes a network as an ONNX file."""

from pathlib import Path

import onnx
import torch
from onnx import helper, numpy_helper
from onnx.external_data_helper import set_external_data
from torch import Tensor


def read_constants(path: Path) -> list[Tensor]:
    return [torch.tensor(numpy_helper.to_array(entry)).float() for entry in onnx.load(path).graph.initializer]


class OnnxGraph:
    """A chain of ONNX nodes, each fed by the one before."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.tip = "input"

    def constant(self, values: Tensor) -> str:
        """Halves are stored as halves, and cast when the file is loaded."""
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.detach().cpu().numpy(), name))
        if values.dtype != torch.half:
            return name
        self.nodes.append(helper.make_node("Cast", [name], [f"{name}_float"], to=onnx.TensorProto.FLOAT))
        return f"{name}_float"

    def share_constants(self, file: Path) -> None:
        """Moves the filters so far into `file`, where other graphs that begin alike find them too."""
        content = bytearray()
        for constant in (constant for constant in self.constants if len(constant.dims) == 4):
            set_external_data(constant, file.name, len(content), len(constant.raw_data))
            content += constant.raw_data
            constant.ClearField("raw_data")
        file.write_bytes(content)

    def add(self, operator: str, *others: str, **attributes: int | str | list[int]) -> None:
        name = f"{operator.lower()}{len(self.nodes)}"
        node = helper.make_node(operator, [self.tip, *others], [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        self.tip = name

    def conv(self, weight: Tensor, *bias: Tensor) -> None:
        size = weight.shape[2]
        operands = map(self.constant, (weight, *bias))
        self.add("Conv", *operands, kernel_shape=[size] * 2, pads=[size // 2] * 4)

    def add_enlarged_input(self, scale: int) -> None:
        detail, self.tip = self.tip, "input"
        self.add("Resize", "", self.constant(torch.tensor([1.0, 1.0, scale, scale])), mode="nearest")
        self.add("Add", detail)

    def save(self, path: Path, channels: int) -> None:
        def picture(name: str) -> onnx.ValueInfoProto:
            shape: list[int | str] = [1, channels, f"{name}_height", f"{name}_width"]
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        self.nodes[-1].output[0] = "output"
        ends = [picture("input")], [picture("output")]
        graph = helper.make_graph(self.nodes, path.stem, *ends, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
        partial = path.with_suffix(".partial")
        partial.write_bytes(model.SerializeToString())
        onnx.checker.check_model(partial, full_check=True)
        partial.replace(path)
