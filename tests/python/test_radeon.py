"""What AMD's real compiler makes of the kernels. Nothing runs, so `auto` goes through all that it has."""

import os
import re
import subprocess

import pytest
from PIL import Image

BUNDLED = [(name, scale) for name in ("fast", "quality", "video") for scale in (2, 3, 4)]
BUNDLED += [
    ("restore", 2),
    ("restore", 4),
    ("photo", 4),
    ("art", 4),
    ("natural", 3),
    ("natural", 4),
    ("steady", 2),
]
LARGE = [("spanx2_ch48.safetensors", 2), ("x4plus-anime-legacy.pth", 4)]


@pytest.fixture
def spills(binary, data, tmp_path):
    """The spilled registers of each pipeline that a run compiles."""
    Image.new("RGB", (8, 8)).save(tmp_path / "in.png")

    def run(family, *arguments):
        command = [
            data.parent / "radeon" / "run",
            family,
            binary,
            "in.png",
            "-o",
            "out.png",
            "-g",
            0,
            *arguments,
        ]
        environment = {**os.environ, "VKUPSCALE_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        counts = [int(count) for count in re.findall(r"; Spilled VGPRs=(\d+)", done.stderr)]
        assert counts, done.stderr
        return counts

    return run


@pytest.mark.parametrize("family", ["polaris10", "navi21", "navi31"])
def test_nothing_that_auto_may_try_spills(spills, data, family):
    for model, scale in BUNDLED + [(data / "models-large" / name, scale) for name, scale in LARGE]:
        counts = spills(family, "-n", model, "-s", scale)
        assert len(counts) > 8 and not any(counts), model


def test_a_named_variant_is_compiled_though_it_spills(spills):
    assert max(spills("navi31", "--variant", "fused")) > 100
