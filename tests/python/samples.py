"""Pictures to test with, and other programs' views of what we wrote."""

import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

SAME_SIZE = ("-n", "nearest", "-s", 1)
DOUBLED = ("-n", "nearest", "-s", 2)


def photo(mode="RGB", size=(64, 48)):
    picture = (
        Image.open(Path(__file__).parents[2] / "assets" / "guitar.png")
        .convert("RGB")
        .crop((40, 60, 40 + size[0], 60 + size[1]))
    )
    picture.putalpha(Image.linear_gradient("L").resize(size).point(lambda level: 2 * level - 100))
    return picture.convert(mode)


def doubled(picture):
    return picture.resize((2 * picture.width, 2 * picture.height), Image.Resampling.NEAREST)


def error(ours, theirs):
    """The mean difference in levels, where it can be seen."""
    ours, theirs = (np.asarray(picture.convert("RGBA").convert("RGBa"), float) for picture in (ours, theirs))
    assert ours.shape == theirs.shape
    return np.abs(ours - theirs).mean()


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def tags(path):
    return json.loads(run("exiftool", "-json", "-n", "-G0", path))[0]
