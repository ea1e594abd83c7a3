"""AVIF, JPEG XL, HEIC, DDS and lossy WebP, against the programs that people make and read them with."""

import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from samples import DOUBLED, SAME_SIZE, doubled, error, photo, run, tags

pytestmark = pytest.mark.usefixtures("here")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def deep_samples(path, layout):
    return np.frombuffer(run("ffmpeg", "-i", path, "-f", "rawvideo", "-pix_fmt", layout, "-"), "<u2").astype(
        int
    )


def save_ramp(name):
    ramp = np.tile(np.arange(20_000, 20_000 + 64 * 40, 40, dtype=np.uint16), (48, 1))
    Image.fromarray(ramp).save(name)
    return ramp.ravel()


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", "-y 420"),
        ("RGB", "-y 422 -r limited --cicp 1/13/1"),
        ("RGB", "-y 444 -d 12"),
        ("RGB", "-y 400"),
        ("RGB", "--grid 2x1"),
        ("RGB", "--irot 1"),
        ("RGB", "--irot 3 --imir 0"),
        ("RGB", "--imir 1"),
        ("RGBA", "--lossless"),
        ("RGBA", "-d 10 --premultiply"),
    ],
)
def test_avif_is_read_as_pillow_reads_it(vkupscale, mode, options):
    photo(mode, (128, 64)).save("in.png")
    run("avifenc", "-s", 9, *options.split(), "in.png", "in.avif")
    vkupscale("in.avif", "-o", "out.png", *SAME_SIZE)
    assert error(Image.open("out.png"), ImageOps.exif_transpose(Image.open("in.avif"))) < 1


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize("name", ["out.avif", "out.webp"])
def test_lossy_files_follow_their_quality(vkupscale, mode, name):
    source = photo(mode, (121, 93))
    source.save("in.png")
    results = []
    for quality in (40, 90):
        vkupscale("in.png", "-o", name, "--quality", quality, *SAME_SIZE)
        results.append((os.path.getsize(name), error(Image.open(name), source)))
        alphas = [np.asarray(picture.convert("RGBA"), int)[..., 3] for picture in (Image.open(name), source)]
        assert np.abs(alphas[0] - alphas[1]).max() <= 3
    assert results[0][0] < results[1][0] < os.path.getsize("in.png")
    assert results[1][1] < min(results[0][1], 2.5)


def test_a_lossy_webp_stays_whole_unless_a_quality_is_given(vkupscale):
    photo().save("in.webp", quality=70)
    assert "--quality" in vkupscale("in.webp", "-o", "out.webp").stderr
    vkupscale("in.webp", "-o", "out.png")
    assert error(Image.open("out.webp"), Image.open("out.png")) == 0


@pytest.mark.parametrize("name", ["avif", "webp"])
def test_profile_and_orientation_survive(vkupscale, name):
    exif = Image.Exif()
    exif.update({0x112: 6, 0x10F: "Maker"})
    photo().save(f"in.{name}", icc_profile=PROFILE, exif=exif, quality=95)
    vkupscale(f"in.{name}", "--quality", 95, *DOUBLED)
    result = Image.open(f"in_x2.{name}")
    assert result.info["icc_profile"] == PROFILE and result.getexif()[0x10F] == "Maker"
    assert error(ImageOps.exif_transpose(result), doubled(photo().rotate(-90, expand=True))) < 3


def test_depth_survives(vkupscale):
    ramp = save_ramp("in.png")
    run("cjxl", "-d", 0, "in.png", "in.jxl")
    vkupscale("in.jxl", "-o", "out.png", *SAME_SIZE)
    assert (np.asarray(Image.open("out.png")).ravel() == ramp).all()

    vkupscale("in.png", "-o", "out.avif", "--quality", 100, *SAME_SIZE)
    vkupscale("out.avif", "-o", "back.png", *SAME_SIZE)
    # Eight bits would be off by up to 128.
    assert np.abs(deep_samples("out.avif", "gray10le") * 65535 / 1023 - ramp).max() < 100
    assert np.abs(np.asarray(Image.open("back.png"), int).ravel() - ramp).max() < 100


