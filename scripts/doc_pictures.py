"""Remakes the comparison pictures in docs/images.

Example: python scripts/doc_pictures.py target/release/vkupscale realesr-general-x4v3 realesr-animevideov3
The last two are the peers of `photo` and `art`, by name or by file. Needs pillow.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.JpegImagePlugin import JpegImageFile

ROOT = Path(__file__).parents[1]
BICUBIC = Image.Resampling.BICUBIC
GAP, CAPTION = 6, 28


def upscaled(picture: Image.Image, model: str, scale: int) -> Image.Image:
    if model == "bicubic":
        return picture.resize((picture.width * scale, picture.height * scale), BICUBIC)
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large.png")
        if isinstance(picture, JpegImageFile):
            picture.save(small, "JPEG", quality="keep")
        else:
            picture.save(small, "PNG")
        subprocess.run([sys.argv[1], small, "-o", large, "-n", model, "-s", str(scale), "-q"], check=True)
        return Image.open(large).copy()


def save_sheet(name: str, pictures: list[Image.Image], models: list[str], scale: int) -> None:
    """A row for each picture and a column for each model."""
    width, height = (side * scale + GAP for side in pictures[0].size)
    sheet = Image.new("RGB", (width * len(models) - GAP, CAPTION + height * len(pictures) - GAP), "white")
    for column, model in enumerate(models):
        ImageDraw.Draw(sheet).text(
            (column * width + 2, 4), Path(model).stem, "black", ImageFont.load_default(17)
        )
        for row, picture in enumerate(pictures):
            sheet.paste(upscaled(picture, model, scale), (column * width, CAPTION + row * height))
    sheet.save(ROOT / "docs" / "images" / name, optimize=True)


def text(side: int) -> Image.Image:
    page = Image.new("RGB", (side, side), "white")
    lines = "Quick zephyrs\nblow, vexing\ndaft Jim. 0123\nfn main() { }\n$45.67 & 89%"
    ImageDraw.Draw(page).multiline_text(
        (8, 10), lines, (20, 24, 40), ImageFont.load_default(side // 7), spacing=10
    )
    return page


def line_art(side: int) -> Image.Image:
    """Drawn large and shrunk, so that its edges are antialiased."""
    page = Image.new("RGB", (900, 900), (250, 244, 228))
    pen = ImageDraw.Draw(page)
    pen.regular_polygon((560, 560, 290), 5, 12, (120, 180, 230), "black", 12)
    pen.ellipse((60, 70, 520, 480), (240, 170, 60), "black", 12)
    for fan in range(5):
        pen.line((30, 880, 140 + 170 * fan, 240 + 130 * fan), "black", 9)
    return page.resize((side, side), BICUBIC)


def screentone(side: int) -> Image.Image:
    page = Image.new("RGB", (900, 900), "white")
    pen = ImageDraw.Draw(page)
    for row in range(24):
        for column in range(12):
            pen.circle((80 * column + row % 2 * 40, 40 * row), 10 + 0.7 * row, "black")
    pen.ellipse((200, 250, 700, 620), "white", "black", 14)
    pen.text((450, 435), "Hush!", "black", ImageFont.load_default(140), "mm")
    return page.resize((side, side), BICUBIC)


def as_jpeg(picture: Image.Image, quality: int) -> Image.Image:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)


def main() -> None:
    circuit, guitar = (Image.open(ROOT / "assets" / name) for name in ("circuit.png", "guitar.png"))
    save_sheet(
        "before-after.png", [as_jpeg(circuit.resize((128, 128), BICUBIC), 75)], ["bicubic", "natural"], 3
    )
    small = [picture.resize((112, 112), BICUBIC) for picture in (guitar, text(224), line_art(224), circuit)]
    small[-1] = as_jpeg(small[-1], 25)
    save_sheet("models.png", small, ["bicubic", "natural", "fast", "quality", "restore"], 2)
    photo_peer, art_peer = sys.argv[2:]
    photographs = [as_jpeg(picture.resize((72, 72), BICUBIC), 70) for picture in (guitar, circuit)]
    save_sheet("photo.png", photographs, ["bicubic", "natural", "photo", photo_peer], 4)
    save_sheet(
        "art.png",
        [as_jpeg(draw(72), 70) for draw in (line_art, screentone)],
        ["bicubic", "natural", "art", art_peer],
        4,
    )


if __name__ == "__main__":
    main()
