"""The community's families in the files that people download, beside spandrel and ncnn."""

import subprocess

import ncnn
import numpy as np
import onnx
import pnnx
import pytest
import torch
from safetensors.torch import save_file

from comparing import CPU, assert_same, by_spandrel
from families import NETWORKS, channels_of, photograph, seeded

pytestmark = pytest.mark.filterwarnings("ignore")


def by_ncnn(param):
    net = ncnn.Net()
    for option in ("vulkan_compute", "fp16_storage", "fp16_packed", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    assert net.load_param(str(param)) == 0 and net.load_model(str(param.with_suffix(".bin"))) == 0

    def run(planes):
        planes = np.ascontiguousarray(planes)  # ncnn only borrows it.
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(planes).clone())
            return np.array(extractor.extract(net.output_names()[0])[1])

    return run


def continued(theirs, margin, mode):
    """`theirs` on a picture with a margin, less whatever of that is left in the result."""

    def run(planes):
        large = theirs(np.pad(planes, ((0, 0), (margin, margin), (margin, margin)), mode))
        scale = large.shape[1] // (planes.shape[1] + 2 * margin)
        return large[:, margin * scale : -margin * scale, margin * scale : -margin * scale]

    return run


def padded(theirs, margin, mode):
    """For a network that uses its margin up, and whose program first makes the sides even."""

    def run(planes):
        _, height, width = planes.shape
        large = theirs(
            np.pad(planes, ((0, 0), (margin, margin + height % 2), (margin, margin + width % 2)), mode)
        )
        return large[:, : 2 * height, : 2 * width]

    return run


def with_our_borders(name, theirs):
    """Compact and SPAN see the picture's border repeated."""
    return (
        continued(theirs, 40, "edge")
        if any(part in name for part in ("compact", "span", "video", "general"))
        else theirs
    )


def saved(name, folder):
    network = seeded(name)
    torch.save(network.state_dict(), folder / "model.pth")
    for module in network.modules():  # SPAN folds its layers anew at every call, which no exporter can trace.
        module.update_params = lambda: None
    return network, folder / "model.pth", with_our_borders(name, by_spandrel(folder / "model.pth"))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_seeded_network_matches_spandrel_whole_and_in_tiles(ours, tmp_path, device, name):
    _, path, theirs = saved(name, tmp_path)
    assert_same(ours, path, theirs, CPU, photograph(channels_of(name)), tiles=True)
    if "-" not in name or name in ("realplksr-dysample", "realplksr-layer-norm", "esrgan-rgba"):
        # Software Vulkan is slow, so its picture is only just large enough to be cut both ways.
        levels = photograph(channels_of(name), (27, 23))
        assert_same(ours, path, theirs, [(device, "packed"), (device, "auto")], levels, tiles=True)


def renamed(state, body, dense, trunk, up, last):
    """ESRGAN x4 with two blocks, in a newer spelling."""
    names = {"model.0.": "conv_first.", "model.1.sub.2.": trunk, "model.1.sub.": body, ".RDB": dense}
    names |= {"model.3.": f"{up}1.", "model.6.": f"{up}2.", "model.8.": last, "model.10.": "conv_last."}
    names |= {f"conv{layer}.0.": f"conv{layer}." for layer in range(1, 6)}
    for old, new in names.items():
        state = {key.replace(old, new): value for key, value in state.items()}
    return state


def test_every_spelling_wrapper_container_and_precision_gives_the_same(ours, tmp_path):
    # Weights that all three precisions hold exactly.
    state = {
        key: value.half().bfloat16().half().float() for key, value in seeded("esrgan").state_dict().items()
    }
    real = renamed(state, "body.", ".rdb", "conv_body.", "conv_up", "conv_hr.")
    stale = {key: torch.zeros_like(value) for key, value in real.items()}
    torch.save(state, tmp_path / "plain.pth")
    torch.save({"params": stale, "params_ema": real, "iter": 7}, tmp_path / "ema.pth")
    torch.save(
        renamed(state, "RRDB_trunk.", ".RDB", "trunk_conv.", "upconv", "HRconv."),
        tmp_path / "old.pth",
        _use_new_zipfile_serialization=False,
    )
    torch.save(
        {"state_dict": {f"module.{key}": value.half() for key, value in state.items()}}, tmp_path / "HALF.PT"
    )
    torch.save(
        {
            key: value.to(memory_format=torch.channels_last) if value.dim() == 4 else value
            for key, value in real.items()
        },
        tmp_path / "strided.pth",
    )
    save_file({key: value.bfloat16() for key, value in real.items()}, tmp_path / "brain.safetensors")
    names = ["plain.pth", "ema.pth", "old.pth", "HALF.PT", "strided.pth", "brain.safetensors"]
    first, *others = (ours(name, photograph(size=(12, 9)), "-g", "cpu")[0] for name in names)
    assert first.std() > 5 and all((other == first).all() for other in others)


