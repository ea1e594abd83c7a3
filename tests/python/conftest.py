"""Tests against other runtimes and other people's data. `.ci/run` sets them up and runs them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
# At lavapipe's own speed, tiles are so small that their halos are nine tenths of the work.
AS_FAST_AS_A_GPU = {"VKUPSCALE_FAULT": "multiply-adds-a-ms=100000000"}


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("VKUPSCALE_TEST_DATA", ROOT.parent / "shared" / "data"))
    assert folder.is_dir(), f"{folder} is missing"
    return folder


@pytest.fixture(scope="session")
def binary():
    return os.environ.get("VKUPSCALE", ROOT / "target" / "release" / "vkupscale")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def vkupscale(binary, tmp_path):
    def run(*arguments, status=0, **variables):
        environment = {**os.environ, "VKUPSCALE_VALIDATE": "1", **AS_FAST_AS_A_GPU, **variables}
        command = [binary, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert status is None or done.returncode == status, done.stderr
        assert "panicked" not in done.stderr and "validation:" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def device():
    return os.environ.get("VKUPSCALE_TEST_DEVICE", "llvmpipe")


@pytest.fixture
def ours(vkupscale, tmp_path):
    def run(model, levels, *arguments):
        Image.fromarray(levels.transpose(1, 2, 0).squeeze()).save(tmp_path / "in.png")
        done = vkupscale("in.png", "-o", "out.png", "-n", model, "--json", *arguments)
        result = np.atleast_3d(np.asarray(Image.open(tmp_path / "out.png"), np.float32))
        return result.transpose(2, 0, 1), json.loads(done.stdout)["files"][0]["variant"]

    return run
