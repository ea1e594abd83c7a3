"""How each bundled model is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .networks import Deep, FourLayer

POLISH_RATE = 4e-4
EXTENSION = 10  # input pixels


@dataclass(frozen=True)
class Recipe:
    network: Callable[[int], FourLayer | Deep]
    scale: int
    steps: int
    batch: int
    side: int  # of an input square
    rate: float
    is_damaged: bool = False
    # How many pairs to make with video encoders, and to learn from in place of fresh ones.
    coded_pairs: int = 0
    # A bundled four-layer model whose weights are the starting point.
    begins_as: str | None = None
    # Steps of a second, gentler round, in which crops are extended as vkupscale extends a picture.
    polish_steps: int = 0
    extension: int = 0
    # A model whose layers, all but the last, are the starting point.
    parent: str | None = None

    def polishing(self) -> "Recipe":
        return replace(
            self, steps=self.polish_steps, rate=POLISH_RATE, polish_steps=0, extension=EXTENSION, parent=None
        )


# The most layers that stay within 650,000 multiply-adds a pixel at every scale.
QUALITY = partial(Deep, channels=1, hidden_layers=17)
RESTORE = partial(Deep, channels=3, hidden_layers=16)
VIDEO = partial(Recipe, FourLayer, batch=8, side=48, rate=8e-4, coded_pairs=8_000)

RECIPES = {
    "fast-x2": Recipe(FourLayer, 2, steps=90_000, batch=36, side=72, rate=3e-3),
    "fast-x3": Recipe(FourLayer, 3, steps=60_000, batch=48, side=60, rate=3e-3),
    "fast-x4": Recipe(FourLayer, 4, steps=60_000, batch=72, side=46, rate=3e-3),
    "video-x2": VIDEO(2, steps=10_000, begins_as="fast-x2"),
    "video-x3": VIDEO(3, steps=8_000, begins_as="fast-x3"),
    "video-x4": VIDEO(4, steps=8_000, begins_as="fast-x4"),
    "quality-x3": Recipe(QUALITY, 3, steps=60_000, batch=40, side=46, rate=1.5e-3, polish_steps=22_000),
    "quality-x2": Recipe(
        QUALITY, 2, steps=22_000, batch=40, side=46, rate=1e-3, polish_steps=6_000, parent="quality-x3"
    ),
    "quality-x4": Recipe(
        QUALITY, 4, steps=26_000, batch=40, side=46, rate=1e-3, polish_steps=10_000, parent="quality-x3"
    ),
    "restore-x2": Recipe(
        RESTORE, 2, steps=20_000, batch=32, side=48, rate=2e-3, polish_steps=5_000, is_damaged=True
    ),
    "restore-x4": Recipe(
        RESTORE,
        4,
        steps=10_000,
        batch=32,
        side=48,
        rate=1.2e-3,
        polish_steps=3_000,
        is_damaged=True,
        parent="restore-x2",
    ),
}
