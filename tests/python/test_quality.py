"""PSNR by the papers' method, with Pillow doing the shrinking."""

import numpy as np
import pytest
from PIL import Image


def studio_luma(picture):
    values = np.asarray(picture, float)
    return values if picture.mode == "L" else (values @ [65.481, 128.553, 24.966] / 255 + 16).round()


def mean_psnr(vkupscale, tmp_path, folder, scale, *arguments):
    scores = []
    for path in sorted(folder.glob("*.png")):
        truth = Image.open(path)
        width, height = truth.width // scale, truth.height // scale
        truth = truth.crop((0, 0, width * scale, height * scale))
        small = truth.resize((truth.width, height), Image.BICUBIC).resize((width, height), Image.BICUBIC)
        small.save(tmp_path / "small.png")
        vkupscale("small.png", "-o", "large.png", "-s", scale, *arguments)
        error = studio_luma(truth) - studio_luma(Image.open(tmp_path / "large.png"))
        scores.append(10 * np.log10(255**2 / np.mean(error[scale:-scale, scale:-scale] ** 2)))
    return np.mean(scores)


@pytest.mark.parametrize(("name", "target"), [("Set5", 33.0), ("Set14", 29.4)])
def test_fast_reaches_its_target(vkupscale, tmp_path, data, name, target):
    assert mean_psnr(vkupscale, tmp_path, data / "eval" / name, 3) >= target


def test_half_precision_costs_at_most_two_hundredths_of_a_decibel(vkupscale, tmp_path, data, device):
    folder = data / "eval" / "Set5"
    single = mean_psnr(vkupscale, tmp_path, folder, 3, "-g", "cpu")
    assert single - mean_psnr(vkupscale, tmp_path, folder, 3, "-g", device, "--variant", "fp16") <= 0.02
