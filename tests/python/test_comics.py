"""Comic archives, made and read by Python's own zip module."""

import io
import os
import struct
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from samples import DOUBLED, doubled, error, photo

pytestmark = pytest.mark.usefixtures("here")


def page(kind):
    file = io.BytesIO()
    photo().save(file, kind)
    return file.getvalue()


def pack(name, entries):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b'{"ComicBookInfo/1.0": {}}'
        for entry, contents in entries.items():
            archive.writestr(zipfile.ZipInfo(entry, (2001, 2, 3, 4, 5, 6)), contents, zipfile.ZIP_DEFLATED)


def test_order_names_and_other_entries_are_kept(vkupscale):
    pages = {
        "z/10.png": page("png"),
        "z/2.jpg": page("jpeg"),
        "第1話.webp": page("webp"),
        "../../up.png": page("png"),
        "/root.gif": page("gif"),
    }
    others = {"z/": b"", "ComicInfo.xml": b"<ComicInfo/>", "__MACOSX/z/._2.jpg": b"attributes"}
    Path("a/b/in").mkdir(parents=True)
    pack("a/b/in/book.cbz", {"z/": b""} | pages | others)
    vkupscale("a/b/in", "-o", "a/b/out", *DOUBLED)
    assert sorted(path.name for path in Path().rglob("*.*")) == ["book.cbz"] * 2

    before, after = zipfile.ZipFile("a/b/in/book.cbz"), zipfile.ZipFile("a/b/out/book.cbz")
    assert (after.namelist(), after.comment, after.testzip()) == (before.namelist(), before.comment, None)
    assert {entry.date_time for entry in after.infolist()} == {(2001, 2, 3, 4, 5, 6)}
    assert all(after.read(name) == contents for name, contents in others.items())
    for name in pages:
        ours, theirs = Image.open(after.open(name)), Image.open(before.open(name))
        assert ours.format == theirs.format and error(ours, doubled(theirs)) < 2


def test_pages_of_another_format_get_names_of_their_own(vkupscale):
    pack("in.cbz", {"1.png": page("png"), "1.jpg": page("jpeg"), "2.png": page("png")})
    vkupscale("in.cbz", "-f", "jpg", *DOUBLED)
    result = zipfile.ZipFile("in_x2.cbz")
    assert result.namelist() == ["1.png.jpg", "1.jpg", "2.jpg"]
    assert {Image.open(result.open(name)).format for name in result.namelist()} == {"JPEG"}


def test_what_cannot_be_done_whole_is_refused_by_name(vkupscale):
    pack("torn.cbz", {"1.png": page("png"), "2.png": page("png")[:200]})
    pack("empty.cbz", {"notes.txt": b"none"})
    Path("rar.cbz").write_bytes(b"Rar!\x1a\x07\x00" + bytes(100))
    pack("bomb.cbz", {"1.png": bytes(1 << 20)})
    file = Path("bomb.cbz").read_bytes()
    length = file.rindex(b"PK\x01\x02") + 24
    for name, stated in (("bomb.cbz", 1 << 31), ("liar.cbz", 100)):
        Path(name).write_bytes(file[:length] + struct.pack("<I", stated) + file[length + 4 :])
    before = os.listdir()
    causes = {
        "torn": "2.png",
        "empty": "no pictures",
        "rar": "only CBZ",
        "bomb": "limit of 512 MiB",
        "liar": "damaged",
    }
    for name, cause in causes.items():
        said = vkupscale(f"{name}.cbz", *DOUBLED, status=1).stderr
        assert f"{name}.cbz" in said and cause in said
    assert os.listdir() == before
