"""The `video` model on compressed clips."""

import subprocess

import numpy as np
import pytest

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


def test_it_beats_bicubic_and_fast_on_a_coded_clip(upscaled, data):
    """Ten seconds are coded, and a frame from each half second is scored."""
    clip, crop = data / "video" / "cockatoo.mp4", f"crop={WIDTH}:{HEIGHT},format=yuv420p"
    ffmpeg("-i", clip, "-t", 10, "-an", "-vf", f"{crop},scale=iw/2:ih/2", "-crf", 28, "coded.mp4")
    ffmpeg("-i", clip, "-t", 10, "-vf", f"{crop},framestep=10", "truth.y4m")
    ffmpeg("-i", "coded.mp4", "-vf", "framestep=10", "small.y4m")
    truth = luma("truth.y4m")
    scores = {
        model: np.mean(10 * np.log10(255**2 / ((upscaled("small.y4m", model, 2) - truth) ** 2).mean((1, 2))))
        for model in ("bicubic", "fast", "video")
    }
    print(scores)
    assert scores["video"] >= scores["bicubic"] + 0.5 and scores["video"] > scores["fast"]


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_it_flickers_no_more_than_bicubic_on_a_noisy_still(upscaled, data, scale):
    still = f"loop=7:1,scale={WIDTH // scale}:{HEIGHT // scale},format=yuv420p,noise=c0s=8:c0f=t"
    ffmpeg("-i", data / "video" / "cockatoo.mp4", "-vf", still, "-frames:v", 8, "small.y4m")
    flicker = {
        model: np.abs(np.diff(upscaled("small.y4m", model, scale), axis=0)).mean()
        for model in ("bicubic", "video")
    }
    print(flicker)
    assert 0 < flicker["video"] <= flicker["bicubic"]
