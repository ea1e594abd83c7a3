"""Tests of the installed wheel, against the program that cargo built. `.ci/wheel-check` runs them."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    binary = os.environ.get("VKUPSCALE", ROOT / "target" / "release" / "vkupscale")
    return lambda arguments: subprocess.run([binary, *arguments.split()], check=True, capture_output=True)


@pytest.fixture
def gpu():
    return os.environ.get("VKUPSCALE_TEST_DEVICE", "llvmpipe")


@pytest.fixture
def photo():
    return np.array(Image.open(ROOT / "assets" / "circuit.png").convert("RGB").crop((40, 60, 72, 84)))
