"""A last round, after which soft shadows and glows stay smooth.

Photographs have grain wherever they are soft, so an adversarial round learns to put it there.
"""

import copy
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from . import pairs
from .damage import bicubic, sometimes
from .jpeg import Jpeg
from .networks import Parameters
from .optimiser import Optimiser
from .recipes import Recipe, Round
from .run import Run
from .supply import Stock

# Small crops make it quick enough for a CPU.
SIDE = 32
# In small pixels. Anything sharper could be a blurred edge, which should be restored.
SOFTNESSES = (2, 2.5, 3, 4, 5, 7, 10)


class CalmingRun(Run):
    """On the recipe's own pairs, the network keeps to the results that it began with."""

    def __init__(self, recipe: Recipe, round: Round, stock: Stock, file: Path, start: Parameters) -> None:
        super().__init__(replace(recipe, side=SIDE), round, stock, file, start)
        self.teacher = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = Optimiser([], list(self.network.parameters()), self.rate)
        side, device = SIDE * recipe.scale, stock.crops.device
        blurs = [pairs.blurring_matrix(side, softness * recipe.scale) for softness in SOFTNESSES]
        self.blurs = torch.stack(blurs)[:, None].to(device)
        self.shrink = bicubic(side, SIDE, device)
        self.save = sometimes(0.3, Jpeg(SIDE, range(70, 101), device))

    def glows(self, count: int) -> Tensor:
        """Blurred blots of one colour on another. Half are grey, and many of those are black and white."""
        blur = pairs.choose(self.blurs, count)
        blots = self.blurs[-2] @ torch.randn_like(blur) @ self.blurs[-2].mT > 0
        colours = torch.rand(2, count, 3, 1, 1, device=blur.device)
        colours = torch.where(pairs.chance(0.5, blur), (2 * colours[:, :, :1] - 0.5).clamp(0, 1), colours)
        return torch.lerp(colours[0], colours[1], blur @ blots.float() @ blur.mT)

    def learn(self) -> None:
        usual, glows = self.supply.next()[0], self.glows(max(self.round.batch // 2, 1))
        result = self.network(torch.cat([usual, self.save(self.shrink(glows))]))
        loss = (result - torch.cat([self.teacher(usual), glows])).abs().mean()
        self.optimiser.step(torch.autograd.grad(loss * self.loss_scale, self.optimiser.parameters))

    def keep(self, score: float) -> None:
        self.export(self.network)
