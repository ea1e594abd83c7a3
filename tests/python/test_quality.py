"""The models' quality on Set5 and Set14, through `vkupscale eval`."""

import json

import pytest


@pytest.fixture
def evaluate(vkupscale, data):
    def run(name, *arguments):
        return json.loads(vkupscale("eval", data / "eval" / name, "--json", *arguments).stdout)["mean"]

    return run


def test_bicubic_has_its_published_figures(evaluate):
    for name, published in [("Set5", 30.39), ("Set14", 27.55)]:
        assert evaluate(name)["bicubic"]["psnr"] == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize(("name", "target"), [("Set5", 33.0), ("Set14", 29.4)])
def test_fast_reaches_its_target(evaluate, name, target):
    assert evaluate(name)["upscaled"]["psnr"] >= target


def test_half_precision_costs_at_most_two_hundredths_of_a_decibel(evaluate, device):
    single = evaluate("Set5", "-g", "cpu")["upscaled"]["psnr"]
    assert single - evaluate("Set5", "-g", device, "--variant", "fp16")["upscaled"]["psnr"] <= 0.02