def test_the_name_that_a_file_was_saved_under_does_not_matter(vkupscale, tmp_path):
    """It is a folder's name inside the archive, and so moves everything in the archive's directory."""
    state = seeded("compact").state_dict()
    for length in range(1, 64):
        torch.save(state, tmp_path / f"{'a' * length}.pth")
    assert vkupscale("models", "-m", ".", "--json").stdout.count('a.pth"') == 63


def test_a_pickle_is_never_executed(vkupscale, tmp_path):
    class Command:
        def __reduce__(self):
            return subprocess.call, (["touch", str(tmp_path / "ran")],)

    torch.save({"params": seeded("compact").state_dict(), "extra": Command()}, tmp_path / "model.pth")
    vkupscale("models", "model.pth", status=None)
    assert not (tmp_path / "ran").exists()


EXPORTED = [
    "esrgan",
    "esrgan-unshuffle-x2",
    "compact",
    "span",
    "realplksr",
    "realplksr-layer-norm",
    "plksr",
    "cugan",
    "cugan-x3-pro",
    "cugan-x4",
    "mosr",
    "rcan",
]


@pytest.mark.parametrize("name", EXPORTED)
@pytest.mark.parametrize("exporter", ["present", "older"])
def test_a_family_as_onnx(ours, tmp_path, name, exporter):
    network, _, theirs = saved(name, tmp_path)
    options = {"dynamo": False, "opset_version": 17, "dynamic_axes": {"input": {2: "height", 3: "width"}}}
    path, example = tmp_path / "model.onnx", torch.rand(1, 3, 48, 64)
    torch.onnx.export(
        torch.nn.Sequential(network).eval(),
        (example,),
        path,
        input_names=["input"],
        **(options if exporter == "older" else {}),
    )
    assert (tmp_path / "model.onnx.data").exists() == (exporter == "present")
    assert_same(ours, path, theirs, CPU, photograph(size=(44, 40)))


