"""Damaged and lying files in the formats that other programs had to make."""

import json
import os
import random
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest

from samples import SAME_SIZE, photo, run

pytestmark = pytest.mark.usefixtures("here")
NAMES = [
    "a.avif",
    "deep.avif",
    "a.jxl",
    "whole.jxl",
    "a.heic",
    "a.dds",
    "moving.png",
    "moving.webp",
    "tagged.jpg",
    "a.cbz",
]


def make(name):
    picture = photo("RGBA", (24, 16))
    picture.save("source.png")
    commands = {
        "deep.avif": ["avifenc", "-d", 10, "-y", 420, "source.png", name],
        "a.jxl": ["cjxl", "source.png", name],
        "whole.jxl": ["cjxl", "-d", 0, "--container=1", "source.png", name],
        "a.heic": ["heif-enc", "source.png", "-o", name],
    }
    if name in commands:
        run(*commands[name])
    elif name == "a.cbz":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("notes.txt", "notes")
            archive.writestr("1.tga", bytes([0, 0, 3, *[0] * 9, 2, 0, 2, 0, 8, 0, 1, 2, 3, 4]))
    elif name == "tagged.jpg":
        picture.convert("RGB").save(name)
        run(
            "exiftool",
            "-api",
            "compact=nopadding",
            "-XMP-GPano:FullPanoWidthPixels=99",
            "-IPTC:Keywords=a",
            name,
        )
    else:
        more = [picture.rotate(90)] if name.startswith("moving") else []
        picture.save(name, append_images=more, pixel_format="DXT5")
    return Path(name).read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_damage_gives_a_result_or_a_reason(vkupscale, name):
    whole, rng = make(name), random.Random(name)
    count = int(os.environ.get("VKUPSCALE_TEST_DAMAGE", 40 if name == "a.heic" else 300))
    Path("in").mkdir()
    for index in range(count):
        file = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            file[rng.randrange(4, len(file))] = rng.choice([0, 255, rng.randrange(256)])
        Path("in", f"{index}-{name}").write_bytes(file)
    Path("in", f"cut-{name}").write_bytes(whole[: len(whole) * 9 // 10])
    summary = json.loads(
        vkupscale("in", "-o", "out", *SAME_SIZE, "--max-pixels", 100_000, "--json", status=1).stdout
    )
    assert (
        summary["upscaled"] + summary["failed"] == count + 1 and len(os.listdir("out")) == summary["upscaled"]
    )
    assert summary["files"][-1]["status"] == "failed"


def claiming(name, side):
    file = bytearray(make(name))
    if name.endswith(("avif", "heic")):
        struct.pack_into(">II", file, file.index(b"ispe") + 8, side, side)
    elif name.endswith("dds"):
        struct.pack_into("<II", file, 12, side, side)
    elif name.endswith("webp"):
        file[24:30] = (side - 1).to_bytes(3, "little") * 2
    elif name.endswith("png"):
        struct.pack_into(">II", file, 16, side, side)
        struct.pack_into(">I", file, 29, zlib.crc32(file[12:29]))
    else:
        # The nine bits of a small size become 36: the longest form of a height, and a square shape.
        rest = int.from_bytes(file[2:], "little") >> 9
        file[2:] = (3 << 1 | (side - 1) << 3 | 1 << 33 | rest << 36).to_bytes(len(file) + 2, "little")
    return file


@pytest.mark.parametrize("side", [20_000, 1 << 23])
@pytest.mark.parametrize("name", ["a.avif", "a.heic", "a.jxl", "a.dds", "moving.png", "moving.webp"])
def test_a_false_size_is_refused_before_memory_is_taken_for_it(binary, name, side):
    Path(name).write_bytes(claiming(name, side))
    # A child's peak starts from its parent's, so a small program measures it.
    command = ["time", "-f", "%M", binary, name, "-o", "out.png", *map(str, SAME_SIZE)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and name in done.stderr and not Path("out.png").exists()
    assert int(done.stderr.split()[-1]) < 100_000, "KiB, where one byte a pixel would take 390,000"
