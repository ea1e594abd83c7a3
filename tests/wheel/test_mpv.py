"""The recipe of docs/python.md, in a real mpv that saves its frames in place of showing them."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from conftest import ROOT

# The filter looks so many frames ahead, and mpv leaves those out at the end.
LOOK_AHEAD = 4
RECIPE = (ROOT / "docs" / "python.md").read_text().split("### Live in mpv")[1]


def save_clip(name, size, seconds):
    """A bar that moves two pixels in each frame, at 20 frames a second."""
    layers = f"color=black:s={size}:r=20:d={seconds}[back];color=white:s=8x64[bar]"
    bar = f"{layers};[back][bar]overlay=40*t:0:shortest=1"
    coding = ["-c:v", "mpeg4", "-q:v", "1", "-g", "5"]
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", bar, *coding, name], check=True)


@contextmanager
def mpv(*arguments):
    Path("config").mkdir()
    Path("config/upscale.vpy").write_text(re.search(r"```python\n(.*?)```", RECIPE, re.DOTALL)[1])
    own = "--config-dir=config --untimed --framedrop=no --no-audio --vo=image --vo-image-format=png"
    command = [
        os.environ["VKUPSCALE_TEST_MPV"],
        re.search(r"mpv (--vf=\S+)", RECIPE)[1],
        *own.split(),
        *arguments,
    ]
    environment = {**os.environ, "PYTHONPATH": os.environ["VKUPSCALE_TEST_MPV_PACKAGES"]}
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as player:
        try:
            yield
            assert player.wait(120) == 0
        finally:
            player.kill()


def frames():
    return [np.asarray(Image.open(path).convert("L")) for path in sorted(Path().glob("*.png"))]


def middle_of_bar(frame):
    row = frame[len(frame) // 2].astype(float).clip(16) - 16
    return (row * (np.arange(len(row)) + 0.5)).sum() / row.sum() / 2


def test_it_follows_a_change_of_size():
    save_clip("small.ts", "64x32", 0.5)
    save_clip("large.ts", "96x48", 0.5)
    Path("both.ts").write_bytes(Path("small.ts").read_bytes() + Path("large.ts").read_bytes())
    with mpv("both.ts"):
        pass
    shapes = [frame.shape for frame in frames()]
    assert shapes == sorted(shapes) and set(shapes) == {(64, 128), (96, 192)}
    assert min(map(shapes.count, shapes)) > 2 * (10 - LOOK_AHEAD)


def test_after_a_seek_it_plays_on_at_sixty():
    save_clip("clip.mkv", "128x32", 2.5)
    with mpv("clip.mkv", "--pause", "--input-ipc-server=control"), socket.socket(socket.AF_UNIX) as control:
        deadline = time.monotonic() + 60
        while not list(Path().glob("*.png")):
            assert time.monotonic() < deadline, "mpv shows its first frame"
            time.sleep(0.1)
        control.connect("control")
        for command in (["seek", 1.5, "absolute+exact"], ["set_property", "pause", False]):
            control.sendall(json.dumps({"command": command}).encode() + b"\n")
        while control.recv(1 << 16):
            pass
    places = [place for place in map(middle_of_bar, frames()) if place > 30]
    assert abs(places[0] - 64) < 1 and len(places) == 3 * (20 - LOOK_AHEAD)
    np.testing.assert_allclose(np.diff(places), 2 / 3, atol=0.3)
