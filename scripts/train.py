"""Trains vkupscale's models on a folder of pictures and writes them as ONNX files.

Example: python scripts/train.py ~/Pictures fast-x3 --out weights
Needs torch, onnx, numpy and pillow. It runs on the CPU, but a CUDA GPU is far quicker.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from training import pictures
from training.recipes import RECIPES, Recipe
from training.run import Run


def train(recipes: dict[str, Recipe], crops: Tensor, held_out: Tensor, folder: Path) -> None:
    """Side by side, except that a model waits for its parent."""
    runs: dict[str, Run] = {}
    while len(runs) < len(recipes) or not all(run.is_finished for run in runs.values()):
        for name, recipe in recipes.items():
            parent = runs.get(recipe.parent or "")
            if name not in runs and (not recipe.parent or (parent and parent.is_finished)):
                runs[name] = Run(recipe, crops, held_out, folder / f"{name}.onnx", parent)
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
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops, held_out = (c.to(device) for c in pictures.load(arguments.pictures, arguments.seed))
    arguments.out.mkdir(parents=True, exist_ok=True)
    wanted = {*arguments.models, *(RECIPES[name].parent for name in arguments.models)}
    recipes = {
        name: replace(recipe, steps=arguments.steps or recipe.steps, batch=arguments.batch or recipe.batch)
        for name, recipe in RECIPES.items()
        if name in wanted
    }
    train(recipes, crops, held_out, arguments.out)


if __name__ == "__main__":
    main()
