"""The interpolator against the network as PyTorch runs it, from the bundled weights."""

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

from conftest import ROOT
from training.between import Between


def bundled():
    network, weights = Between(), load_file(ROOT / "weights" / "between" / "between.safetensors")
    for name, level in (("coarse", network.coarse), ("fine", network.fine)):
        own = {key.split(".", 1)[1]: value.float() for key, value in weights.items() if key.startswith(name)}
        folded = {key: own.pop(key) for key in ("first.weight", "last.weight")}
        assert sorted(level.load_state_dict(own, strict=False).missing_keys) == ["first.weight", "last"]
        level.folded = lambda folded=folded: folded
    return network


def test_the_engine_makes_the_frames_that_pytorch_does(vkupscale, tmp_path):
    photo = np.asarray(Image.open(ROOT / "assets" / "circuit.png").convert("L"))
    frames = [photo[20 + 3 * step : 116 + 3 * step, 7 * step : 128 + 7 * step] for step in (0, 1)]
    head = b"YUV4MPEG2 W128 H96 F10:1 Cmono XCOLORRANGE=FULL\n"
    (tmp_path / "in.y4m").write_bytes(head + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    vkupscale("in.y4m", "-o", "out.y4m", "-n", "bicubic", "-s", 1, "--interpolate", "3x", "-g", "cpu")
    made = (tmp_path / "out.y4m").read_bytes().split(b"FRAME\n")[1:]

    first, second = (torch.tensor(frame).expand(1, 3, -1, -1) / 255 for frame in frames)
    for third in (1, 2):
        with torch.no_grad():
            expected, _ = bundled()(first, second, torch.full((1, 1, 1, 1), third / 3))
        levels = 255 * expected[0, 0].clamp(0, 1).numpy()
        assert np.abs(np.frombuffer(made[third], np.uint8).reshape(96, 128) - levels).max() <= 1
