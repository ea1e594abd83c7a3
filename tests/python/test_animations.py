"""Animated GIF, PNG and WebP, from each to each."""

import struct
import zlib
from pathlib import Path

import pytest
from PIL import Image, ImageSequence

from samples import DOUBLED, doubled, error, photo

pytestmark = pytest.mark.usefixtures("here")


def shown(path):
    frames = [
        (frame.convert("RGBA"), frame.info["duration"]) for frame in ImageSequence.Iterator(Image.open(path))
    ]
    return list(zip(*frames, strict=True))


def save_animation(name, **options):
    """A piece that moves over a clear ground, so that a frame which was not cleared would show."""
    frames = [Image.new("RGBA", (40, 24)) for _ in range(3)]
    for index, frame in enumerate(frames):
        frame.paste(photo(size=(12, 12)), (4 + 10 * index, 6))
    frames[0].save(name, save_all=True, append_images=frames[1:], duration=[40, 1500, 70], **options)


@pytest.mark.parametrize("to", ["png", "webp", "gif"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in.png", {}),
        ("in.png", {"disposal": 1, "blend": 1}),
        ("in.webp", {"lossless": True}),
        ("in.gif", {"disposal": 2}),
    ],
)
def test_frames_timing_and_repeats_are_kept(vkupscale, name, options, to):
    # A GIF counts its repeats, and the others their plays.
    save_animation(name, loop=3 - name.endswith("gif"), **options)
    vkupscale(name, "-o", f"out.{to}", *DOUBLED)
    frames, delays = shown(f"out.{to}")
    assert delays == (40, 1500, 70) and Image.open(f"out.{to}").info["loop"] == 3 - (to == "gif")
    for ours, theirs in zip(frames, shown(name)[0], strict=True):
        assert error(ours, doubled(theirs)) <= (0.5 if to == "gif" else 0.1)


def test_a_lossy_animation_stays_one_and_its_frames_can_be_had_singly(vkupscale):
    save_animation("in.webp", quality=90)
    vkupscale("in.webp", "--quality", 90, *DOUBLED)
    vkupscale("in.webp", "-o", "%02d.png", *DOUBLED)
    frames, delays = shown("in_x2.webp")
    assert delays == (40, 1500, 70)
    for number, (ours, theirs) in enumerate(zip(frames, shown("in.webp")[0], strict=True), 1):
        assert (
            error(ours, doubled(theirs)) < 1 and error(Image.open(f"{number:02}.png"), doubled(theirs)) < 0.5
        )


@pytest.mark.parametrize("ground", [255, 0])
def test_what_stands_still_in_a_gif_keeps_its_colours(vkupscale, ground):
    frames = [photo().convert("RGBA") for _ in range(5)]
    for index, frame in enumerate(frames):
        frame.paste((0, 0, 0, ground), (0, 0, 64, 16))
        frame.paste(
            photo(size=(12, 12)).rotate(70 * index).point(lambda level: level * 5 % 256), (10 * index, 2)
        )
    frames[0].save("in.png", save_all=True, append_images=frames[1:], duration=50)
    vkupscale("in.png", "-f", "gif", "-s", 2)
    results = shown("in_x2.gif")[0]
    assert len({frame.crop((0, 64, 128, 96)).tobytes() for frame in results}) == 1
    assert all(error(ours.reduce(2), theirs) < 4 for ours, theirs in zip(results, frames, strict=True))


@pytest.mark.parametrize("delay", [1000 / 60, 10, 4])
def test_a_gifs_delays_are_never_too_short_for_browsers(vkupscale, delay):
    frames = [Image.new("RGB", (8, 8), (8 * index, 0, 0)) for index in range(31)]
    frames[0].save("in.png", save_all=True, append_images=frames[1:], duration=delay)
    vkupscale("in.png", "-o", "out.gif", *DOUBLED)
    delays = shown("out.gif")[1]
    assert min(delays) >= 20 and max(delays) <= 30 and abs(sum(delays) - 31 * delay) <= 5


def test_an_animation_that_has_lost_a_frame_is_refused(vkupscale):
    save_animation("in.png")
    save_animation("in.webp", lossless=True)
    png, webp = Path("in.png").read_bytes(), Path("in.webp").read_bytes()
    pixels, count = png.rindex(b"fdAT") + 20, png.index(b"acTL")
    damaged = {
        "pixels.png": png[:pixels] + bytes([png[pixels] ^ 1]) + png[pixels + 1 :],
        "name.webp": webp.replace(b"ANMF", b"AN?F", 1),
    }
    for frames in (1, 2):
        control = b"acTL" + struct.pack(">II", frames, 0)
        damaged[f"{frames}.png"] = (
            png[:count] + control + struct.pack(">I", zlib.crc32(control)) + png[count + 16 :]
        )
    for name, file in damaged.items():
        Path(name).write_bytes(file)
        assert "damaged" in vkupscale(name, *DOUBLED, status=1).stderr, name
