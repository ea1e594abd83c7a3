import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import vkupscale


def assert_same(made, expected):
    assert made.shape == expected.shape and made.dtype == expected.dtype
    np.testing.assert_array_equal(made, expected)


def test_it_is_an_abi3_wheel_with_stubs_outside_the_checkout():
    folder = Path(vkupscale.__file__).parent
    assert folder.is_relative_to(sys.prefix)
    assert "abi3" in distribution("vkupscale").read_text("WHEEL")
    assert (folder / "py.typed").exists() and (folder / "_native.pyi").exists()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize("model, scale", [("fast", 2), ("restore", 2.5), ("photo", 2)])
def test_images_and_arrays_get_the_command_line_s_pixels(command, photo, mode, model, scale):
    image = Image.fromarray(np.dstack([photo, photo[..., 1]]))
    image = Image.fromarray(photo[..., 1] * np.uint16(251)) if mode == "I;16" else image.convert(mode)
    image.save("in.png")
    command(f"in.png -o out.png -n {model} -s {scale} -g cpu")
    expected, upscale = Image.open("out.png"), vkupscale.Upscaler(model, scale, "cpu")
    made = upscale(Image.open("in.png"))
    assert made.mode == expected.mode
    assert_same(np.asarray(made), np.asarray(expected))
    if mode not in "1P":
        assert_same(upscale(np.asarray(image)), np.asarray(expected))


def test_a_variant_on_a_vulkan_device_gets_the_command_line_s_pixels(command, photo, gpu):
    Image.fromarray(photo).save("in.png")
    command(f"in.png -o out.png -s 2 -g {gpu} --variant packed --strength 0.5")
    upscale = vkupscale.Upscaler(scale=2, device=gpu, variant="packed", strength=0.5)
    assert gpu in upscale.device
    assert_same(upscale(photo), np.asarray(Image.open("out.png")))


@pytest.mark.parametrize("dtype, white", [(np.uint16, 65535), (">u2", 65535), (np.float32, 1)])
def test_every_type_gives_the_same_picture(photo, dtype, white):
    upscale = vkupscale.Upscaler("fast", 2, "cpu")
    made = upscale((photo * (white / 255)).astype(dtype))
    assert made.dtype == np.dtype(dtype).newbyteorder("=")
    assert np.abs(made * (255 / white) - upscale(photo)).max() <= 0.51


