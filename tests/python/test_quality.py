"""The models' quality on Set5 and Set14, through `vkupscale eval`."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont


@pytest.fixture
def evaluate(vkupscale, data):
    def run(name, *arguments):
        return json.loads(vkupscale("eval", data / "eval" / name, "--json", *arguments).stdout)["mean"]

    return run


# Set5 and Set14, by scale.
BICUBIC = {2: (33.66, 30.24), 3: (30.39, 27.55), 4: (28.42, 26.00)}
TARGETS = {
    "fast": {2: (37.1, 32.75), 3: (33.2, 29.5), 4: (30.9, 27.75)},
    # On Set5, within 0.2 dB of weights that are fitted to bicubic shrinking alone.
    "quality": {2: (37.53, 33.2), 3: (33.82, 30.0), 4: (31.53, 28.2)},
}


@pytest.mark.parametrize("scale", BICUBIC)
@pytest.mark.parametrize("model", TARGETS)
def test_a_model_reaches_its_targets_and_bicubic_its_published_figures(evaluate, model, scale):
    for name, published, target in zip(("Set5", "Set14"), BICUBIC[scale], TARGETS[model][scale], strict=True):
        mean = evaluate(name, "-n", model, "-s", scale)
        assert mean["bicubic"]["psnr"] == pytest.approx(published, abs=0.02)
        assert mean["upscaled"]["psnr"] >= target


def test_restore_beats_bicubic_on_clean_input(evaluate):
    mean = evaluate("Set14", "-n", "restore", "-s", 2)
    assert mean["upscaled"]["psnr"] >= mean["bicubic"]["psnr"] + 1.5


def psnr(picture, truth):
    def luma(image):
        pixels = np.asarray(image, np.float64)
        return pixels if image.mode == "L" else pixels @ [65.481, 128.553, 24.966] / 255

    return 10 * np.log10(255**2 / np.mean((luma(picture) - luma(truth))[2:-2, 2:-2] ** 2))


def text(size, scale, font_of):
    """Letter by letter, since hinting would set two sizes ever further apart along a line."""
    page, x = Image.new("L", (480 * scale, 24 * scale), 255), 4
    small, font = (font_of(size * factor) for factor in (1, scale))
    for letter in "Sphinx of black quartz, judge my vow: 0123456789":
        ImageDraw.Draw(page).text((x * scale, 17 * scale), letter, 0, font, "ls")
        x += round(small.getlength(letter))
    return page


def carlito(size):
    """Not among the fonts that were trained on."""
    return ImageFont.truetype("Carlito-Regular.ttf", size)


@pytest.mark.parametrize("font_of", [ImageFont.load_default, carlito])
@pytest.mark.parametrize("size", [11, 14])
def test_quality_keeps_the_ink_of_small_text(vkupscale, here, size, font_of):
    text(size, 1, font_of).save("in.png")
    vkupscale("in.png", "-o", "out.png", "-n", "quality", "-s", 4)
    ours, truth = ((255 - np.asarray(page)).sum() for page in (Image.open("out.png"), text(size, 4, font_of)))
    assert ours / truth == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("size", [11, 14])
def test_quality_beats_bicubic_on_small_text(vkupscale, here, size):
    small, truth = (text(size, scale, carlito) for scale in (1, 4))
    small.save("in.png")
    vkupscale("in.png", "-o", "out.png", "-n", "quality", "-s", 4)
    assert psnr(Image.open("out.png"), truth) > psnr(
        small.resize(truth.size, Image.Resampling.BICUBIC), truth
    )


@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize(
    "variant, colour", [("auto", (200, 90, 30)), ("blocked", (200, 90, 30)), ("warp", (255, 255, 255))]
)
def test_quality_leaves_a_flat_colour_flat_in_half_precision(vkupscale, here, device, variant, colour, scale):
    Image.new("RGB", (4, 4), colour).save("in.png")
    vkupscale("in.png", "-o", "out.png", "-n", "quality", "-s", scale, "-g", device, "--variant", variant)
    assert Image.open("out.png").getcolors() == [((4 * scale) ** 2, colour)]


def test_restore_is_the_model_for_jpeg_and_cleans_it_at_its_own_size(vkupscale, tmp_path, data):
    (tmp_path / "in").mkdir()
    truths, smalls = {}, {}
    for path in (data / "eval" / "Set14").glob("*.png"):
        whole = Image.open(path)
        truth = truths[path.stem] = whole.crop((0, 0, whole.width // 2 * 2, whole.height // 2 * 2))
        smalls[path.stem] = truth.resize((truth.width // 2, truth.height // 2), Image.Resampling.BICUBIC)
        smalls[path.stem].save(tmp_path / "in" / f"{path.stem}.jpg", quality=40)

    def score(pattern, references):
        results = {name: Image.open(tmp_path / pattern.format(name)) for name in references}
        return np.mean(
            [
                psnr(results[name].resize(truth.size, Image.Resampling.BICUBIC), truth)
                for name, truth in references.items()
            ]
        )

    for model, scale in [("restore", 2), ("quality", 2), ("restore", 1)]:
        vkupscale("in", "-o", f"{model}{scale}", "-n", model, "-s", scale, "-f", "png")
    assert score("restore2/{}.png", truths) >= score("in/{}.jpg", truths) + 1.0
    assert score("restore2/{}.png", truths) >= score("quality2/{}.png", truths) + 0.7
    assert score("restore1/{}.png", smalls) >= score("in/{}.jpg", smalls) + 0.5


def test_the_bundled_models_keep_to_their_budgets(vkupscale):
    models = json.loads(vkupscale("models", "--json").stdout)
    assert len(models) == 19
    for model in models:
        assert model["multiply_adds"] <= {"photo": 1_300_000, "natural": 1_200_000}.get(
            model["name"], 650_000
        )
    for name in ("natural", "steady"):
        costs = [model["multiply_adds"] for model in models if model["name"] == name]
        assert costs == sorted(costs)


def test_half_precision_costs_at_most_two_hundredths_of_a_decibel(evaluate, device):
    single = evaluate("Set5", "-g", "cpu")["upscaled"]["psnr"]
    assert single - evaluate("Set5", "-g", device, "--variant", "fp16")["upscaled"]["psnr"] <= 0.02
