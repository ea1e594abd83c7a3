"""Panels as comics and anime have them: cel shading, tapered ink lines, screentone and lettering."""

import colorsys
import math
import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw

from .drawings import LETTERS, ZOOM, Colour, any_font, colour

# Points as complex numbers, which makes turning them a product.
Curve = NDArray[np.complex128]

ALONG = np.linspace(0, 1, 64)
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def outline_of(curve: Curve) -> list[float]:
    return list(np.stack([curve.real, curve.imag], 1).flat)


class Panel:
    def __init__(self, side: int, rng: random.Random) -> None:
        self.side, self.rng = side, rng
        self.is_toned = rng.random() < 0.35  # black and white, with dots for greys
        self.ink = BLACK if self.is_toned else colour(0, 70, rng)
        self.nib = ZOOM * 1.5 * 4 ** rng.random()
        self.page = Image.new("RGB", (side, side), WHITE)
        self.pen = ImageDraw.Draw(self.page)

    def anywhere(self) -> complex:
        return complex(self.rng.random(), self.rng.random()) * self.side

    def any_step(self, length: float) -> complex:
        return complex(length * np.exp(2j * math.pi * self.rng.random()))

    def blob(self, centre: complex, radius: float) -> Curve:
        turn = np.exp(2j * math.pi * np.linspace(0, 1, 160))
        waves = sum(self.any_step(self.rng.random() * 0.7 / order**2) * turn**order for order in range(2, 7))
        squashed = turn.real + 1j * self.rng.uniform(0.4, 1) * turn.imag
        return np.asarray(centre + self.any_step(radius) * squashed * (1 + np.real(waves)))

    def arc(self, start: complex, chord: complex, bends: tuple[float, float]) -> Curve:
        aside = ALONG * (1 - ALONG) * (bends[0] + bends[1] * (2 * ALONG - 1))
        return np.asarray(start + chord * (ALONG + 1j * aside))

    def tapered(self, curve: Curve, width: float) -> Curve:
        """The edge of a stroke that swells and comes to a point."""
        along = np.linspace(0, 1, len(curve)) ** self.rng.uniform(0.5, 2)
        heading = np.exp(1j * np.angle(np.gradient(curve)))
        aside = 0.5j * heading * width * (4 * along * (1 - along)) ** self.rng.uniform(0.2, 1)
        return np.concatenate([curve + aside, (curve - aside)[::-1]])

    def stroke(self, curve: Curve) -> None:
        self.pen.polygon(outline_of(self.tapered(curve, self.nib * self.rng.uniform(0.5, 1.3))), self.ink)

    def mask(self, curve: Curve) -> Image.Image:
        mask = Image.new("1", self.page.size)
        ImageDraw.Draw(mask).polygon(outline_of(curve), 255)
        return mask

    def screentone(self) -> Image.Image:
        """Dots or lines, of one weight or fading."""
        pitch, angle = ZOOM * 8 * 3 ** self.rng.random(), self.rng.choice((math.pi / 4, self.rng.random()))
        x = np.arange(self.side, dtype=np.float32)
        y, cos, sin = x[:, None], math.cos(angle) * math.tau / pitch, math.sin(angle) * math.tau / pitch
        across = np.cos(x * cos + y * sin)
        screen = across if self.rng.random() < 0.15 else (across + np.cos(y * cos - x * sin)) / 2
        fade = self.rng.choice((0, self.rng.uniform(-1, 1))) * (y / self.side - 0.5)
        return Image.fromarray(screen < self.rng.uniform(-0.3, 0.7) + fade)

    def paint(self, mask: Image.Image) -> None:
        """A flat colour, with a hard shadow and perhaps a highlight."""
        hue, saturation, value = self.rng.random(), self.rng.random() ** 2, self.rng.uniform(0.4, 1)

        def shade(light: float) -> Colour:
            rgb = colorsys.hsv_to_rgb(hue, min(saturation / light, 1), min(value * light, 1))
            red, green, blue = (round(255 * part) for part in rgb)
            return red, green, blue

        self.page.paste(WHITE if self.is_toned else shade(1), mask)
        shadow = ImageChops.logical_and(mask, self.mask(self.blob(self.anywhere(), self.side * 0.7)))
        if self.is_toned:
            self.page.paste(self.screentone() if self.rng.random() < 0.8 else BLACK, shadow)
            return
        self.page.paste(shade(self.rng.uniform(0.6, 0.9)), shadow)
        light = self.mask(self.blob(self.anywhere(), self.side * self.rng.uniform(0.03, 0.3)))
        self.page.paste(shade(self.rng.uniform(1.1, 1.6)), ImageChops.logical_and(mask, light))

    def cel(self, edge: Curve) -> None:
        self.paint(self.mask(edge))
        if self.rng.random() < 0.85:
            for part in np.array_split(np.arange(len(edge)), self.rng.randint(2, 4)):
                self.stroke(edge[max(part[0] - 4, 0) : part[-1] + 4])

    def strands(self) -> None:
        """Hair or hatching: arcs that run nearly together."""
        start, chord = self.anywhere(), self.any_step(self.side * self.rng.uniform(0.1, 0.8))
        gap, bend = 1j * chord / abs(chord) * ZOOM * self.rng.uniform(7, 22), self.rng.uniform(-1, 1)
        is_hair = self.rng.random() < 0.4
        for index in range(self.rng.randint(1, 4 if is_hair else 10)):
            own_chord = chord * self.rng.uniform(0.7, 1.1) + self.any_step(abs(gap) / 2)
            curve = self.arc(start + index * gap, own_chord, (bend, self.rng.uniform(-0.5, 0.5)))
            if is_hair:
                self.cel(self.tapered(curve, 2 * abs(gap)))
            else:
                self.stroke(curve)

    def lettering(self, fonts: list[Path]) -> None:
        """In a balloon, or outlined as subtitles are."""
        centre, size = self.anywhere(), self.rng.randint(24, 64) * ZOOM
        lines = "\n".join("".join(self.rng.choices(LETTERS, k=8)) for _ in range(self.rng.randint(1, 3)))
        words = lines.upper() if self.rng.random() < 0.5 else lines
        place, font = (centre.real, centre.imag), any_font(fonts, size, self.rng)
        if self.rng.random() < 0.3:
            self.pen.text(place, words, WHITE, font, "mm", stroke_width=size // 12, stroke_fill=self.ink)
            return
        left, top, right, bottom = self.pen.textbbox(place, words, font, "mm")
        balloon = (left - size, top - size, right + size, bottom + size)
        self.pen.ellipse(balloon, WHITE, self.ink, round(self.nib))
        self.pen.text(place, words, self.ink, font, "mm", stroke_width=self.rng.choice((0, size // 40)))


def panel(side: int, fonts: list[Path], rng: random.Random) -> Image.Image:
    sheet = Panel(side * ZOOM, rng)
    sheet.paint(Image.new("1", sheet.page.size, 255))
    for _ in range(rng.randint(3, 7)):
        sheet.cel(sheet.blob(sheet.anywhere(), sheet.side * rng.uniform(0.06, 0.45)))
        if rng.random() < 0.6:
            sheet.strands()
    if rng.random() < 0.3:
        sheet.lettering(fonts)
    return sheet.page.resize((side, side), Image.Resampling.BICUBIC)