VIEWS = {
    "cropped": lambda a: a[3:-2, 5:-1],
    "upside down": lambda a: a[::-1],
    "bgr": lambda a: a[..., ::-1],
    "transposed": lambda a: a.transpose(1, 0, 2),
    "every other": lambda a: a[::2, ::2],
    "one channel": lambda a: a[..., 1],
    "one channel kept": lambda a: a[..., 1:2],
    "one row": lambda a: a[4:5][::-1],
    "one column": lambda a: a[:, 4:5],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "fortran": np.asfortranarray,
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_strides_change_nothing(photo, view, dtype):
    picture, upscale = VIEWS[view](photo.astype(dtype)), vkupscale.Upscaler("fast", 2, "cpu")
    assert_same(upscale(picture), upscale(picture.copy(order="C")))


def test_a_size_or_an_array_to_fill_replaces_the_scale(command, photo):
    Image.fromarray(photo).save("in.png")
    command("in.png -o out.png --width 70 --height 61 -g cpu")
    upscale, out = vkupscale.Upscaler(device="cpu"), np.zeros((61, 70, 3), np.uint8)
    assert upscale(photo, out=out) is out
    assert_same(out, np.asarray(Image.open("out.png")))
    assert_same(upscale(photo, size=(70, 61)), out)


def test_a_file_keeps_its_metadata_and_so_does_an_image(command, photo):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[0x013B] = "An artist"
    Image.fromarray(photo).save("in.jpg", icc_profile=profile, exif=exif, dpi=(100, 100))
    command("in.jpg -o expected.jpg -s 2 --quality 80 -g cpu")
    saved = vkupscale.upscale_file(Path("in.jpg"), "out.jpg", scale=2, quality=80, device="cpu")
    assert saved == vkupscale.Saved(64, 48, None, "natural")
    assert Path("out.jpg").read_bytes() == Path("expected.jpg").read_bytes()
    for image in Image.open("out.jpg"), vkupscale.Upscaler(scale=2, device="cpu")(Image.open("in.jpg")):
        assert (image.info["icc_profile"], image.getexif()[0x013B]) == (profile, "An artist")
        assert image.info["dpi"] == (200, 200)


def test_what_a_format_cannot_hold_is_a_warning(photo):
    Image.fromarray(np.dstack([photo, photo[..., 0]])).save("in.png")
    with pytest.warns(UserWarning, match="in.png: .*transparen"):
        vkupscale.upscale_file("in.png", "out.jpg", device="cpu")


def test_errors_name_their_cause(photo):
    upscale = vkupscale.Upscaler(device="cpu")
    Path("bad.png").write_text("no picture")
    Image.fromarray(photo).save("in.png")
    before = Path("in.png").read_bytes()
    for kind, words, call in [
        (vkupscale.FileError, "nonesuch: no such file", lambda: vkupscale.Upscaler("nonesuch")),
        (vkupscale.DeviceError, "nonesuch", lambda: vkupscale.Upscaler(device="nonesuch")),
        (
            vkupscale.DeviceError,
            "needs a Vulkan",
            lambda: vkupscale.Upscaler("fast", 2, "cpu", "fp16")(photo),
        ),
        (ValueError, "no variant is called", lambda: vkupscale.Upscaler(variant="quick")),
        (ValueError, "scale", lambda: vkupscale.Upscaler(scale=float("nan"))),
        (ValueError, "strength", lambda: vkupscale.Upscaler(strength=2)),
        (TypeError, "float64", lambda: upscale(photo / 255)),
        (TypeError, "not a str", lambda: upscale("in.png")),
        (ValueError, r"not \(3, 24, 32\)", lambda: upscale(photo.transpose(2, 0, 1))),
        (ValueError, "no pixels", lambda: upscale(photo[:0])),
        (ValueError, "CMYK", lambda: upscale(Image.new("CMYK", (4, 4)))),
        (ValueError, "a size", lambda: upscale(photo, size=(0, 9))),
        (ValueError, "apart", lambda: upscale(photo, out=photo)),
        (ValueError, "uint8", lambda: upscale(photo, out=np.zeros((9, 9, 3), np.float32))),
        (OSError, "bad.png", lambda: upscale.upscale_file("bad.png", "out.png")),
        (OSError, "input", lambda: upscale.upscale_file("in.png", "in.png")),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert sorted(os.listdir()) == ["bad.png", "in.png"] and Path("in.png").read_bytes() == before


def test_the_lists_agree_with_the_command_line(command):
    listed = json.loads(command("devices --json").stdout)
    *found, cpu = vkupscale.devices()
    assert [(each.index, each.name, each.variants, each.is_default) for each in found] == [
        (each["index"], each["name"], each["variants"], each["default"]) for each in listed
    ]
    assert found and cpu.name == "cpu"
    Path("models").mkdir()
    Path("models/mine.onnx").write_bytes((Path(__file__).parents[2] / "weights/fast-x4.onnx").read_bytes())
    scales = {model.name: vkupscale.Upscaler(model.name, device="cpu").scale for model in vkupscale.models()}
    assert scales.items() >= {"auto": 3, "restore": 3, "nearest": 3, "mine": 4}.items()


@pytest.mark.parametrize("on_gpu", [False, True])
def test_threads_share_an_upscaler(photo, gpu, on_gpu):
    upscale = vkupscale.Upscaler("fast", 2, *([gpu, "packed"] if on_gpu else ["cpu"]))
    pictures = [photo[: 8 + index, index:] for index in range(8)]
    with ThreadPoolExecutor(4) as threads:
        for picture, made in zip(pictures, list(threads.map(upscale, pictures)), strict=True):
            assert_same(made, upscale(picture))


def test_ctrl_c_stops_a_long_call_while_other_threads_run(photo):
    upscale, out = vkupscale.Upscaler("restore", 2, "cpu"), np.zeros((12000, 8000, 3), np.uint8)

    def interrupt_once_it_has_begun():
        while not out[:8, :64].any():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_it_has_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        upscale(np.full((6000, 4000, 3), 99, np.uint8), out=out)
    assert not out[-1].any()
    assert upscale(photo).shape == (48, 64, 3)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_ten_thousand_calls_leak_nothing(photo, gpu, on_gpu):
    # One layer, since lavapipe would need minutes for a real model.
    Path("tiny.param").write_text(
        "7767517\n3 3\nInput in 0 1 in\nConvolution conv 1 1 in wide 0=12 1=1 5=0 6=36\n"
        "PixelShuffle shuffle 1 1 wide out 0=2\n"
    )
    Path("tiny.bin").write_bytes(bytes(4) + np.full(36, 1 / 3, np.float32).tobytes())
    upscale = vkupscale.Upscaler("tiny.param", 2, *([gpu, "packed"] if on_gpu else ["cpu"]))
    picture = photo[:8, :8].copy()

    def held_after(calls):
        for _ in range(calls):
            upscale(picture)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array(
            [pages * os.sysconf("SC_PAGESIZE"), sys.getallocatedblocks(), sys.getrefcount(picture)]
        )

    # A leak shows in every thousand. The allocator's taking a new arena shows in one.
    growth = np.diff([held_after(1000) for _ in range(11)], axis=0)
    assert (np.median(growth, axis=0) <= [50_000, 50, 0]).all(), growth


def test_the_command_is_installed_and_tidies_up_after_ctrl_c(command, photo):
    installed = Path(sys.prefix, "bin", "vkupscale")
    Image.fromarray(photo).save("in.png")
    command("in.png -o expected.png -g cpu")
    subprocess.run([installed, "in.png", "-g", "cpu"], check=True)
    assert Path("in_x3.png").read_bytes() == Path("expected.png").read_bytes()
    assert subprocess.run([installed, "missing.png"]).returncode == 1

    Image.new("RGB", (6000, 4000)).save("large.png")
    process = subprocess.Popen([installed, "large.png", "-o", "out/large.png", "-n", "restore", "-g", "cpu"])
    while process.poll() is None and not any(Path("out").glob("*")):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not any(Path("out").glob("*"))


def test_a_large_result_s_memory_is_used_again_only_when_no_view_of_it_is_left():
    upscale = vkupscale.Upscaler("nearest", scale=3400, device="cpu")

    def flat(level):
        return upscale(np.full((1, 1, 3), level, np.uint8))

    corner, row = flat(1)[:2, :2, ::-1].T, memoryview(flat(2)[5])
    third = flat(3)
    assert third.flags.writeable and (third == 3).all()
    assert (corner == 1).all() and set(row.tobytes()) == {2}
    address = third.ctypes.data
    del third
    _in_its_place = np.empty((3400, 3400, 3), np.uint8)
    assert flat(4).ctypes.data == address