@pytest.mark.parametrize(("mode", "distance"), [("RGB", 1), ("RGBA", 1), ("RGBA", 0), ("L", 0), ("LA", 1)])
def test_jpeg_xl_is_read_as_its_own_decoder_reads_it(vkupscale, mode, distance):
    photo(mode).save("in.png")
    run("cjxl", "-d", distance, "in.png", "in.jxl")
    run("djxl", "in.jxl", "theirs.png")
    vkupscale("in.jxl", *SAME_SIZE)
    assert error(Image.open("in_x1.png"), Image.open("theirs.png")) <= 0.5 * distance


def test_a_jpeg_packed_as_jpeg_xl_comes_out_upright_with_its_tags(vkupscale):
    exif = Image.Exif()
    exif.update({0x112: 6, 0x10F: "Maker"})
    photo().save("in.jpg", exif=exif, quality=95)
    run("cjxl", "in.jpg", "in.jxl")
    vkupscale("in.jxl", "-o", "out.png", *SAME_SIZE)
    result = Image.open("out.png")
    assert error(ImageOps.exif_transpose(result), ImageOps.exif_transpose(Image.open("in.jpg"))) < 1
    assert result.getexif()[0x10F] == "Maker"


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("program", ["ffmpeg", "heif-convert"])
def test_heic_is_read_through_either_program(vkupscale, mode, program):
    photo(mode, (130, 70)).save("in.png", icc_profile=PROFILE)
    run("heif-enc", "-q", 90, "in.png", "-o", "in.heic")
    Path("bin").mkdir()
    assert "apt install" in vkupscale("in.heic", *SAME_SIZE, status=1, PATH="bin").stderr
    Path("bin", program).symlink_to(shutil.which(program))
    vkupscale("in.heic", *SAME_SIZE, PATH=os.path.abspath("bin"))
    assert error(Image.open("in_x1.png"), Image.open("in.png")) < 2
    assert Image.open("in_x1.png").info["icc_profile"] == PROFILE


