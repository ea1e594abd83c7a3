"""Other people's files: each must come out as Pillow's reading of it does."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps


def as_seen(path):
    """Premultiplied eight-bit RGBA, so that the colours of invisible pixels do not count."""
    picture = ImageOps.exif_transpose(Image.open(path))
    if picture.mode == "CMYK" and "icc_profile" in picture.info:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(picture.info["icc_profile"]))
        picture = ImageCms.profileToProfile(
            picture, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    if picture.mode == "L" and "transparency" in picture.info:
        # Pillow scales four-bit pixels up to eight, but not the level that stands for transparent.
        picture.info["transparency"] *= 255 // (2 ** Path(path).read_bytes()[24] - 1)
    if picture.mode.startswith("I;16"):
        levels = np.asarray(picture)
        alpha = np.where(levels == picture.info.get("transparency"), 0, 255)
        picture = Image.fromarray(np.dstack([levels >> 8, alpha]).astype(np.uint8))
    return picture.convert("RGBA")


def premultiplied(picture):
    return np.asarray(picture.convert("RGBa"), float)


def test_every_file_has_the_right_colours(vkupscale, tmp_path, data):
    summary = json.loads(
        vkupscale(data / "formats", "-r", "-o", "out", "-f", "png", "-n", "fast", "--json").stdout
    )
    pictures = [path for path in (data / "formats").rglob("*.*") if path.suffix not in (".txt", ".tsv")]
    assert sorted(file["input"] for file in summary["files"]) == sorted(map(str, pictures))

    (tmp_path / "plain").mkdir()
    done = {}
    for file in summary["files"]:
        name = file["input"].rsplit("/", 1)[1]
        assert file["status"] == "upscaled", file
        as_seen(file["input"]).save(tmp_path / "plain" / f"{name}.png", icc_profile=None)
        done[name] = file
    vkupscale("plain", "-o", "expected", "-n", "fast")

    wrong = {}
    for name, file in done.items():
        result, source = Image.open(tmp_path / file["output"]), Image.open(file["input"])
        expected = Image.open(tmp_path / "expected" / f"{name}.png")
        # Decoders round differently, and the network magnifies that a little.
        error = np.abs(premultiplied(as_seen(tmp_path / file["output"])) - premultiplied(expected)).mean()
        profile = None if source.mode == "CMYK" else source.info.get("icc_profile")
        if (
            error > 1
            or source.format in ("GIF", "WEBP")
            and result.n_frames != source.n_frames
            or result.info.get("icc_profile") != profile
            or result.info.get("gamma") != source.info.get("gamma")
        ):
            wrong[name] = error
    assert not wrong


def test_a_run_length_bmps_palette_is_kept_by_nearest(vkupscale, tmp_path, data):
    source = data / "formats" / "bmp" / "pal4rle.bmp"
    vkupscale(source, "-o", "out.png", "-n", "nearest", "-s", 1)
    vkupscale(source, "-o", "plain.tga", "-n", "nearest", "-s", 1)
    result = Image.open(tmp_path / "out.png")
    assert result.mode == "P"
    assert result.convert("RGB").tobytes() == Image.open(tmp_path / "plain.tga").convert("RGB").tobytes()
