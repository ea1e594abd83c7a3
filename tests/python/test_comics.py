"""Comic archives, made and read by Python's own zip module."""

import io
import os
import struct
import zipfile
import zlib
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


def described(entry):
    fields = ("orig_filename", "create_system", "external_attr", "compress_type", "comment", "extra")
    return [entry.flag_bits & 0x800, *(getattr(entry, field) for field in fields)]


def unicode_path(stored, name):
    data = struct.pack("<BI", 1, zlib.crc32(stored.encode())) + name.encode()
    return struct.pack("<HH", 0x7075, len(data)) + data


def test_entries_keep_all_that_readers_decode_their_names_by(vkupscale):
    with zipfile.ZipFile("in.cbz", "w") as archive:
        for index, name in enumerate(
            ["Astérix/", "第1話\\1.png", "./Café//2.png", "unflagged-??.png", "X.png", "a.txt"]
        ):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.comment, entry.external_attr = 3 * (index % 2), b"note", 0o100600 << 16
            entry.extra = unicode_path(name, "頁.png") if name == "X.png" else b""
            contents = page("png") if name.endswith("png") else b"words " * 999 * (name == "a.txt")
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED * (index % 2))
    Path("in.cbz").write_bytes(Path("in.cbz").read_bytes().replace(b"flagged-??", "flagged-é".encode()))
    vkupscale("in.cbz", *DOUBLED)
    before, after = zipfile.ZipFile("in.cbz"), zipfile.ZipFile("in_x2.cbz")
    assert list(map(described, after.infolist())) == list(map(described, before.infolist()))
    assert after.testzip() is None and after.getinfo("a.txt").compress_size < 99
    vkupscale("in.cbz", "-o", "jpeg.cbz", "-f", "jpg", *DOUBLED)
    assert zipfile.ZipFile("jpeg.cbz").infolist()[4].extra == unicode_path("X.jpg", "頁.jpg")


def test_pages_are_known_by_their_content_and_one_that_is_not_read_is_told(vkupscale):
    pack(
        "in.cbz",
        {"001": page("jpeg"), "002.jpg ": page("png"), "003": page("jpeg2000"), "004.ppm": page("ppm")},
    )
    said = vkupscale("in.cbz", *DOUBLED).stderr
    result = zipfile.ZipFile("in_x2.cbz")
    assert {name: Image.open(result.open(name)).width for name in result.namelist()} == {
        "001": 128,
        "002.jpg ": 128,
        "003": 64,
        "004.ppm": 64,
    }
    assert "003 is in a format" in said and "004.ppm is in a format" in said


def test_a_page_too_tall_for_its_format_takes_another(vkupscale):
    pages = {}
    for name, lossless in (("1.webp", False), ("2.webp", True)):
        photo(size=(8, 48)).resize((8, 9000)).save(file := io.BytesIO(), "webp", lossless=lossless)
        pages[name] = file.getvalue()
    pack("in.cbz", pages | {"3.webp": page("webp")})
    assert "cannot hold" in vkupscale("in.cbz", *DOUBLED).stderr
    result = zipfile.ZipFile("in_x2.cbz")
    assert {name: Image.open(result.open(name)).height for name in result.namelist()} == {
        "1.jpg": 18000,
        "2.png": 18000,
        "3.webp": 96,
    }


def test_a_broken_comic_in_a_folder_fails(vkupscale):
    Path("in").mkdir()
    for name, contents in {"empty.cbz": b"", "words.cbz": b"no zip", "good.png": page("png")}.items():
        Path("in", name).write_bytes(contents)
    assert "1 upscaled, 2 failed" in vkupscale("in", *DOUBLED, status=1).stderr


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_pages_of_one_name_get_short_names_of_their_own(vkupscale):
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "png")
    with zipfile.ZipFile("in.cbz", "w") as archive:
        for _ in range(3000):
            archive.writestr("a.png", file.getvalue())
    vkupscale("in.cbz", "-f", "bmp", *DOUBLED)
    names = zipfile.ZipFile("in_x2.cbz").namelist()
    assert len(set(names)) == 3000 and max(map(len, names)) == len("a.png.2999.bmp")


def test_a_folder_of_pages_becomes_a_comic(vkupscale):
    files = {
        "1.png": page("png"),
        "ComicInfo.xml": b"<ComicInfo/>",
        "Thumbs.db": b"x",
        "第2話/1.jpg": page("jpeg"),
    }
    for name, contents in files.items():
        Path("pages", name).parent.mkdir(parents=True, exist_ok=True)
        Path("pages", name).write_bytes(contents)
    vkupscale("pages", "-r", "-o", "book.cbz", *DOUBLED)
    book = zipfile.ZipFile("book.cbz")
    assert book.namelist() == ["1.png", "ComicInfo.xml", "第2話/1.jpg"] and book.testzip() is None
    assert error(Image.open(book.open("1.png")), doubled(photo())) == 0
    vkupscale("pages/第2話/1.jpg", "pages/1.png", "-o", "book.cbz", *DOUBLED)
    assert zipfile.ZipFile("book.cbz").namelist() == ["1.jpg", "1.png"]
