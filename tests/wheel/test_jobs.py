import json
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vkupscale


@pytest.fixture(autouse=True)
def own_presets(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def save(photo, *names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(name)


def test_a_folder_under_a_preset_is_the_command_lines(command, photo):
    save(photo, "in/a.png", "in/ui/b.png", "in/c-back.png")
    Path("in/bad.png").write_text("no picture")
    Path("rules.toml").write_text("model = 'fast'\n[[rule]]\nmatch = 'ui/**'\nmodel = 'nearest'\n")
    vkupscale.save_preset("mine", preset="rules.toml", fit=(64, 64), fill=True, exclude=["*-back.*"])
    outcomes = vkupscale.upscale_files("in", "out", preset="mine", recursive=True, device="cpu")
    made = {own.input.name: (own.status, own.model, own.width, own.height) for own in outcomes}
    assert made == {
        "a.png": ("upscaled", "fast", 64, 64),
        "b.png": ("upscaled", "nearest", 64, 64),
        "bad.png": ("failed", None, None, None),
    }
    command("in -r -o expected --preset mine --exclude bad.png -g cpu")
    for name in ("a.png", "ui/b.png"):
        assert Path("out", name).read_bytes() == Path("expected", name).read_bytes()


def test_a_dry_run_writes_nothing_and_a_mistake_is_refused(photo):
    save(photo, "a.png")
    [planned] = vkupscale.upscale_files(["a.png"], name="{name}-{model}", model="fast", dry_run=True)
    assert (planned.status, planned.output.name, planned.width) == ("planned", "a-fast.png", 96)
    assert not planned.output.exists()
    for wrong in ({"scael": 2}, {"grain": -1}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            vkupscale.upscale_files("a.png", **wrong)


def test_a_watch_yields_what_is_there_and_what_arrives(photo):
    save(photo, "inbox/a.png")
    arrivals = vkupscale.watch("inbox", "done", model="nearest")
    assert next(arrivals).output == Path("done/a.png")
    threading.Timer(0.2, save, [photo, "inbox/b.png"]).start()
    assert next(arrivals).output == Path("done/b.png") and Image.open("done/b.png").size == (96, 72)


def test_a_sheet_has_the_command_lines_tiles(command, photo):
    save(photo, "a.png")
    times = vkupscale.compare("a.png", "sheet.png", ["fast", "nearest"], crop=(16, 12, 4, 4), device="cpu")
    assert [name for name, _ in times] == ["fast", "nearest"]
    done = command("compare a.png -o expected.png -n fast -n nearest --crop 16:12:4:4 -g cpu --json")
    for tile in json.loads(done.stdout)["models"]:
        box = (tile["x"], tile["y"], tile["x"] + tile["width"], tile["y"] + tile["height"])
        assert Image.open("sheet.png").crop(box).tobytes() == Image.open("expected.png").crop(box).tobytes()


def test_denoise_and_grain_give_the_command_lines_pixels(command, photo):
    save(photo, "a.png")
    command("a.png -o expected.png -n restore -s 2 --denoise 0.3 --grain 5 -g cpu")
    upscale = vkupscale.Upscaler("restore", 2, "cpu", denoise=0.3, grain=5)
    np.testing.assert_array_equal(upscale(photo), np.asarray(Image.open("expected.png")))
    assert np.std(upscale(photo, seed=1).astype(int) - upscale(photo)) > 3


def test_a_frame_in_between_lies_half_way():
    photo = np.asarray(Image.open(Path(__file__).parents[2] / "assets" / "circuit.png").convert("RGB"))
    first, middle, last = (photo[20:116, shift : shift + 128] for shift in (0, 3, 6))
    made = vkupscale.Upscaler("bicubic", 1, "cpu").interpolate(first, last)
    error, of_a_blend = (
        np.abs(own - middle.astype(float))[:, 8:-8].mean() for own in (made, first / 2 + last / 2)
    )
    assert error < of_a_blend / 8
