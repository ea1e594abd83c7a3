"""`natural` and `steady`, which people get with no flags."""

import difflib
import importlib
import os
import random
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

MOST_LPIPS = {2: [0.095, 0.12, 0.16, 0.21, 0.255, 0.225], 4: [0.215, 0.245, 0.28, 0.32, 0.36, 0.345]}
CLIPS = ["bigbuckbunny.mp4", "cockatoo.mp4", "tears-of-steel.webm"]


@pytest.fixture
def scorer(data, monkeypatch):
    monkeypatch.syspath_prepend(data / "lpips")
    return importlib.import_module


@pytest.mark.parametrize("scale", MOST_LPIPS)
def test_the_default_is_good_on_every_grade_of_picture(binary, data, scorer, monkeypatch, scale):
    files = sorted((data / "eval" / "Set14").glob("*.png"))
    ours = scorer("ladder").ladder(binary, files, scale, "auto")
    # Only bicubic's PSNR is wanted, and its LPIPS would take far longer.
    monkeypatch.setattr(scorer("ladder"), "lpips", lambda *pictures: np.nan)
    bicubic = scorer("ladder").ladder(binary, files, scale, "bicubic")
    for (rung, (lpips, psnr)), most in zip(ours.items(), MOST_LPIPS[scale], strict=True):
        assert lpips <= most and psnr >= bicubic[rung][1] + 0.3, rung


def test_the_default_is_good_on_drawings(binary, data, scorer):
    lpips, _ = scorer("measure").measure(binary, sorted((data / "eval" / "Art").glob("*.png")), 4, "auto")
    assert lpips < 0.2


@pytest.mark.parametrize("crf, most_lpips, least_gain", [(20, 0.7, 0.9), (28, 0.8, 0.5)])
def test_steady_comes_closer_than_bicubic_and_flickers_no_more(
    binary, data, scorer, crf, most_lpips, least_gain
):
    ours, bicubic = (
        np.mean([scorer("clips").measure(binary, crf, data / "video" / clip, model) for clip in CLIPS], 0)
        for model in ("steady", "bicubic")
    )
    assert ours[0] <= most_lpips * bicubic[0] and ours[1] >= bicubic[1] + least_gain and ours[2] <= bicubic[2]


def test_steady_leaves_the_flat_areas_of_a_dvd_calmer_than_bicubic(vkupscale, here, data):
    def roughness(model):
        """Of each square of 32 pixels, about its own mean."""
        vkupscale(
            data.parent / "faults" / "dvd.vob",
            "--duration",
            0.04,
            "-s",
            2,
            "-n",
            model,
            "-o",
            f"{model}/%d.png",
        )
        luma = np.asarray(Image.open(min(os.scandir(model), key=lambda file: file.name).path).convert("L"))
        return luma[:352, :544].reshape(11, 32, 17, 32).std((1, 3)).ravel()

    ours, bicubic = roughness("steady"), roughness("bicubic")
    is_flat = (bicubic > 0.3) & (bicubic < 4)
    assert is_flat.sum() >= 10 and ours[is_flat].mean() < bicubic[is_flat].mean()


def test_a_soft_shadow_stays_smooth(vkupscale, here):
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    truth = 255 / (1 + np.exp(9 * (0.6 - np.hypot(x, 1.2 * y))))
    Image.fromarray(truth.reshape(64, 4, 64, 4).mean((1, 3)).round().astype(np.uint8)).save("in.png")
    vkupscale("in.png", "-o", "out.png", "-s", 4)
    assert (np.asarray(Image.open("out.png")) - truth).std() < 1


def test_tesseract_reads_small_damaged_digits_at_least_as_well_as_after_bicubic(vkupscale, here):
    rng, truths = random.Random(0), {}
    os.mkdir("in")
    # Carlito was not trained on.
    for size, quality in [(size, quality) for size in (7, 8, 9, 10) for quality in (30, 60)]:
        lines = [" ".join(str(rng.randrange(10_000, 100_000)) for _ in range(4)) for _ in range(5)]
        page, font = Image.new("L", (512, 384), 245), ImageFont.truetype("Carlito-Regular.ttf", 4 * size)
        ImageDraw.Draw(page).multiline_text((20, 20), "\n".join(lines), 30, font, spacing=30)
        noisy = np.asarray(page.reduce(4)) + np.random.default_rng(0).normal(0, 4, (96, 128))
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(f"in/{size}-{quality}.jpg", quality=quality)
        truths[f"{size}-{quality}"] = "".join(lines).replace(" ", "")

    def share_read(model):
        vkupscale("in", "-o", model, "-f", "png", "-s", 4, "-n", model)
        shares = []
        for name, truth in truths.items():
            read = subprocess.check_output(
                ["tesseract", f"{model}/{name}.png", "-", "--psm", "6"],
                env={**os.environ, "OMP_THREAD_LIMIT": "1"},
                text=True,
            )
            shares.append(difflib.SequenceMatcher(None, "".join(read.split()), truth).ratio())
        print(model, np.mean(shares))
        return np.mean(shares)

    assert share_read("auto") >= share_read("bicubic") > 0.5
