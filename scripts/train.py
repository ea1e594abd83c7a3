"""Trains vkupscale's models on a folder of pictures and writes them as ONNX files.

Example: python scripts/train.py ~/Pictures fast-x3 --out weights
Needs torch, onnx, numpy and pillow. It runs on the CPU, but a CUDA GPU is far quicker.
"""

import argparse
import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from training import pairs, pictures
from training.networks import FourLayer
from training.optimiser import Optimiser

CHECKPOINTS = 10
WARM_UP_STEPS = 300
# Keeps half-precision gradients from vanishing. Neither optimiser depends on the scale.
LOSS_SCALE = 2.0**14


@dataclass(frozen=True)
class Recipe:
    scale: int
    steps: int
    batch: int = 48
    side: int = 60  # of an input square
    rate: float = 2e-3


RECIPES = {"fast-x3": Recipe(scale=3, steps=60_000)}


class Run:
    """One network in training."""

    def __init__(self, recipe: Recipe, crops: Tensor) -> None:
        self.recipe, self.crops = recipe, crops
        self.network = FourLayer(recipe.scale).to(crops.device)
        hidden = list(self.network.weights)[1:-1]
        others: list[Tensor] = [p for p in self.network.parameters() if all(p is not h for h in hidden)]
        self.optimiser = Optimiser(hidden, others)

    def squared_errors(self, large: Tensor) -> Tensor:
        """Each picture's mean squared error after shrinking and upscaling it."""
        result = self.network(pairs.shrink(large, self.recipe.scale))
        lost = self.network.halo * self.recipe.scale
        truth = large[..., lost:-lost, lost:-lost]
        # Overshooting pure black or white costs nothing, since the output is clamped.
        clamped_right = result.clamp(0, 1) == truth
        return (result - truth).masked_fill(clamped_right, 0).square().mean((1, 2, 3))

    def step(self) -> None:
        side = min(self.recipe.side * self.recipe.scale, pictures.CROP)
        large = pairs.vary_tone(pairs.luma(pairs.random_views(self.crops, self.recipe.batch, side)))
        loss = (self.squared_errors(large) + 1e-5).sqrt().mean()
        self.optimiser.step(torch.autograd.grad(loss * LOSS_SCALE, self.optimiser.parameters))

    @torch.no_grad()
    def psnr(self, held_out: Tensor) -> float:
        errors = self.squared_errors(pairs.luma(held_out / 255))
        return float(-10 * (errors + 1e-6).log10().mean())


def as_cuda_graph(step: Callable[[], None]) -> Callable[[], None]:
    """A step is hundreds of small kernels; launched one by one they leave the GPU idle."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def train(name: str, steps: int, crops: Tensor, held_out: Tensor, folder: Path) -> None:
    run = Run(RECIPES[name], crops)
    step = as_cuda_graph(run.step) if crops.is_cuda else run.step
    start, best = time.monotonic(), float("-inf")
    for done in range(1, steps + 1):
        run.optimiser.rate.fill_(run.recipe.rate * min(done / WARM_UP_STEPS, 1 - done / steps))
        step()
        if done % max(steps // CHECKPOINTS, 1) == 0 or done == steps:
            score = run.psnr(held_out)
            seconds = time.monotonic() - start
            print(f"{name} step {done}: {score:.3f} dB held out, {seconds:.0f} s", flush=True)
            if score > best:
                best = score
                copy.deepcopy(run.network).cpu().export(folder / f"{name}.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder, searched recursively")
    parser.add_argument("models", nargs="+", choices=RECIPES)
    parser.add_argument("--out", type=Path, default=Path("weights"), help="default: weights")
    parser.add_argument("--steps", type=int, help="default: the recipe's own")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops, held_out = (c.to(device) for c in pictures.load(arguments.pictures, arguments.seed))
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        train(name, arguments.steps or RECIPES[name].steps, crops, held_out, arguments.out)


if __name__ == "__main__":
    main()
