"""`photo` and `art`, which invent detail."""

import runpy

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    "model, pictures, most_lpips, least_psnr", [("photo", "Set14", 0.315, 22.5), ("art", "Art", 0.185, 25.0)]
)
def test_damaged_pictures_come_close_to_their_originals(
    binary, data, model, pictures, most_lpips, least_psnr
):
    measure = runpy.run_path(data / "lpips" / "measure.py")["measure"]
    lpips, psnr = measure(binary, sorted((data / "eval" / pictures).glob("*.png")), 4, model)
    assert lpips <= most_lpips and psnr >= least_psnr


@pytest.mark.parametrize("model", ["photo", "art"])
def test_a_grey_jpeg_in_colour_stays_grey(vkupscale, here, data, model):
    Image.open(data / "eval" / "Set14" / "man.png").reduce(4).convert("RGB").save("in.jpg", quality=60)
    vkupscale("in.jpg", "-o", "out.png", "-n", model)
    assert np.ptp(np.asarray(Image.open("out.png")), axis=2).mean() < 0.25


@pytest.mark.parametrize("model", ["photo", "art"])
def test_a_light_colour_stays_flat_in_half_precision(vkupscale, here, device, model):
    colour = (250, 245, 230)
    Image.new("RGB", (2, 2), colour).save("in.png")
    vkupscale("in.png", "-o", "out.png", "-n", model, "-g", device, "--variant", "blocked")
    assert np.abs(np.asarray(Image.open("out.png"), int) - colour).max() <= 1
