"""Trains vkupscale's models on a folder of pictures and writes them as ONNX files.

Example: python scripts/train.py ~/Pictures fast-x3 --out weights
Needs torch, torchvision, safetensors, onnx and pillow, and ffmpeg for `steady` and `video`.
A CUDA GPU is far quicker than the CPU.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch

from training import pictures
from training.calming import CalmingRun
from training.drawings import fonts_in
from training.networks import Parameters
from training.recipes import RECIPES, Round
from training.run import AdversarialRun, Run
from training.supply import Stock

BUNDLED = Path(__file__).parent.parent / "weights"


def train(parents: dict[str, str | None], start_run: Callable[[str, Parameters | None], Run]) -> None:
    """Side by side, except that a model waits for its parent."""
    runs: dict[str, Run] = {}
    while len(runs) < len(parents) or not all(run.is_finished for run in runs.values()):
        for name, parent_name in parents.items():
            parent = runs.get(parent_name or "")
            if name not in runs and (not parent_name or (parent and parent.is_finished)):
                runs[name] = start_run(name, parent.parameters() if parent else None)
            if name in runs and not runs[name].is_finished:
                runs[name].advance()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder, searched recursively for pictures and fonts")
    parser.add_argument("models", nargs="+", choices=RECIPES, help="their parents are trained too")
    parser.add_argument("--out", type=Path, default=Path("weights"), help="default: weights")
    parser.add_argument("--steps", type=int, help="default: the recipe's own")
    parser.add_argument("--batch", type=int, help="default: the recipe's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--polish", type=Path, metavar="FOLDER", help="only the later rounds, on the models here"
    )
    parser.add_argument(
        "--features",
        type=Path,
        metavar="FILE",
        help="ResNet-18 as safetensors, for natural, steady, photo and art",
    )
    arguments = parser.parse_args()
    for name in arguments.models:
        second = RECIPES[name].second
        if arguments.polish and not second:
            parser.error(f"{name} has no second round")
        if second and second.perceptual and not (arguments.features and arguments.features.is_file()):
            parser.error(f"{name} needs --features, with the model.safetensors of timm/resnet18.a1_in1k")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    random.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    arguments.out.mkdir(parents=True, exist_ok=True)

    @cache
    def stock(material: pictures.Material) -> Stock:
        crops, held_out = pictures.load(arguments.pictures, material, arguments.seed)
        return Stock(crops.to(device), held_out.to(device), fonts_in(arguments.pictures))

    def as_asked(round: Round) -> Round:
        return replace(round, steps=arguments.steps or round.steps, batch=arguments.batch or round.batch)

    def start_run(name: str, round: Round, start: Parameters | None) -> Run:
        recipe = RECIPES[name]
        settings = recipe, as_asked(round), stock(recipe.material), arguments.out / f"{name}.onnx"
        if start and round.perceptual:
            return AdversarialRun(*settings, start, arguments.features)
        return CalmingRun(*settings, start) if start and round is recipe.calming else Run(*settings, start)

    def read(name: str, file: Path) -> Parameters:
        return RECIPES[name].network(RECIPES[name].scale).read(file)

    def first_round(name: str, start: Parameters | None) -> Run:
        recipe = RECIPES[name]
        if recipe.begins_as:
            start = read(name, BUNDLED / f"{recipe.begins_as}.onnx")
        return start_run(name, recipe.first, start)

    def later_rounds(rounds: dict[str, Round], folder: Path) -> None:
        def start(name: str, _: Parameters | None) -> Run:
            return start_run(name, rounds[name], read(name, folder / f"{name}.onnx"))

        train(dict.fromkeys(rounds), start)

    if not arguments.polish:
        wanted = {*arguments.models, *(RECIPES[name].parent for name in arguments.models)}
        train({name: recipe.parent for name, recipe in RECIPES.items() if name in wanted}, first_round)
    recipes = {name: RECIPES[name] for name in arguments.models}
    seconds = {name: recipe.second for name, recipe in recipes.items() if recipe.second}
    later_rounds(seconds, arguments.polish or arguments.out)
    later_rounds({name: recipe.calming for name, recipe in recipes.items() if recipe.calming}, arguments.out)


if __name__ == "__main__":
    main()
