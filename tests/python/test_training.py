"""The training script, for a few steps on the samples."""

import json
import subprocess
import sys

from conftest import ROOT


def test_every_kind_of_recipe_writes_a_model_that_loads(vkupscale, tmp_path):
    script = [sys.executable, ROOT / "scripts" / "train.py", ROOT / "assets", "--steps", "1", "--batch", "4"]
    subprocess.run([*script, "fast-x2", "restore-x4", "video-x3", "--out", tmp_path / "models"], check=True)
    subprocess.run(
        [*script, "quality-x4", "--polish", ROOT / "weights", "--out", tmp_path / "models"], check=True
    )
    models = json.loads(vkupscale("models", "--json").stdout)
    bundled = {f"{model['name']}-x{model['scale']}": model["layers"] for model in models if not model["file"]}
    trained = {model["name"]: model["layers"] for model in models if model["file"]}
    assert trained == {
        name: bundled[name] for name in ("fast-x2", "quality-x4", "restore-x2", "restore-x4", "video-x3")
    }
