"""`photo` and `art`, which invent detail."""

import runpy
from pathlib import Path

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


def flicker_over_bicubic(vkupscale, pictures, sigma):
    """For each picture, how much `art`'s luma differs between two copies with fresh noise."""
    random, frames = np.random.default_rng(0), []
    Path("in").mkdir()
    for path in pictures:
        whole = Image.open(path).convert("RGB")
        small = np.asarray(whole.resize((whole.width // 4, whole.height // 4), Image.Resampling.BICUBIC))
        frames.append([f"{path.stem}-{number}.png" for number in (1, 2)])
        for name in frames[-1]:
            noisy = small + random.normal(0, sigma, (*small.shape[:2], 1))
            Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8)).save(f"in/{name}")

    def flicker(model):
        vkupscale("in", "-o", model, "-n", model, "-s", 4)
        pairs = (
            [np.asarray(Image.open(f"{model}/{name}").convert("L"), int) for name in two] for two in frames
        )
        return np.array([np.abs(first - second).mean() for first, second in pairs])

    ratios = flicker("art") / flicker("bicubic")
    print(ratios.round(2))
    return ratios


@pytest.mark.parametrize("sigma", [0.7, 4.6])
def test_art_flickers_less_than_bicubic_on_flat_colours(vkupscale, here, data, sigma):
    assert flicker_over_bicubic(vkupscale, sorted((data / "eval" / "Art").glob("clip-*")), sigma).max() < 1


@pytest.mark.parametrize("sigma, most", [(0.7, 2.2), (4.6, 1.4)])
def test_art_flickers_on_painted_pages_no_more_than_the_docs_admit(vkupscale, here, data, sigma, most):
    assert (
        flicker_over_bicubic(vkupscale, sorted((data / "eval" / "Art").glob("comic-*")), sigma).max() < most
    )
