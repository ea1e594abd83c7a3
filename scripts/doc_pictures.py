"""Remakes the comparison pictures in docs/images.

Example: python scripts/doc_pictures.py target/release/vkupscale
Needs pillow.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).parents[1]
BICUBIC = Image.Resampling.BICUBIC
GAP, CAPTION = 6, 28


def upscaled(picture: Image.Image, model: str, scale: int) -> Image.Image:
    if model == "bicubic":
        return picture.resize((picture.width * scale, picture.height * scale), BICUBIC)
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.png"), Path(folder, "large.png")
        picture.save(small)
        subprocess.run([sys.argv[1], small, "-o", large, "-n", model, "-s", str(scale), "-q"], check=True)
        return Image.open(large).copy()


def save_sheet(name: str, pictures: list[Image.Image], models: list[str], scale: int) -> None:
    """A row for each picture and a column for each model."""
    width, height = (side * scale + GAP for side in pictures[0].size)
    sheet = Image.new("RGB", (width * len(models) - GAP, CAPTION + height * len(pictures) - GAP), "white")
    for column, model in enumerate(models):
        ImageDraw.Draw(sheet).text((column * width + 2, 4), model, "black", ImageFont.load_default(17))
        for row, picture in enumerate(pictures):
            sheet.paste(upscaled(picture, model, scale), (column * width, CAPTION + row * height))
    sheet.save(ROOT / "docs" / "images" / name, optimize=True)


def main() -> None:
    circuit = Image.open(ROOT / "assets" / "circuit.png")
    save_sheet("before-after.png", [circuit.resize((128, 128), BICUBIC)], ["bicubic", "fast"], 3)


if __name__ == "__main__":
    main()
