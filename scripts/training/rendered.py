"""Pairs whose small picture was never shrunk: text set at that size, and edges with no antialiasing."""

import random
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from .drawings import LETTERS, ZOOM, any_font, colour, paper_and_ink, shapes
from .pairs import Bank

SIDE = 64  # of a small picture

Pair = tuple[Image.Image, Image.Image]


def small_text(scale: int, fonts: list[Path], rng: random.Random) -> Pair:
    (paper, ink), size = paper_and_ink(rng), rng.randint(9, 22)
    small, large = (Image.new("RGB", (SIDE * factor,) * 2, paper) for factor in (1, scale))
    font = any_font(fonts, size, rng)
    large_font = font.font_variant(size=size * scale)
    # Letter by letter, since hinting would set the two sizes ever further apart along a line.
    for y in range(rng.randrange(size), SIDE + size, size * 5 // 4):
        x = -rng.randrange(size)
        while x < SIDE:
            letter = rng.choice(LETTERS)
            ImageDraw.Draw(small).text((x, y), letter, ink, font, "ls")
            ImageDraw.Draw(large).text((x * scale, y * scale), letter, ink, large_font, "ls")
            x += max(round(font.getlength(letter)), 1)
    return small, large


def jagged_shapes(scale: int, rng: random.Random) -> Pair:
    page = shapes(SIDE * scale * ZOOM, scale * ZOOM, rng)
    return page.resize((SIDE, SIDE), Image.Resampling.NEAREST), page.reduce(ZOOM)


def blocks(scale: int, rng: random.Random) -> Pair:
    """As in sprites and screenshots, where edges lie between pixels."""
    palette = [*paper_and_ink(rng), *(colour(0, 255, rng) for _ in range(3))]
    small = Image.new("RGB", (SIDE, SIDE), palette[0])
    for _ in range(rng.randint(8, 40)):
        left, top, width, height = rng.randrange(SIDE), rng.randrange(SIDE), *rng.choices(range(24), k=2)
        fill, outline = rng.choices(palette, k=2)
        ImageDraw.Draw(small).rectangle((left, top, left + width, top + height), fill, outline)
    return small, small.resize((SIDE * scale,) * 2, Image.Resampling.NEAREST)


def rendered_pairs(scale: int, count: int, fonts: list[Path], device: torch.device) -> Bank:
    rng = random.Random(int(torch.randint(1 << 30, ())))
    made: list[Pair] = []
    while len(made) < count:
        made += [small_text(scale, fonts, rng) for _ in range(3)]
        made += [jagged_shapes(scale, rng), jagged_shapes(scale, rng), blocks(scale, rng)]
    lumas = (np.stack([picture.convert("L") for picture in size]) for size in zip(*made, strict=True))
    return Bank(*(torch.from_numpy(luma)[:, None].to(device) for luma in lumas))
