"""Trains vkupscale's models on a folder of pictures and writes them as ONNX files.

Example: python scripts/train.py ~/Pictures fast-x3 --out weights
Needs torch, onnx, numpy and pillow, and ffmpeg for `video`. A CUDA GPU is far quicker than the CPU.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from training import pictures
from training.networks import Deep, FourLayer
from training.recipes import RECIPES, Recipe
from training.run import Run, Start

BUNDLED = Path(__file__).parent.parent / "weights"


def train(recipes: dict[str, Recipe], start_run: Callable[[str, Recipe, Start | None], Run]) -> None:
    """Side by side, except that a model waits for its parent."""
    runs: dict[str, Run] = {}
    while len(runs) < len(recipes) or not all(run.is_finished for run in runs.values()):
        for name, recipe in recipes.items():
            parent = runs.get(recipe.parent or "")
            if name not in runs and (not recipe.parent or (parent and parent.is_finished)):
                runs[name] = start_run(name, recipe, parent.parameters() if parent else None)
            if name in runs and not runs[name].is_finished:
                runs[name].advance()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder, searched recursively")
    parser.add_argument("models", nargs="+", choices=RECIPES, help="their parents are trained too")
    parser.add_argument("--out", type=Path, default=Path("weights"), help="default: weights")
    parser.add_argument("--steps", type=int, help="default: the recipe's own")
    parser.add_argument("--batch", type=int, help="default: the recipe's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--polish", type=Path, metavar="FOLDER", help="only the second round, on the models here"
    )
    arguments = parser.parse_args()
    deep = [name for name in arguments.models if RECIPES[name].polish_steps]
    if arguments.polish and len(deep) < len(arguments.models):
        parser.error("only quality and restore have a second round")

    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops, held_out = (c.to(device) for c in pictures.load(arguments.pictures, arguments.seed))
    arguments.out.mkdir(parents=True, exist_ok=True)

    def start_run(name: str, recipe: Recipe, start: Start | None) -> Run:
        recipe = replace(recipe, steps=arguments.steps or recipe.steps, batch=arguments.batch or recipe.batch)
        if recipe.begins_as:
            start = FourLayer.read(BUNDLED / f"{recipe.begins_as}.onnx")
        return Run(recipe, crops, held_out, arguments.out / f"{name}.onnx", start)

    if not arguments.polish:
        wanted = {*arguments.models, *(RECIPES[name].parent for name in arguments.models)}
        train({name: recipe for name, recipe in RECIPES.items() if name in wanted}, start_run)
    starts = {name: Deep.read((arguments.polish or arguments.out) / f"{name}.onnx") for name in deep}
    train(
        {name: RECIPES[name].polishing() for name in deep},
        lambda name, recipe, _: start_run(name, recipe, starts[name]),
    )


if __name__ == "__main__":
    main()