@pytest.mark.parametrize(
    ("mode", "kind", "block"), [("RGB", "DXT1", 8), ("RGBA", "DXT5", 16), ("RGBA", None, 0)]
)
def test_a_texture_keeps_its_compression_and_gains_mipmaps(vkupscale, mode, kind, block):
    photo(mode, (32, 16)).save("in.dds", pixel_format=kind)
    vkupscale("in.dds", *DOUBLED)
    file, result = Path("in_x2.dds").read_bytes(), Image.open("in_x2.dds")
    assert file[84:88] == Path("in.dds").read_bytes()[84:88]
    assert error(result, doubled(Image.open("in.dds"))) <= (1.5 if kind else 0)

    sides = [(max(64 >> level, 1), max(32 >> level, 1)) for level in range(7)]
    lengths = [block * -(-w // 4) * -(-h // 4) or 4 * w * h for w, h in sides]
    assert struct.unpack_from("<I", file, 28) == (7,) and len(file) == 128 + sum(lengths)
    Path("second.dds").write_bytes(
        file[:12] + struct.pack("<II", 16, 32) + file[20:128] + file[128 + lengths[0] :]
    )
    assert error(Image.open("second.dds"), Image.open("in.dds")) < 4


def test_a_texture_of_two_channels_keeps_them_apart(vkupscale):
    across = photo("L", (32, 16))
    Image.merge("RGB", [across, across.point(lambda _: 128), across]).save("in.dds", pixel_format="BC5")
    vkupscale("in.dds", "-s", 2)
    assert Image.open("in_x2.dds").getextrema()[1] == (128, 128)


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_a_grey_texture_is_read_as_pillow_writes_it(vkupscale, mode):
    photo(mode).save("in.dds")
    vkupscale("in.dds", "-o", "out.png", *SAME_SIZE)
    assert Image.open("out.png").mode == mode and error(Image.open("out.png"), photo(mode)) == 0


def test_heic_goes_on_to_libheif_if_ffmpeg_is_too_old(vkupscale):
    photo(size=(130, 70)).save("in.png")
    run("heif-enc", "-q", 90, "in.png", "-o", "in.heic")
    Path("bin").mkdir()
    Path("bin/ffmpeg").write_text("#!/bin/sh\necho ffmpeg version 4.4.2 Copyright\n")
    Path("bin/ffmpeg").chmod(0o755)
    assert "4.4.2" in vkupscale("in.heic", *SAME_SIZE, status=1, PATH=os.path.abspath("bin")).stderr
    Path("bin/heif-convert").symlink_to(shutil.which("heif-convert"))
    vkupscale("in.heic", *SAME_SIZE, PATH=os.path.abspath("bin"))
    assert error(Image.open("in_x1.png"), Image.open("in.png")) < 2


def test_separate_channels_keep_the_colours_under_clear_pixels(vkupscale):
    photo("RGBA").save("packed.png")
    photo("RGBA").getchannel("G").save("green.png")
    vkupscale("packed.png", "-o", "out.dds", "--alpha", "separate", "-s", 3)
    vkupscale("packed.png", "green.png")
    expected = Image.open("green_x3.png")
    assert error(Image.open("out.dds").getchannel("G"), expected) == 0
    assert error(Image.open("packed_x3.png").getchannel("G"), expected) > 1


@pytest.mark.parametrize("name", ["jpg", "png", "tiff", "webp", "avif"])
def test_ratings_panoramas_and_captions_are_kept_with_their_sizes_corrected(vkupscale, name):
    photo().save("in.jpg")
    run(
        "exiftool", "-XMP:Rating=4", "-XMP:Title=Größe <1>", "-XMP-exif:ExifImageWidth=64",
        "-IPTC:Keywords=guitar", "-XMP-GPano:FullPanoWidthPixels=100", "-XMP-GPano:CroppedAreaTopPixels=7",
        "in.jpg",
    )  # fmt: skip
    said = vkupscale("in.jpg", "-o", f"out.{name}", *DOUBLED).stderr
    vkupscale(f"out.{name}", "-o", "again.jpg", *DOUBLED)
    for path, scale in ((f"out.{name}", 2), ("again.jpg", 4)):
        found = tags(path)
        assert (found["XMP:Rating"], found["XMP:Title"]) == (4, "Größe <1>")
        sizes = [
            found[f"XMP:{key}"] for key in ("ExifImageWidth", "FullPanoWidthPixels", "CroppedAreaTopPixels")
        ]
        assert sizes == [64 * scale, 100 * scale, 7 * scale]
        assert found.get("IPTC:Keywords") == "guitar" or name in ("webp", "avif") and "IPTC" in said
    vkupscale("in.jpg", "-o", f"bare.{name}", "--strip", *DOUBLED)
    assert not [key for key in tags(f"bare.{name}") if key.startswith(("XMP", "IPTC"))]


def test_png_text_is_kept_or_its_loss_is_told(vkupscale):
    info = PngImagePlugin.PngInfo()
    info.add_text("parameters", "a guitar\nSteps: 20")
    info.add_text("workflow", "{}" * 5000, zip=True)
    info.add_itxt("Title", "ギター")
    photo().save("in.png", pnginfo=info)
    vkupscale("in.png")
    assert Image.open("in_x3.png").text == Image.open("in.png").text
    assert "PNG text" in vkupscale("in.png", "-o", "out.jpg").stderr


@pytest.mark.parametrize("name", ["jpg", "png", "tiff", "bmp", "webp", "avif"])
def test_a_print_states_its_density(vkupscale, name):
    photo().save("in.jpg", dpi=(72, 72))
    vkupscale("in.jpg", "-o", f"out.{name}", "--print", "1x1in", "--dpi", 240, "-n", "bicubic")
    result = Image.open(f"out.{name}")
    assert (
        result.size == (240, 180) and round(result.info.get("dpi", [result.getexif().get(0x11A)])[0]) == 240
    )


def test_a_picture_that_overflows_lossy_webp_is_refused(vkupscale, here):
    noise = np.random.default_rng(1).integers(0, 256, (4400, 4400, 3), np.uint8)
    Image.fromarray(noise).save("in.bmp")
    done = vkupscale("in.bmp", "-o", "out.webp", "--quality", 50, "-n", "nearest", "-s", 1, status=1)
    assert "out.webp: lossy WebP has no room" in done.stderr and not os.path.exists("out.webp")
