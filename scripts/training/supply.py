"""Where a recipe's pairs come from."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from . import pairs
from .coding import coded_pairs
from .pictures import HELD_OUT_EVERY
from .recipes import Recipe, Round
from .rendered import rendered_pairs

MOST_RENDERED_PAIRS = 4_800
VIEWS_A_HELD_OUT_CROP = 16
SHARPENING_SIGMA = 2.5  # large pixels

# Small pictures and their large ones.
Pairs = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Stock:
    crops: Tensor
    held_out: Tensor
    fonts: list[Path]


class CodedPairs:
    def __init__(self, recipe: Recipe, round: Round, stock: Stock, channels: int) -> None:
        assert recipe.footage
        self.side, self.together = recipe.side, 2 if round.perceptual and round.perceptual.steadiness else 1
        settings = recipe.footage, recipe.scale, channels
        self.bank = coded_pairs(stock.crops, *settings, min(recipe.footage.pairs, round.steps * round.batch))
        held_out = coded_pairs(stock.held_out, *settings, len(self.bank.small) // HELD_OUT_EVERY)
        self.held_out = held_out.views(len(stock.held_out) * VIEWS_A_HELD_OUT_CROP, self.side)

    def next(self, count: int) -> Pairs:
        return self.bank.views(count, self.side, self.together)


class FreshPairs:
    def __init__(self, recipe: Recipe, stock: Stock, channels: int) -> None:
        self.recipe, self.crops, self.channels = recipe, stock.crops, channels
        device, side = stock.crops.device, recipe.side * recipe.scale
        self.damage = recipe.damage(side, recipe.side, device)
        self.blur = pairs.blurring_matrix(side, SHARPENING_SIGMA).to(device)
        self.held_out = self.pairs_of(stock.held_out[..., :side, :side] / 255)

    def next(self, count: int) -> Pairs:
        recipe = self.recipe
        views = pairs.random_views(self.crops, count, recipe.side * recipe.scale, recipe.shuffled)
        if recipe.grey:
            views = torch.where(pairs.chance(recipe.grey, views), pairs.luma(views), views)
        return self.pairs_of(pairs.vary_tone(views))

    def pairs_of(self, pictures: Tensor) -> Pairs:
        large = pairs.luma(pictures) if self.channels == 1 else pictures
        small = self.damage(large)
        if self.recipe.sharpening:
            large = (large + self.recipe.sharpening * (large - self.blur @ large @ self.blur.T)).clamp(0, 1)
        return small, large


class Supply:
    """Batches of shrunk pairs, with the recipe's share of rendered ones."""

    def __init__(self, recipe: Recipe, round: Round, stock: Stock, channels: int) -> None:
        self.side, device = recipe.side, stock.crops.device
        self.rendered_count = math.ceil(round.batch * recipe.rendered)
        self.shrunk_count = round.batch - self.rendered_count
        self.shrunk = (
            CodedPairs(recipe, round, stock, channels)
            if recipe.footage
            else FreshPairs(recipe, stock, channels)
        )
        count = min(MOST_RENDERED_PAIRS, round.steps * self.rendered_count)
        mode = "L" if channels == 1 else "RGB"
        self.rendered = rendered_pairs(recipe.scale, count, stock.fonts, mode, device) if count else None
        self.damage = recipe.rendered_damage(recipe.side, recipe.side, device)
        self.held_out = self.with_rendered(self.shrunk.held_out)

    def next(self) -> Pairs:
        return self.with_rendered(self.shrunk.next(self.shrunk_count))

    def with_rendered(self, shrunk: Pairs) -> Pairs:
        if not self.rendered:
            return shrunk
        small, large = self.rendered.views(self.rendered_count, self.side)
        return torch.cat([shrunk[0], self.damage(small)]), torch.cat([shrunk[1], large])
