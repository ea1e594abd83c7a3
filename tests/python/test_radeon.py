"""What AMD's real compiler makes of the kernels. Nothing runs, so `auto` goes through all that it has."""

import os
import re
import subprocess

import pytest
import torch
from PIL import Image

from transformers_benchmark import FAMILIES

BUNDLED = [(name, scale) for name in ("fast", "quality", "video") for scale in (2, 3, 4)]
BUNDLED += [("restore", 2), ("restore", 4), ("photo", 4), ("art", 4)]
LARGE = [("spanx2_ch48.safetensors", 2), ("x4plus-anime-legacy.pth", 4)]


@pytest.fixture
def messages(binary, data, tmp_path):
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
        return subprocess.run(
            list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True
        ).stderr

    return run


@pytest.fixture
def spills(messages):
    """The spilled registers of each pipeline that a run compiles."""

    def run(family, *arguments):
        said = messages(family, *arguments)
        counts = [int(count) for count in re.findall(r"; Spilled VGPRs=(\d+)", said)]
        assert counts, said
        return counts

    return run


@pytest.mark.parametrize("family", ["polaris10", "navi21", "navi31"])
def test_nothing_that_auto_may_try_spills(spills, data, family):
    for model, scale in BUNDLED + [(data / "models-large" / name, scale) for name, scale in LARGE]:
        counts = spills(family, "-n", model, "-s", scale)
        assert len(counts) > 8 and not any(counts), model


def test_a_named_variant_is_compiled_though_it_spills(spills):
    assert max(spills("navi31", "--variant", "fused")) > 100


@pytest.mark.parametrize(
    "family, best", [("polaris10", "blocked"), ("navi21", "blocked"), ("navi31", "coopmat")]
)
def test_the_default_gets_the_best_variant_without_spills(messages, family, best):
    """A variant that spills never reaches its self-test, which always fails here."""
    assert re.search(
        f"the variant {best} cannot run natural .* levels away", messages(family, "-n", "natural")
    )


@pytest.mark.parametrize("family, best", [("navi21", "blocked"), ("navi31", "coopmat")])
@pytest.mark.parametrize(
    "name, fewer",
    [
        ("dat2", {"depth": [2]}),
        ("rgt", {"depth": [2]}),
        ("drct", {"depths": [6]}),
        ("omnisr", {"res_num": 1}),
    ],
)
def test_a_transformer_gets_the_best_variant_without_spills(messages, tmp_path, family, best, name, fewer):
    torch.save(FAMILIES[name][1](**fewer).state_dict(), tmp_path / "model.pth")
    said = messages(family, "-n", "model.pth", "-v")
    assert re.search(f"the variant {best} cannot run model .* levels away", said)
    assert not re.search(f"{best} is passed over: it would spill", said)
