"""Cuts a folder of pictures into training crops, and adds pictures of its own making."""

import math
import random
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps, ImageStat
from torch import Tensor

from .comics import panel
from .drawings import drawing, fonts_in

CROP = 192
MOST_CROPS_A_PICTURE = 24
HELD_OUT_EVERY = 32


@dataclass(frozen=True)
class Material:
    """The crops' side, and how many of each kind are made for one that was read."""

    side: int = CROP
    mosaics: float = 4
    collages: float = 0.5
    drawings: float = 0.5
    panels: float = 0


def read_crops(folder: Path, side: int, rng: random.Random) -> list[Image.Image]:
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
            for y in range(0, picture.height - side + 1, side)
            for x in range(0, picture.width - side + 1, side)
        ]
        for x, y in rng.sample(corners, min(len(corners), MOST_CROPS_A_PICTURE)):
            crops.append(picture.crop((x, y, x + side, y + side)))
    return crops


def detail(crop: Image.Image) -> float:
    """How much a crop loses by shrinking. Smooth ones have little to teach."""
    grey = crop.convert("L")
    blurred = grey.reduce(2).resize(grey.size, Image.Resampling.BICUBIC)
    return ImageStat.Stat(ImageChops.difference(grey, blurred)).rms[0]


def mosaic(crops: list[Image.Image], rng: random.Random) -> Image.Image:
    """Four crops seen from further away, and often askew: denser detail than any of them has alone."""
    side = crops[0].width
    sheet = Image.new("RGB", (2 * side, 2 * side))
    for index in range(4):
        sheet.paste(rng.choice(crops), (index % 2 * side, index // 2 * side))
    angle = rng.choice((0, rng.uniform(0, math.pi / 2)))
    room = int(2 * side / (math.cos(angle) + math.sin(angle)))
    # Turning blurs a little, and shrinking well afterwards hides that.
    seen = rng.randint(side * 5 // 4 if angle else side * 11 // 10, room)
    x, y = (side - room // 2 + rng.choice((0, max(room - seen - 1, 0))) for _ in range(2))
    sheet = sheet.rotate(math.degrees(angle), Image.Resampling.BICUBIC)
    return sheet.resize((side, side), Image.Resampling.LANCZOS, (x, y, x + seen, y + seen))


def collage(crops: list[Image.Image], rng: random.Random) -> Image.Image:
    """Scraps of crops lying on each other: curved edges between real textures, in endless supply."""
    sheet = rng.choice(crops).copy()
    softness, side = rng.uniform(0, 2), sheet.width
    for _ in range(rng.randint(10, 60)):
        width, height = (int(6 * 20 ** rng.random()) for _ in range(2))
        mask = Image.new("L", (3 * width + 12, 3 * height + 12))
        ImageDraw.Draw(mask).ellipse((6, 6, 3 * width + 6, 3 * height + 6), 255)
        mask = mask.rotate(rng.uniform(0, 180), expand=True).filter(ImageFilter.GaussianBlur(softness))
        mask = mask.reduce(3)
        left, top = (rng.randint(0, side - length) for length in mask.size)
        scrap = rng.choice(crops).crop((left, top, left + mask.width, top + mask.height))
        sheet.paste(scrap, (rng.randint(-20, side - 20), rng.randint(-20, side - 20)), mask)
    return sheet


def load(folder: Path, material: Material, seed: int) -> tuple[Tensor, Tensor]:
    """Returns the training crops and the held-out ones, as bytes shaped [crop, 3, y, x]."""
    rng, side, fonts = random.Random(seed), material.side, fonts_in(folder)
    crops = read_crops(folder, side, rng)
    if len(crops) < 2:
        sys.exit(f"{folder}: need pictures that hold at least two {side}x{side} crops in all")
    held_out = crops[::HELD_OUT_EVERY]
    del crops[::HELD_OUT_EVERY]
    count = len(crops)
    crops += rng.choices(crops, [min(detail(crop), 8) + 0.1 for crop in crops], k=count * 2)

    def made(pool: Executor, make: Callable[[random.Random], Image.Image], share: float) -> list[Image.Image]:
        rngs = [random.Random(rng.random()) for _ in range(math.ceil(count * share))]
        return list(pool.map(make, rngs, chunksize=8))

    # Drawing holds Python's lock, while the crops are too many to send to other processes.
    with ProcessPoolExecutor() as processes:
        drawn = made(processes, partial(drawing, side, fonts), material.drawings)
        drawn += made(processes, partial(panel, side, fonts), material.panels)
    with ThreadPoolExecutor() as threads:
        pasted = made(threads, partial(mosaic, crops), material.mosaics)
        pasted += made(threads, partial(collage, crops), material.collages)

    def stack(pictures: list[Image.Image]) -> Tensor:
        pixels = np.stack([np.asarray(picture) for picture in pictures])
        return torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()

    return stack(crops + pasted + drawn), stack(held_out)
