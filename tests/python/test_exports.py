"""Each family of networks as PyTorch exports it, beside ONNX Runtime."""

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from comparing import assert_matches
from comparing import onnx_runtime as runtime

pytestmark = pytest.mark.filterwarnings("ignore")


def conv(inputs, outputs, size=3, **options):
    layer = nn.Conv2d(inputs, outputs, size, **{"padding": size // 2, **options})
    nn.init.kaiming_normal_(layer.weight, a=0.8)
    return layer


class Network(nn.Module):
    """Layers, and a function that uses them. Its result is centred so that little is clamped."""

    def __init__(self, channels, layers, run=None):
        super().__init__()
        self.channels, self.layers = channels, nn.Sequential(*layers)
        self.run = run or (lambda layers, x: layers(x))

    def forward(self, x):
        return self.run(self.layers, x) * 0.3 + 0.4


def prelu(channels):
    layer = nn.PReLU(channels)
    nn.init.uniform_(layer.weight, -0.3, 0.6)
    return layer


def espcn():
    return Network(1, [conv(1, 16, 5), nn.Tanh(), conv(16, 8), nn.Tanh(), conv(8, 9), nn.PixelShuffle(3)])


def fsrcnn():
    up = nn.ConvTranspose2d(14, 1, 9, 3, 4, output_padding=2)
    return Network(
        1,
        [
            conv(1, 14, 5),
            prelu(14),
            conv(14, 5, 1),
            prelu(5),
            conv(5, 5),
            prelu(5),
            conv(5, 14, 1),
            prelu(14),
            up,
        ],
    )


def artcnn():
    def run(layers, x):
        features = layers[0](x)
        deep = layers[3](F.silu(layers[2](F.relu(layers[1](features)))))
        return F.pixel_shuffle(layers[4](deep + features), 2).clamp(-1, 1)

    return Network(1, [conv(1, 16), conv(16, 16), conv(16, 16), conv(16, 16), conv(16, 4)], run)


def compact(scale=4, mode="nearest", by_size=False):
    def run(layers, x):
        how = {"size": (x.shape[2] * scale, x.shape[3] * scale)} if by_size else {"scale_factor": scale}
        return layers(x) + F.interpolate(x, mode=mode, **how)

    return Network(
        3,
        [conv(3, 24), prelu(24), conv(24, 24), prelu(24), conv(24, 3 * scale**2), nn.PixelShuffle(scale)],
        run,
    )


def span():
    def run(layers, x):
        start = layers[0]((x - torch.tensor([0.45, 0.44, 0.4], dtype=x.dtype).view(1, 3, 1, 1)) * 255)
        inner = F.silu(layers[1](start))
        deep = layers[2](inner)
        attended = (deep + start) * (torch.sigmoid(deep) - 0.5)
        return F.pixel_shuffle(layers[4](layers[3](torch.cat([start, attended, inner], 1))), 2) / 255

    return Network(3, [conv(3, 12), conv(12, 12), conv(12, 12), conv(36, 12, 1), conv(12, 12)], run)


def upconv7():
    layers = [
        layer for pair in [(3, 8), (8, 16), (16, 20)] for layer in (conv(*pair, padding=0), nn.LeakyReLU(0.1))
    ]
    return Network(3, [*layers, nn.ConvTranspose2d(20, 3, 4, 2, 3, bias=False)])


def oddities():
    """Groups, dilation, unequal and even filters, and a shuffle in the other order by hand."""

    def run(layers, x):
        y = 1 - layers(x)
        batch, _, height, width = y.shape
        return (
            y.view(batch, 2, 2, 3, height, width)
            .permute(0, 3, 4, 1, 5, 2)
            .reshape(batch, 3, 2 * height, 2 * width)
        )

    layers = [
        conv(3, 6, groups=3),
        conv(6, 6, dilation=2, padding=2),
        nn.Conv2d(6, 6, (1, 7), padding=(0, 3)),
        conv(6, 12, 9),
    ]
    return Network(3, layers, run)


def inline_constants(model):
    """Moves the weights into Constant nodes, as fp16 behind a Cast and an Identity."""
    nodes = []
    for tensor in model.graph.initializer:
        array, name = onnx.numpy_helper.to_array(tensor), tensor.name
        value = onnx.numpy_helper.from_array(array.astype("f2") if array.dtype == "f4" else array)
        nodes.append(onnx.helper.make_node("Constant", [], [f"{name}.stored"], value=value))
        nodes.append(onnx.helper.make_node("Cast", [f"{name}.stored"], [f"{name}.cast"], to=tensor.data_type))
        nodes.append(onnx.helper.make_node("Identity", [f"{name}.cast"], [name]))
    nodes += model.graph.node
    model.graph.ClearField("initializer")
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)


def export(network, path, opset, size=None, dtype=torch.float):
    example = torch.rand(1, network.channels, *(size or (24, 24)), dtype=dtype)
    axes = None if size else {"input": {0: "batch", 2: "height", 3: "width"}}
    network.eval().to(dtype)
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["input"],
        opset_version=min(opset, 20),
        dynamic_axes=axes,
        dynamo=False,
    )
    if opset > 20:
        onnx.save(onnx.version_converter.convert_version(onnx.load(path), opset), path)
    return path


