"""Pairs whose small picture was never shrunk: text set at that size, and edges with no antialiasing."""

import math
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from .drawings import LETTERS, ZOOM, any_font, colour, paper_and_ink, shapes
from .pairs import Bank

SIDE = 64  # of a small picture
PAIRS_A_SET = 6

Pair = tuple[Image.Image, Image.Image]


def small_text(scale: int, fonts: list[Path], rng: random.Random) -> Pair:
    (paper, ink), size = paper_and_ink(rng), round(rng.triangular(9, 22, 11))
    small, large = (Image.new("RGB", (SIDE * factor,) * 2, paper) for factor in (1, scale))
    font = any_font(fonts, size, rng)
    large_font = font.font_variant(size=size * scale)
    # Some programs space letters by whole pixels. Others move each to the pixel nearest its true place.
    spacing = rng.choice((1, scale))
    for y in range(rng.randrange(size), SIDE + size, size * 5 // 4):
        x = float(-rng.randrange(size))
        while x < SIDE:
            letter = rng.choice(LETTERS)
            ImageDraw.Draw(small).text((round(x), y), letter, ink, font, "ls")
            ImageDraw.Draw(large).text((round(x * scale), y * scale), letter, ink, large_font, "ls")
            x += max(round(large_font.getlength(letter) / scale * spacing) / spacing, 1)
    return small, large


def jagged(page: Image.Image) -> Pair:
    return page.resize((SIDE, SIDE), Image.Resampling.NEAREST), page.reduce(ZOOM)


def jagged_shapes(scale: int, rng: random.Random) -> Pair:
    return jagged(shapes(SIDE * scale * ZOOM, scale * ZOOM, rng))


def silhouettes(scale: int, rng: random.Random) -> Pair:
    """As the alpha of a cut-out is: all or nothing."""
    side = SIDE * scale * ZOOM
    page = Image.new("RGB", (side, side))
    for _ in range(rng.randint(4, 14)):
        x, y, radius = rng.randrange(side), rng.randrange(side), side // rng.randint(3, 16)
        corners, fill = rng.choice((3, 4, 5, 60, 60)), rng.choice(("black", "white", "white"))
        ImageDraw.Draw(page).regular_polygon((x, y, radius), corners, rng.randrange(360), fill)
    return jagged(page)


def blocks(scale: int, rng: random.Random) -> Pair:
    """As in sprites and screenshots, where edges lie between pixels."""
    palette = [*paper_and_ink(rng), *(colour(0, 255, rng) for _ in range(3))]
    small = Image.new("RGB", (SIDE, SIDE), palette[0])
    for _ in range(rng.randint(8, 40)):
        left, top, width, height = rng.randrange(SIDE), rng.randrange(SIDE), *rng.choices(range(24), k=2)
        fill, outline = rng.choices(palette, k=2)
        ImageDraw.Draw(small).rectangle((left, top, left + width, top + height), fill, outline)
    return small, small.resize((SIDE * scale,) * 2, Image.Resampling.NEAREST)


def one_set(scale: int, fonts: list[Path], seed: int) -> list[Pair]:
    rng = random.Random(seed)
    edges = [jagged_shapes(scale, rng), silhouettes(scale, rng), blocks(scale, rng)]
    return edges + [small_text(scale, fonts, rng) for _ in range(PAIRS_A_SET - len(edges))]


def rendered_pairs(scale: int, count: int, fonts: list[Path], mode: str, device: torch.device) -> Bank:
    """`mode` is Pillow's."""
    seeds = torch.randint(1 << 30, (math.ceil(count / PAIRS_A_SET),)).tolist()
    with ProcessPoolExecutor() as processes:
        made = [pair for pairs in processes.map(partial(one_set, scale, fonts), seeds) for pair in pairs]

    def stack(pictures: tuple[Image.Image, ...]) -> torch.Tensor:
        pixels = np.stack([np.atleast_3d(np.asarray(picture.convert(mode))) for picture in pictures])
        return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2).contiguous()

    return Bank(*map(stack, zip(*made, strict=True)))
