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

MOST_RENDERED_PAIRS = 3_000
SHARPENING_SIGMA = 2.5  # large pixels

# Small pictures and their large ones.
Pairs = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Stock:
    crops: Tensor
    held_out: Tensor
    fonts: list[Path]


class CodedSupply:
    def __init__(self, recipe: Recipe, round: Round, stock: Stock) -> None:
        self.batch, self.side = round.batch, recipe.side
        self.bank = coded_pairs(stock.crops, recipe.scale, min(recipe.coded_pairs, round.steps * round.batch))
        self.held_out = coded_pairs(
            stock.held_out, recipe.scale, len(self.bank.small) // HELD_OUT_EVERY
        ).whole()

    def next(self) -> Pairs:
        return self.bank.views(self.batch, self.side)


class FreshSupply:
    def __init__(self, recipe: Recipe, round: Round, stock: Stock, channels: int) -> None:
        self.recipe, self.crops, self.channels = recipe, stock.crops, channels
        device, side = stock.crops.device, recipe.side * recipe.scale
        self.damage = recipe.damage(side, recipe.side, device)
        self.blur = pairs.blurring_matrix(side, SHARPENING_SIGMA).to(device)
        self.rendered = math.ceil(round.batch * recipe.rendered)
        self.fresh = round.batch - self.rendered
        count = min(MOST_RENDERED_PAIRS, round.steps * self.rendered)
        self.bank = rendered_pairs(recipe.scale, count, stock.fonts, device) if count else None
        self.held_out = self.with_rendered(self.pairs_of(stock.held_out[..., :side, :side] / 255))

    def next(self) -> Pairs:
        recipe = self.recipe
        views = pairs.random_views(self.crops, self.fresh, recipe.side * recipe.scale, recipe.shuffled)
        if recipe.grey:
            views = torch.where(pairs.chance(recipe.grey, views), pairs.luma(views), views)
        return self.with_rendered(self.pairs_of(pairs.vary_tone(views)))

    def pairs_of(self, pictures: Tensor) -> Pairs:
        large = pairs.luma(pictures) if self.channels == 1 else pictures
        small = self.damage(large)
        if self.recipe.sharpening:
            large = (large + self.recipe.sharpening * (large - self.blur @ large @ self.blur.T)).clamp(0, 1)
        return small, large

    def with_rendered(self, fresh: Pairs) -> Pairs:
        if not self.bank:
            return fresh
        small, large = self.bank.views(self.rendered, self.recipe.side)
        return torch.cat([fresh[0], small]), torch.cat([fresh[1], large])
