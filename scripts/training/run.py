"""One network in training."""

import copy
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from . import pairs
from .coding import CodedPairs
from .damage import Damage
from .optimiser import Optimiser
from .pictures import CROP, HELD_OUT_EVERY
from .recipes import Recipe

CHECKPOINTS = 10
WARM_UP_STEPS = 300
# Keeps half-precision gradients from vanishing. Neither optimiser depends on the scale.
LOSS_SCALE = 64.0
# A squared error too small to see. Without it, nearly flat crops would count for most.
NEGLIGIBLE = 1e-4


# Parameters to begin with, by name.
Start = dict[str, Tensor]


def shrinker(recipe: Recipe, side: int, device: torch.device) -> Callable[[Tensor], Tensor]:
    if recipe.is_damaged:
        return Damage(side, recipe.scale, device)
    matrix = pairs.shrinking_matrix(side, recipe.scale).to(device)
    return lambda large: pairs.shrink(large, matrix)


class Run:
    def __init__(
        self, recipe: Recipe, crops: Tensor, held_out: Tensor, file: Path, start: Start | None
    ) -> None:
        self.recipe, self.crops, self.file = recipe, crops, file
        self.network = recipe.network(recipe.scale).to(crops.device)
        if start:
            self.network.load_state_dict(start, strict=False)
        hidden = list(self.network.weights)[1:-1]
        others: list[Tensor] = [p for p in self.network.parameters() if all(p is not h for h in hidden)]
        self.optimiser = Optimiser(hidden, others)
        if recipe.coded_pairs:
            bank = CodedPairs(crops, recipe.scale, min(recipe.coded_pairs, recipe.steps * recipe.batch))
            self.next_pairs = lambda: bank.views(recipe.batch, recipe.side)
            self.held_out = CodedPairs(held_out, recipe.scale, len(bank.small) // HELD_OUT_EVERY).whole()
        else:
            shrink = shrinker(recipe, recipe.side, crops.device)
            self.next_pairs = lambda: self.fresh_pairs(shrink)
            large = self.as_input(held_out / 255)
            self.held_out = shrinker(recipe, CROP // recipe.scale, crops.device)(large), large
        self.steps_done, self.best, self.start = 0, float("-inf"), time.monotonic()
        # Each run has a stream of its own, so that one's small kernels fill another's gaps.
        self.stream = torch.cuda.Stream() if crops.is_cuda else None
        self.step = as_cuda_graph(self.learn, self.stream) if self.stream else self.learn

    def parameters(self) -> Start:
        """All but the last layer, whose shape depends on the scale."""
        last = f"weights.{len(self.network.weights) - 1}"
        return {name: value for name, value in self.network.state_dict().items() if name != last}

    def as_input(self, picture: Tensor) -> Tensor:
        return pairs.luma(picture) if self.network.channels == 1 else picture

    def psnr(self, small: Tensor, large: Tensor) -> Tensor:
        extension = self.recipe.extension
        result = (
            pairs.as_corners(self.network, small, extension, self.recipe.scale)
            if extension
            else self.network(small)
        )
        truth = F.pad(large, [-self.network.lost_border * self.recipe.scale] * 4)
        # Overshooting pure black or white costs nothing, since the output is clamped.
        errors = (result - truth).masked_fill(result.clamp(0, 1) == truth, 0)
        return -10 * (errors.square().mean((1, 2, 3)) + NEGLIGIBLE).log10().mean()

    def fresh_pairs(self, shrink: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        views = pairs.random_views(self.crops, self.recipe.batch, self.recipe.side * self.recipe.scale)
        large = pairs.vary_tone(self.as_input(views))
        return shrink(large), large

    def learn(self) -> None:
        loss = -self.psnr(*self.next_pairs())
        self.optimiser.step(torch.autograd.grad(loss * LOSS_SCALE, self.optimiser.parameters))

    @property
    def is_finished(self) -> bool:
        return self.steps_done == self.recipe.steps

    def advance(self) -> None:
        steps, done = self.recipe.steps, self.steps_done
        with torch.cuda.stream(self.stream):
            self.optimiser.rate.fill_(self.recipe.rate * min((done + 1) / WARM_UP_STEPS, 1 - done / steps))
            self.step()
            self.steps_done += 1
            if self.steps_done % max(steps // CHECKPOINTS, 1) == 0 or self.is_finished:
                self.keep_if_best()

    @torch.no_grad()
    @torch.compiler.set_stance("force_eager")  # Not worth compiling again for another shape.
    def keep_if_best(self) -> None:
        score = float(self.psnr(*self.held_out))
        seconds = time.monotonic() - self.start
        print(
            f"{self.file.stem} step {self.steps_done}: {score:.3f} dB held out, {seconds:.0f} s", flush=True
        )
        if score > self.best:
            self.best = score
            copy.deepcopy(self.network).cpu().export(self.file)


def as_cuda_graph(step: Callable[[], None], stream: torch.cuda.Stream) -> Callable[[], None]:
    """A step is hundreds of small kernels; launched one by one they leave the GPU idle."""
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
