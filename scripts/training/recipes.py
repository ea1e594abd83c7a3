"""How each bundled model is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .networks import Deep, FourLayer


@dataclass(frozen=True)
class Recipe:
    network: Callable[[int], FourLayer | Deep]
    scale: int
    steps: int
    batch: int
    side: int  # of an input square
    rate: float
    decay: float = 0.02
    is_damaged: bool = False
    # A model whose layers, all but the last, are the starting point.
    parent: str | None = None


# The most layers that stay within 650,000 multiply-adds a pixel at every scale.
QUALITY = partial(Deep, channels=1, hidden_layers=17)
RESTORE = partial(Deep, channels=3, hidden_layers=16)

RECIPES = {
    "fast-x2": Recipe(FourLayer, 2, steps=80_000, batch=48, side=60, rate=2e-3),
    "fast-x3": Recipe(FourLayer, 3, steps=80_000, batch=48, side=60, rate=2e-3),
    "fast-x4": Recipe(FourLayer, 4, steps=80_000, batch=64, side=46, rate=2e-3),
    "quality-x3": Recipe(QUALITY, 3, steps=50_000, batch=40, side=46, rate=1e-3),
    "quality-x2": Recipe(QUALITY, 2, steps=20_000, batch=40, side=46, rate=5e-4, parent="quality-x3"),
    "quality-x4": Recipe(QUALITY, 4, steps=20_000, batch=40, side=46, rate=5e-4, parent="quality-x3"),
    "restore-x2": Recipe(RESTORE, 2, steps=20_000, batch=32, side=48, rate=1e-3, is_damaged=True),
    "restore-x4": Recipe(RESTORE, 4, steps=10_000, batch=32, side=48, rate=5e-4, is_damaged=True, parent="restore-x2"),
}
