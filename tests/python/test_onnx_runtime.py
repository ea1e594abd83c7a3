"""Our result beside ONNX Runtime's, given the same extended input."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from PIL import Image

from conftest import ROOT

HALO = 5


def with_open_size(path, height, width):
    """The zoo's file fixes 224x224 in its ends and in its two Reshape nodes."""
    model = onnx.load(path)
    for end in (model.graph.input[0], model.graph.output[0]):
        end.type.tensor_type.ClearField("shape")
    for node in model.graph.node:
        if node.op_type == "Constant":
            shape = numpy_helper.to_array(node.attribute[0].t).copy()
            shape[-2:] = shape[-2:] // 224 * [height, width]
            node.attribute[0].t.CopyFrom(numpy_helper.from_array(shape))
    return model.SerializeToString()


def assert_matches(vkupscale, tmp_path, model, size, *arguments):
    picture = Image.open(ROOT / "assets" / "circuit.png").convert("L").crop((0, 0, *size))
    picture.save(tmp_path / "in.png")
    padded = np.pad(np.asarray(picture, np.float32) / 255, HALO, "edge")
    session = onnxruntime.InferenceSession(with_open_size(model, *padded.shape))
    theirs = session.run(None, {"input": padded[None, None]})[0][0, 0]
    theirs = (theirs[3 * HALO : -3 * HALO, 3 * HALO : -3 * HALO].clip(0, 1) * 255).round()
    vkupscale("in.png", "-o", "out.png", "-n", model, *arguments)
    assert np.abs(np.asarray(Image.open(tmp_path / "out.png")) - theirs).max() <= 1


@pytest.mark.parametrize("size", [(1, 1), (67, 45)])
def test_the_zoo_model_at_any_size(vkupscale, tmp_path, data, device, size):
    model = data / "models" / "super-resolution-10.onnx"
    assert_matches(vkupscale, tmp_path, model, size, "-g", "cpu")
    assert_matches(vkupscale, tmp_path, model, size, "-g", device, "--variant", "packed")
    assert_matches(vkupscale, tmp_path, model, size, "-g", device)


def test_our_own_weights(vkupscale, tmp_path):
    assert_matches(vkupscale, tmp_path, ROOT / "weights" / "fast-x3.onnx", (67, 45))


def test_what_the_training_script_writes(vkupscale, tmp_path):
    command = [sys.executable, ROOT / "scripts" / "train.py", ROOT / "assets", "fast-x3"]
    subprocess.run([*command, "--steps", "2", "--out", tmp_path], check=True)
    assert_matches(vkupscale, tmp_path, tmp_path / "fast-x3.onnx", (20, 20))
