"""Holds the program's result against another runtime's, given the same extended input."""

import json

import numpy as np
import onnxruntime
import torch
from PIL import Image
from spandrel import ModelLoader

from conftest import ROOT

CPU = [("cpu", "auto")]


def onnx_runtime(path):
    session = onnxruntime.InferenceSession(path)
    return lambda planes: session.run(None, {"input": planes[None]})[0][0]


def assert_matches(vkupscale, tmp_path, model, theirs, paths, size=(26, 14)):
    """`theirs` maps [channel, y, x] to the same. Each of `paths` is a device and a variant."""
    (about,) = json.loads(vkupscale("models", model, "--json").stdout)
    picture = Image.open(ROOT / "assets" / "circuit.png").convert("RGB" if about["channels"] == 3 else "L")
    picture = picture.crop((100, 70, 100 + size[0], 70 + size[1]))
    picture.save(tmp_path / "in.png")
    planes, halo = np.atleast_3d(np.asarray(picture, np.float32) / 255).transpose(2, 0, 1), about["halo"] + 1
    large = theirs(np.ascontiguousarray(np.pad(planes, ((0, 0), (halo, halo), (halo, halo)), "edge")))
    # A model that does not pad has already lost some of its margin.
    width, height = (side * about["scale"] for side in size)
    top, left = (large.shape[1] - height) // 2, (large.shape[2] - width) // 2
    expected = (large[:, top : top + height, left : left + width].clip(0, 1) * 255).round().transpose(1, 2, 0)
    assert expected.std() > 5, "the comparison would prove little"

    for device, variant in paths:
        done = vkupscale("in.png", "-o", "out.png", "-n", model, "-g", device, "--variant", variant, "--json")
        used = json.loads(done.stdout)["files"][0]["variant"]
        error = np.atleast_3d(np.asarray(Image.open(tmp_path / "out.png"))) - expected
        if used in (None, "naive", "packed"):
            assert np.abs(error).max() <= 1, (device, used)
        else:
            assert 10 * np.log10(255**2 / (np.mean(error**2) + 1e-9)) >= 50, (device, used)


def by_spandrel(path):
    model = ModelLoader().load_from_file(path).eval()
    return lambda planes: model(torch.tensor(planes)[None])[0].numpy()


def assert_same(ours, model, theirs, paths, levels, *arguments, tiles=False, decibels=48):
    expected = (theirs(levels.astype(np.float32) / 255).clip(0, 1) * 255).round()
    assert expected.std() > 5 and np.isin(expected, (0, 255)).mean() < 0.3, (
        "the comparison would prove little"
    )
    for device, variant in paths:
        where = ["-g", device, "--variant", variant, *arguments]
        result, used = ours(model, levels, *where)
        if used in (None, "naive", "packed"):
            assert np.abs(result - expected).max() <= 1, used
        else:
            assert 10 * np.log10(255**2 / (np.mean((result - expected) ** 2) + 1e-9)) >= decibels, used
        if tiles:
            assert np.abs(ours(model, levels, *where, "-t", 20)[0] - result).max() <= 1, used
