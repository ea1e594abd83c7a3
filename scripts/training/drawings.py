"""Pages of text and of plain shapes."""

import random
import string
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# Everything is drawn this much too large and shrunk, so that its edges are antialiased.
ZOOM = 3
LETTERS = string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + ".,:!?'()" + " " * 16
FIGURES = string.digits * 3 + ".,:-/%" + " " * 6

Colour = tuple[int, int, int]


def fonts_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf"))


def any_font(files: list[Path], size: int, rng: random.Random) -> ImageFont.FreeTypeFont:
    file = rng.choice([None, *files])
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont), "Pillow was built without FreeType"
    return font


def colour(low: int, high: int, rng: random.Random) -> Colour:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)


def paper_and_ink(rng: random.Random) -> tuple[Colour, Colour]:
    light, dark = rng.choice([((255, 255, 255), (0, 0, 0)), (colour(160, 255, rng), colour(0, 110, rng))])
    return (dark, light) if rng.random() < 0.3 else (light, dark)


def drawing(side: int, fonts: list[Path], rng: random.Random) -> Image.Image:
    page = text(side * ZOOM, fonts, rng) if rng.random() < 0.5 else shapes(side * ZOOM, ZOOM, rng)
    return page.resize((side, side), Image.Resampling.BICUBIC)


def text(side: int, fonts: list[Path], rng: random.Random) -> Image.Image:
    paper, ink = paper_and_ink(rng)
    page, size = Image.new("RGB", (side, side), paper), rng.randint(14, 56) * ZOOM
    font, weight = any_font(fonts, size, rng), rng.choice((0, 0, 1, size // 30))
    for y in range(-rng.randrange(size), side, size * 5 // 4):
        line = "".join(rng.choices(rng.choice((LETTERS, LETTERS, FIGURES)), k=3 * side // size))
        ImageDraw.Draw(page).text((-rng.randrange(size), y), line, ink, font, stroke_width=weight)
    return page


def shapes(side: int, thinnest: int, rng: random.Random) -> Image.Image:
    """With hard edges."""

    def box() -> list[int]:
        (left, right), (top, bottom) = (sorted(rng.sample(range(-side // 6, side * 7 // 6), 2)) for _ in "xy")
        return [left, top, right, bottom]

    paper, ink = paper_and_ink(rng)
    page = Image.new("RGB", (side, side), paper)
    pen = ImageDraw.Draw(page)
    for _ in range(rng.randint(6, 20)):
        width, fill = rng.randint(thinnest, 5 * thinnest), rng.choice((None, None, colour(0, 255, rng)))
        shape = rng.randrange(4)
        if shape == 0:
            pen.ellipse(box(), fill, ink, width)
        elif shape == 1:
            pen.rectangle(box(), fill, ink, width)
        else:
            pen.line([rng.randrange(side) for _ in range(6)], ink, width, "curve")
    return page
