"""Other people's ncnn models, beside ncnn itself."""

import json

import ncnn
import numpy as np
import pytest
from PIL import Image

from comparing import assert_matches
from conftest import ROOT


@pytest.mark.parametrize(
    "name", ["realesr-animevideov3-x2", "realesr-animevideov3-x4", "spanx2_ch48", "waifu2x-upconv7-photo-x2"]
)
def test_a_model_matches_ncnn(vkupscale, tmp_path, data, device, name):
    param = data / "models" / f"{name}.param"
    net = ncnn.Net()
    for option in (
        "use_vulkan_compute",
        "use_fp16_storage",
        "use_fp16_packed",
        "use_fp16_arithmetic",
        "use_bf16_storage",
    ):
        setattr(net.opt, option, False)
    assert net.load_param(str(param)) == 0 and net.load_model(str(param.with_suffix(".bin"))) == 0

    def theirs(planes):
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(planes).clone())
            return np.array(extractor.extract(net.output_names()[0])[1])

    paths = [("cpu", "auto"), (device, "packed"), (device, "fp16"), (device, "blocked"), (device, "auto")]
    assert_matches(vkupscale, tmp_path, param, theirs, paths)


def test_a_realesrgan_command_line_carries_over(vkupscale, tmp_path, data):
    (tmp_path / "in").mkdir()
    (tmp_path / "models").symlink_to(data / "models")
    Image.open(ROOT / "assets" / "guitar.png").crop((0, 0, 6, 5)).save(tmp_path / "in" / "frame1.jpg")
    vkupscale(
        *["-i", "in", "-o", "out", "-n", "realesr-animevideov3", "-s", 2, "-m", "models"],
        *["-t", 0, "-g", 0, "-j", "1:2:2", "-f", "png"],
    )
    vkupscale("in/frame1.jpg", "-o", "direct.png", "-n", "models/realesr-animevideov3-x2.param", "-g", 0)
    assert Image.open(tmp_path / "out" / "frame1.png").size == (12, 10)
    assert (tmp_path / "out" / "frame1.png").read_bytes() == (tmp_path / "direct.png").read_bytes()

    listed = {
        (model["name"], model["scale"], model["halo"])
        for model in json.loads(vkupscale("models", "--json").stdout)
    }
    assert {("fast", 3, 5), ("realesr-animevideov3-x4", 4, 18), ("waifu2x-upconv7-photo-x2", 2, 7)} <= listed
