"""Tests against other runtimes and other people's data. `.ci/run` sets them up and runs them."""

import os
import subprocess
from pathlib import Path

import pytest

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