FAMILIES = [espcn, fsrcnn, artcnn, compact, span, upconv7, oddities]
CPU = [("cpu", "auto")]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_on_every_kind_of_path(vkupscale, tmp_path, device, family):
    path = export(family(), tmp_path / "model.onnx", 17)
    assert_matches(
        vkupscale,
        tmp_path,
        path,
        runtime(path),
        [*CPU, (device, "packed"), (device, "zsplit"), (device, "auto")],
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_in_every_opset(vkupscale, tmp_path, family):
    network = family()
    for opset in range(9, 24):
        path = export(network, tmp_path / "model.onnx", opset)
        assert_matches(vkupscale, tmp_path, path, runtime(path), CPU)


@pytest.mark.parametrize("family", FAMILIES)
def test_fixed_sizes_half_precision_and_constant_nodes(vkupscale, tmp_path, family):
    network = family().half()
    reference = runtime(export(network, tmp_path / "reference.onnx", 13))
    assert_matches(vkupscale, tmp_path, export(network, tmp_path / "fixed.onnx", 9, (32, 48)), reference, CPU)
    assert_matches(
        vkupscale, tmp_path, export(network, tmp_path / "half.onnx", 14, dtype=torch.half), reference, CPU
    )
    model = onnx.load(tmp_path / "reference.onnx")
    inline_constants(model)
    onnx.save(model, tmp_path / "inline.onnx")
    assert_matches(vkupscale, tmp_path, tmp_path / "inline.onnx", reference, CPU)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize(("scale", "by_size"), [(1, False), (2, True), (3, False)])
def test_compact_in_every_size_with_every_resize(vkupscale, tmp_path, scale, mode, by_size):
    path = export(compact(scale, mode, by_size), tmp_path / "model.onnx", 13)
    assert_matches(vkupscale, tmp_path, path, runtime(path), CPU)


def test_an_unsupported_operator_is_named(vkupscale, tmp_path):
    path = export(Network(3, [conv(3, 3), nn.Softmax(1)]), tmp_path / "model.onnx", 13)
    assert "model.onnx: node '/1/Softmax' (Softmax)" in vkupscale("models", path, status=1).stderr.replace(
        "/layers/layers.", "/"
    )


def by_hand(path, opset, nodes, **constants):
    ends = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, None, None])]
        for name in ("input", "output")
    ]
    tensors = [
        onnx.numpy_helper.from_array(torch.as_tensor(value).numpy(), name)
        for name, value in constants.items()
    ]
    graph = onnx.helper.make_graph(nodes, "by hand", *ends, tensors)
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=8), path
    )
    return path


def test_opset_7_upsample_and_pad_with_axes(vkupscale, tmp_path):
    node = onnx.helper.make_node
    path = by_hand(
        tmp_path / "old.onnx", 7, [node("Upsample", ["input"], ["output"], scales=[1.0, 1.0, 2.0, 2.0])]
    )
    assert_matches(vkupscale, tmp_path, path, runtime(path), CPU)
    nodes = [
        node("Pad", ["input", "pads", "", "axes"], ["padded"]),
        node("Conv", ["padded", "weights"], ["output"]),
    ]
    path = by_hand(
        tmp_path / "new.onnx", 18, nodes, pads=[1, 2, 1, 2], axes=[-1, 2], weights=torch.rand(3, 3, 5, 3) / 22
    )
    assert_matches(vkupscale, tmp_path, path, runtime(path), CPU)
