"""Animated GIF, PNG and WebP, from each to each."""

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
