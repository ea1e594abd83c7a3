"""The `video` model on compressed clips, and the steadiness of `art`."""

import subprocess

import numpy as np
import pytest
from PIL import Image

MODELS = ["bicubic", "fast", "video"]
WIDTH, HEIGHT = 1272, 720  # Both divide by every scale, into even sides.


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", *map(str, arguments)])


def luma(path):
    planes = np.frombuffer(ffmpeg("-i", path, "-vf", "extractplanes=y", "-f", "rawvideo", "-"), np.uint8)
    return planes.reshape(-1, HEIGHT, WIDTH).astype(np.float32)


@pytest.fixture
def upscaled(vkupscale, here):
    def run(clip, model, scale):
        vkupscale(clip, "-o", "out.y4m", "-n", model, "-s", scale, "-g", "cpu")
        return luma("out.y4m")

    return run


def scores(upscaled):
    """Of truth.y4m, shrunk and coded, on every tenth frame."""
    ffmpeg("-i", "truth.y4m", "-vf", "scale=iw/2:ih/2", "-crf", 28, "coded.mp4")
    ffmpeg("-i", "coded.mp4", "-vf", "framestep=10", "small.y4m")
    ffmpeg("-i", "truth.y4m", "-vf", "framestep=10", "scored.y4m")
    truth = luma("scored.y4m")
    errors = [((upscaled("small.y4m", model, 2) - truth) ** 2).mean((1, 2)) for model in MODELS]
    found = [np.mean(10 * np.log10(255**2 / error)) for error in errors]
    print(dict(zip(MODELS, found, strict=True)))
    return found


def test_it_gains_half_a_decibel_on_a_pan_across_sharp_pictures(upscaled, data):
    pictures = sorted((data / "eval" / "Set14").glob("*.png"))
    sheet = Image.new("RGB", (7 * 250, 4 * 250))
    for place in range(28):
        sheet.paste(
            Image.open(pictures[place % 14]).crop((0, 0, 250, 250)), (place % 7 * 250, place // 7 * 250)
        )
    sheet.save("sheet.png")
    ffmpeg(
        "-loop",
        1,
        "-i",
        "sheet.png",
        "-t",
        3,
        "-vf",
        f"crop={WIDTH}:{HEIGHT}:5*n:3*n,format=yuv420p",
        "truth.y4m",
    )
    bicubic, fast, video = scores(upscaled)
    assert video >= bicubic + 0.5 and video > fast


def test_it_does_no_harm_to_a_soft_clip(upscaled, data):
    clip = data / "video" / "cockatoo.mp4"
    ffmpeg("-i", clip, "-t", 5, "-vf", f"crop={WIDTH}:{HEIGHT},format=yuv420p", "truth.y4m")
    bicubic, fast, video = scores(upscaled)
    assert video > max(bicubic, fast)


@pytest.mark.parametrize("ours, scale", [("video", 2), ("video", 3), ("video", 4), ("art", 4)])
def test_it_flickers_no_more_than_bicubic_on_a_noisy_still(upscaled, data, ours, scale):
    still = f"loop=7:1,scale={WIDTH // scale}:{HEIGHT // scale},format=yuv420p,noise=c0s=8:c0f=t"
    ffmpeg("-i", data / "video" / "cockatoo.mp4", "-vf", still, "-frames:v", 8, "small.y4m")
    flicker = {
        model: np.abs(np.diff(upscaled("small.y4m", model, scale), axis=0)).mean()
        for model in ("bicubic", ours)
    }
    print(flicker)
    assert 0 < flicker[ours] <= flicker["bicubic"]