class BareCugan(torch.nn.Module):
    """As Real-CUGAN's ncnn files have it: their program pads the picture, and at x4 adds it to the result."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        rough = self.network.unet1(x)
        x = self.network.unet2(rough) + torch.nn.functional.pad(rough, [-20] * 4)
        is_x4 = hasattr(self.network, "conv_final")
        return self.network.ps(torch.nn.functional.pad(self.network.conv_final(x), [-1] * 4)) if is_x4 else x


@pytest.mark.parametrize("name", [name for name in EXPORTED if "pro" not in name])
def test_a_family_as_ncnn(ours, tmp_path, name):
    network, _, theirs = saved(name, tmp_path)
    if "cugan" in name:
        network = BareCugan(network).eval()
    if "plksr" in name:  # ncnn has no repeat_interleave.
        times = network.repeat_op.keywords["repeats"]
        network.repeat_op = lambda x: torch.cat([part for part in x.chunk(3, 1) for _ in range(times)], 1)
    pnnx.export(
        network, str(tmp_path / "model.pt"), torch.rand(1, 3, 64, 72), torch.rand(1, 3, 80, 96), fp16=False
    )
    assert_same(ours, tmp_path / "model.ncnn.param", theirs, CPU, photograph(size=(44, 40)))


def test_an_export_that_pads_by_its_shape_takes_any_size(ours, tmp_path):
    class Padding(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = seeded("esrgan-unshuffle-x2").model

        def forward(self, x):
            height, width = x.shape[2:]
            x = torch.nn.functional.pad(x, (0, (2 - width % 2) % 2, 0, (2 - height % 2) % 2), "reflect")
            return self.network(torch.pixel_unshuffle(x, 2))[:, :, : 2 * height, : 2 * width]

    network, path = Padding().eval().requires_grad_(False), tmp_path / "model.onnx"
    options = {
        "dynamo": False,
        "input_names": ["input"],
        "dynamic_axes": {"input": {2: "height", 3: "width"}},
    }
    torch.onnx.export(network, (torch.rand(1, 3, 16, 16),), path, **options)
    assert "Mod" in {node.op_type for node in onnx.load(path).graph.node}
    assert_same(ours, path, lambda planes: network(torch.tensor(planes)[None])[0].numpy(), CPU, photograph())


def test_external_data_must_stay_in_the_folder(vkupscale, tmp_path):
    (tmp_path / "models").mkdir()
    path = tmp_path / "models" / "model.onnx"
    torch.onnx.export(seeded("compact"), (torch.rand(1, 3, 16, 16),), path)
    outside = (tmp_path / "models" / "model.onnx.data").rename(tmp_path / "outside.data")
    assert "model.onnx.data" in vkupscale("models", path, status=1).stderr
    (tmp_path / "models" / "link.data").symlink_to(outside)
    for location in ("../outside.data", str(outside), "link.data"):
        model = onnx.load(path, load_external_data=False)
        for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
            entry.value = location if entry.key == "location" else entry.value
        path.write_bytes(model.SerializeToString())
        assert "not a file inside the model's folder" in vkupscale("models", path, status=1).stderr


@pytest.mark.parametrize(
    "name",
    [
        "animevideov3.pth",
        "spanx2_ch48.safetensors",
        "x4plus-anime-legacy.pth",
        "realesr-general-x4v3.param",
        "realesrgan-x4plus-anime.param",
        "realcugan-up2x-no-denoise.param",
        "waifu2x-cunet-x2.param",
    ],
)
def test_a_published_model_matches_its_runtime(ours, data, device, name):
    path = data / "models-large" / name
    theirs = with_our_borders(name, by_ncnn(path) if path.suffix == ".param" else by_spandrel(path))
    if "cugan" in name or "cunet" in name:
        theirs = padded(theirs, 18, "reflect" if "cugan" in name else "edge")
    assert_same(ours, path, theirs, CPU, photograph(), tiles=True)
    assert_same(ours, path, theirs, [(device, "auto")], photograph(size=(24, 22)))


@pytest.mark.parametrize("name", ["esrgan-x1", "esrgan-unshuffle-x2", "realplksr-layer-norm"])
def test_a_wrapped_picture_is_the_middle_of_many(ours, tmp_path, name):
    _, path, theirs = saved(name, tmp_path)
    assert_same(
        ours,
        path,
        continued(theirs, 72, "wrap"),
        CPU,
        photograph(size=(24, 28)),
        "--edge",
        "wrap",
        tiles=True,
    )


def test_span_stays_on_the_matrix_units_and_in_range_on_harsh_pictures(ours, data, device):
    """On the finer patterns its result is chaotic even in fp32, so only the brightness can be compared."""
    path, (y, x) = data / "models-large" / "spanx2_ch48.safetensors", np.indices((24, 24))
    for pattern in (
        x * 0 + 1,
        x,
        x + y,
        x // 2 + y // 2,
        x // 8,
        np.random.default_rng(0).integers(0, 2, (3, 24, 24)),
    ):
        levels = np.broadcast_to(pattern % 2 * 255, (3, 24, 24)).astype(np.uint8)
        (result, used), (expected, _) = (ours(path, levels, "-g", where) for where in (device, "cpu"))
        assert used == "coopmat" and abs(result.mean() - expected.mean()) < 20


def test_a_damaged_file_is_refused_or_runs(vkupscale, tmp_path):
    """Those kinds that the unit tests cannot write: PyTorch's zip, and ONNX with its idioms."""
    network, random = seeded("realplksr-layer-norm"), np.random.default_rng(0)
    torch.save(network.state_dict(), tmp_path / "model.pth")
    torch.onnx.export(network, (torch.rand(1, 3, 16, 16),), tmp_path / "model.onnx")
    (tmp_path / "damaged").mkdir()
    (tmp_path / "model.onnx.data").rename(tmp_path / "damaged" / "model.onnx.data")
    for kind in ("pth", "onnx"):
        for index in range(150):
            file = np.fromfile(tmp_path / f"model.{kind}", np.uint8)
            file[random.integers(-4000, 4000, 2) if kind == "pth" else random.integers(len(file), size=8)] = (
                index
            )
            file.tofile(tmp_path / "damaged" / f"{index}.{kind}")
    done = vkupscale("models", "-m", "damaged", "--json")
    refused, loaded = done.stderr.count("damaged/"), done.stdout.count("damaged/")
    assert refused > 20 and loaded > 20 and refused + loaded >= 300


@pytest.mark.parametrize(("name", "mark"), [("cugan-x3-pro", "pro"), ("span-no-norm", "no_norm")])
def test_a_mark_counts_when_it_is_a_plain_number(ours, tmp_path, name, mark):
    network, path, theirs = saved(name, tmp_path)
    torch.save({"params": network.state_dict() | {mark: 1}}, path)
    assert_same(ours, path, theirs, CPU, photograph())


def test_rcan_with_a_range_of_one_is_known_by_its_mean(ours, tmp_path):
    network = seeded("rcan")
    network.rgb_range = 1
    with torch.no_grad():
        for layer in network.modules():
            if getattr(layer, "bias", None) is not None:
                layer.bias /= 255
    torch.save(network.state_dict(), tmp_path / "model.pth")
    with torch.no_grad():
        assert_same(
            ours,
            "model.pth",
            lambda planes: network(torch.tensor(planes)[None])[0].numpy(),
            CPU,
            photograph(),
        )
