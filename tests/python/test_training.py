"""The training script, for a few steps, and the parts of it that can be wrong without failing."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from conftest import ROOT
from training.jpeg import Jpeg
from training.networks import Deep
from training.pairs import resizing_matrix
from training.recipes import RECIPES
from training.rendered import rendered_pairs

CPU = torch.device("cpu")


def train(pictures, out, *arguments):
    script = [sys.executable, ROOT / "scripts" / "train.py", pictures, "--steps", "1", "--out", out]
    subprocess.run([*script, *arguments], check=True)


def train_adversarially(data, kind, folder, *arguments):
    """On two pictures of that kind."""
    (folder / "in").mkdir()
    for path in sorted((data / "train-large" / kind).iterdir())[:2]:
        shutil.copy(path, folder / "in")
    features = data / "train-large" / "resnet18.safetensors"
    train(folder / "in", folder / "models", *arguments, "--features", features)


def layers_by_name(vkupscale):
    """Those of the bundled models, and those of the ones that were just trained."""
    models = json.loads(vkupscale("models", "--json").stdout)
    bundled = {f"{model['name']}-x{model['scale']}": model["layers"] for model in models if not model["file"]}
    return bundled, {model["name"]: model["layers"] for model in models if model["file"]}


def as_tensor(picture):
    return torch.tensor(np.asarray(picture.convert("RGB"))).permute(2, 0, 1)[None] / 255


def guitar(side):
    return Image.open(ROOT / "assets" / "guitar.png").convert("RGB").resize((side, side))


def test_every_kind_of_recipe_writes_a_model_that_loads(vkupscale, tmp_path):
    train(ROOT / "assets", tmp_path / "models", "fast-x2", "restore-x4", "video-x3", "--batch", "4")
    train(ROOT / "assets", tmp_path / "models", "quality-x4", "--polish", ROOT / "weights", "--batch", "4")
    bundled, trained = layers_by_name(vkupscale)
    assert trained == {
        name: bundled[name] for name in ("fast-x2", "quality-x4", "restore-x2", "restore-x4", "video-x3")
    }


def test_the_adversarial_recipes_keep_to_their_budgets_and_leave_flat_colours_flat(vkupscale, tmp_path, data):
    train_adversarially(data, "art", tmp_path, "photo-x4", "art-x4", "--batch", "1")
    Image.new("RGB", (8, 8), (200, 90, 30)).save(tmp_path / "flat.png")
    for name, budget in [("photo", 1_300_000), ("art", 650_000)]:
        [model] = json.loads(vkupscale("models", f"models/{name}-x4.onnx", "--json").stdout)
        assert 0.9 * budget < model["multiply_adds"] <= budget
        vkupscale("flat.png", "-o", f"{name}.png", "-n", name, "-g", "cpu")
        assert Image.open(tmp_path / f"{name}.png").getcolors() == [(32 * 32, (200, 90, 30))]


def test_the_defaults_are_made_from_nothing_in_the_shapes_that_are_bundled(vkupscale, tmp_path, data):
    train_adversarially(data, "photo", tmp_path, "natural", "steady", "--batch", "2")
    bundled, trained = layers_by_name(vkupscale)
    assert len(trained) == 6 and trained.items() <= bundled.items()


def test_a_bundled_default_is_read_back_as_other_runtimes_run_it():
    path, picture = ROOT / "weights" / "natural" / "natural.onnx", as_tensor(guitar(24))
    network = RECIPES["natural"].network(4).requires_grad_(False)
    network.begin_with(network.read(path))
    for scale, most_levels in [(4, 0.01), (3, 1), (2, 1)]:
        session = onnxruntime.InferenceSession(path.with_stem(f"natural-x{scale}"))
        shrink = resizing_matrix(96, 24 * scale, network.shrinking)
        error = (
            torch.tensor(session.run(None, {"input": picture.numpy()})[0])
            - shrink @ network(picture) @ shrink.T
        )
        assert error.abs().mean() < most_levels / 255


def test_a_deeper_network_begins_with_the_pixels_of_the_one_it_grew_from():
    start, results = Deep.read(ROOT / "weights" / "restore-x4.onnx"), []
    for name in ("restore-x4", "photo-x4"):
        network = RECIPES[name].network(4)
        network.begin_with(start)
        results.append(network(as_tensor(guitar(24))))
    torch.testing.assert_close(*results)


def test_biases_survive_export_and_leave_a_flat_colour_flat(tmp_path):
    torch.manual_seed(0)
    network = RECIPES["art-x4"].network(4).requires_grad_(False)
    network.begin_with(Deep.read(ROOT / "weights" / "restore-x4.onnx"))
    network.biases.normal_(0, 0.05).requires_grad_()
    network.export(tmp_path / "model.onnx")
    read = Deep.read(tmp_path / "model.onnx")
    torch.testing.assert_close(read["biases"], network.used_biases(), atol=1e-4, rtol=0)
    network.begin_with(read)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")

    def middle(picture):
        """Beyond the reach of the borders, which the two pad differently."""
        [theirs] = session.run(None, {"input": picture.numpy()})
        return (result[..., 80:-80, 80:-80] for result in (torch.tensor(theirs), network(picture)))

    torch.testing.assert_close(*middle(as_tensor(guitar(48))), atol=0.1 / 255, rtol=0)
    exported, _ = middle(torch.full((1, 3, 48, 48), 0.8))
    assert (exported - 0.8).abs().max() < 0.1 / 255


@pytest.mark.parametrize("side", [45, 48])
def test_simulated_jpeg_loses_as_much_as_the_real_one(side):
    torch.manual_seed(0)
    original = as_tensor(guitar(side))
    guitar(side).save(file := io.BytesIO(), "JPEG", quality=40)
    real = (as_tensor(Image.open(file)) - original).std()
    simulated = (Jpeg(side, [40], CPU)(original.repeat(16, 1, 1, 1)) - original).std()
    assert float(simulated) == pytest.approx(float(real), rel=0.15)


def test_rendered_pairs_line_up():
    torch.manual_seed(0)
    small, large = rendered_pairs(4, 24, [], "RGB", CPU).views(48, 60)

    def error(shift):
        return (torch.nn.functional.avg_pool2d(large.roll(shift, (2, 3)), 4) - small).abs().mean()

    assert all(error((0, 0)) < error(shift) for shift in [(0, 1), (0, -1), (1, 0), (-1, 0)])
