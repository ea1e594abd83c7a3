"""Cuts a folder of pictures into training crops, and draws text and line art to go with them."""

import math
import random
import string
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps, ImageStat
from torch import Tensor

CROP = 192
MOST_CROPS_A_PICTURE = 24
HELD_OUT_EVERY = 32


def read_crops(folder: Path, rng: random.Random) -> list[Image.Image]:
    crops: list[Image.Image] = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in Image.registered_extensions():
            continue
        try:
            with Image.open(path) as file:
                picture = ImageOps.exif_transpose(file)
                if picture.mode.startswith("I;16"):  # Pillow would clip these, not scale them
                    picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
                picture = picture.convert("RGB")
        except OSError as error:
            print(f"passing over {path}: {error}", file=sys.stderr)
            continue
        corners = [
            (x, y)
            for y in range(0, picture.height - CROP + 1, CROP)
            for x in range(0, picture.width - CROP + 1, CROP)
        ]
        for x, y in rng.sample(corners, min(len(corners), MOST_CROPS_A_PICTURE)):
            crops.append(picture.crop((x, y, x + CROP, y + CROP)))
    return crops


def detail(crop: Image.Image) -> float:
    """How much a crop loses by shrinking. Smooth ones have little to teach."""
    grey = crop.convert("L")
    blurred = grey.reduce(2).resize(grey.size, Image.Resampling.BICUBIC)
    return ImageStat.Stat(ImageChops.difference(grey, blurred)).rms[0]


def mosaic(crops: list[Image.Image], rng: random.Random) -> Image.Image:
    """Four crops seen from further away, and often askew: denser detail than any of them has alone."""
    sheet = Image.new("RGB", (2 * CROP, 2 * CROP))
    for index in range(4):
        sheet.paste(rng.choice(crops), (index % 2 * CROP, index // 2 * CROP))
    angle = rng.choice((0, rng.uniform(0, math.pi / 2)))
    room = int(2 * CROP / (math.cos(angle) + math.sin(angle)))
    # Turning blurs a little, and shrinking well afterwards hides that.
    side = rng.randint(CROP * 5 // 4 if angle else CROP * 11 // 10, room)
    x, y = (CROP - room // 2 + rng.choice((0, max(room - side - 1, 0))) for _ in range(2))
    sheet = sheet.rotate(math.degrees(angle), Image.Resampling.BICUBIC)
    return sheet.resize((CROP, CROP), Image.Resampling.LANCZOS, (x, y, x + side, y + side))


def collage(crops: list[Image.Image], rng: random.Random) -> Image.Image:
    """Scraps of crops lying on each other: curved edges between real textures, in endless supply."""
    sheet = rng.choice(crops).copy()
    softness = rng.uniform(0, 2)
    for _ in range(rng.randint(10, 60)):
        width, height = (int(6 * 20 ** rng.random()) for _ in range(2))
        mask = Image.new("L", (3 * width + 12, 3 * height + 12))
        ImageDraw.Draw(mask).ellipse((6, 6, 3 * width + 6, 3 * height + 6), 255)
        mask = mask.rotate(rng.uniform(0, 180), expand=True).filter(ImageFilter.GaussianBlur(softness))
        mask = mask.reduce(3)
        left, top = (rng.randint(0, CROP - side) for side in mask.size)
        scrap = rng.choice(crops).crop((left, top, left + mask.width, top + mask.height))
        sheet.paste(scrap, (rng.randint(-20, CROP - 20), rng.randint(-20, CROP - 20)), mask)
    return sheet


def drawing(rng: random.Random) -> Image.Image:
    """A page of text or of strokes, drawn large and shrunk so that its edges are antialiased."""
    zoom = 3
    side = CROP * zoom

    def colour(low: int, high: int) -> tuple[int, int, int]:
        return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)

    def box() -> list[int]:
        (left, right), (top, bottom) = (sorted(rng.sample(range(-99, side + 99), 2)) for _ in "xy")
        return [left, top, right, bottom]

    paper, ink = rng.choice([((255,) * 3, (0,) * 3), (colour(160, 255), colour(0, 110))])
    if rng.random() < 0.3:
        paper, ink = ink, paper
    page = Image.new("RGB", (side, side), paper)
    pen = ImageDraw.Draw(page)
    if rng.random() < 0.5:
        size = rng.randint(14, 56) * zoom
        font, weight = ImageFont.load_default(size), rng.choice((0, 0, 1, size // 30))
        letters = string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " " * 16
        for y in range(-rng.randrange(size), side, size * 5 // 4):
            line = "".join(rng.choices(letters, k=3 * side // size))
            pen.text((-rng.randrange(size), y), line, ink, font, stroke_width=weight)
    else:
        for _ in range(rng.randint(6, 20)):
            width, fill = rng.randint(zoom, 5 * zoom), rng.choice((None, None, colour(0, 255)))
            shape = rng.randrange(4)
            if shape == 0:
                pen.ellipse(box(), fill, ink, width)
            elif shape == 1:
                pen.rectangle(box(), fill, ink, width)
            else:
                pen.line([rng.randrange(side) for _ in range(6)], ink, width, "curve")
    return page.resize((CROP, CROP), Image.Resampling.BICUBIC)


def load(folder: Path, seed: int) -> tuple[Tensor, Tensor]:
    """Returns the training crops and the held-out ones, as bytes shaped [crop, 3, y, x]."""
    rng = random.Random(seed)
    crops = read_crops(folder, rng)
    if len(crops) < 2:
        sys.exit(f"{folder}: need pictures that hold at least two {CROP}x{CROP} crops in all")
    held_out = crops[::HELD_OUT_EVERY]
    del crops[::HELD_OUT_EVERY]
    count = len(crops)
    crops += rng.choices(crops, [min(detail(crop), 8) + 0.1 for crop in crops], k=count * 2)
    makers = [mosaic] * (count * 4) + [collage] * (count // 2)
    with ThreadPoolExecutor() as pool:
        made = pool.map(
            lambda make, own: make(crops, own), makers, [random.Random(rng.random()) for _ in makers]
        )
        drawings = [drawing(rng) for _ in range(count // 2 + 1)]
        crops = [*crops, *made, *drawings]

    def stack(pictures: list[Image.Image]) -> Tensor:
        pixels = np.stack([np.asarray(picture) for picture in pictures])
        return torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()

    return stack(crops), stack(held_out)
