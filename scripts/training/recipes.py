"""How each model is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PIL.Image import Resampling

from .coding import COLLECTED, STREAMED, Footage
from .damage import Damage, any_filter, as_found, bicubic, passed_around, saved_once, screenshot, unharmed
from .networks import Deep, FourLayer
from .perceptual import LossWeights
from .pictures import Material
from .unet import UNet

Network = FourLayer | Deep | UNet


@dataclass(frozen=True)
class Round:
    steps: int
    batch: int
    rate: float
    # By how many input pixels crops are extended, as vkupscale extends a picture.
    extension: int = 0
    # In place of PSNR.
    perceptual: LossWeights | None = None
    # The weight of `Deep.ripple` in the loss. Without it, half precision draws a faint grid on flat colours.
    ripple: float = 0
    # The share of the first round's weights in an adversarial round's result. It trades grain for PSNR.
    restraint: float = 0


@dataclass(frozen=True)
class Recipe:
    network: Callable[[int], Network]
    scale: int
    side: int  # of an input square
    first: Round
    second: Round | None = None
    calming: Round | None = None
    material: Material = Material()
    damage: Damage = bicubic
    # The shares of pictures that have their channels shuffled, and that are made grey.
    shuffled: float = 1
    grey: float = 0
    # The amount of an unsharp mask on the large pictures.
    sharpening: float = 0
    # The share of each batch that is rendered at both sizes, and not shrunk.
    rendered: float = 0
    rendered_damage: Damage = unharmed
    # Pairs to make with video encoders, and to learn from in place of fresh ones.
    footage: Footage | None = None
    # A bundled model whose weights are the starting point.
    begins_as: str | None = None
    # A model of the same run whose layers, all but the last, are the starting point.
    parent: str | None = None


def polish(steps: int, batch: int, ripple: float = 0) -> Round:
    return Round(steps, batch, 4e-4, extension=10, ripple=ripple)


def adversarial(steps: int, texture: float, weight: float) -> Round:
    return Round(steps, 16, 1.5e-4, perceptual=LossWeights(0.5, texture, weight), ripple=0.01)


def deep(channels: int, hidden_layers: int, has_biases: bool = True) -> Callable[[int], Deep]:
    return partial(Deep, channels=channels, hidden_layers=hidden_layers, has_biases=has_biases)


# The most layers that stay within 650,000 multiply-adds a pixel at every scale; twice that for `photo`.
QUALITY = partial(Recipe, deep(1, 17), side=46, damage=any_filter, rendered=0.15)
RESTORE = partial(Recipe, deep(3, 16, has_biases=False), side=48, damage=saved_once)
VIDEO = partial(
    Recipe, FourLayer, side=48, material=Material(mosaics=1), footage=Footage(80_000, STREAMED), rendered=0.03
)
INVENTIVE = partial(
    Recipe,
    scale=4,
    side=60,
    damage=passed_around,
    grey=0.15,
    rendered=0.06,
    rendered_damage=screenshot,
    begins_as="restore-x4",
)

RECIPES = {
    "natural": Recipe(
        partial(UNet, blocks=(3, 3, 5, 3, 6), shrinking=Resampling.LANCZOS),
        scale=4,
        side=60,
        first=Round(53_500, 32, 8e-4),
        second=Round(
            12_100, 16, 2e-4, perceptual=LossWeights(0.35, 0.45, 0.02, angles=1, fidelity=1.5), restraint=0.1
        ),
        calming=Round(400, 6, 8e-5),
        material=Material(256, mosaics=1.5, collages=0.1, drawings=0.3, panels=0.2),
        damage=as_found,
        shuffled=0.2,
        grey=0.06,
        sharpening=0.2,
        rendered=0.03,
        rendered_damage=screenshot,
    ),
    "steady": Recipe(
        # A softer filter than Lanczos leaves less to flicker.
        partial(UNet, blocks=(2, 2, 3, 2, 3), shrinking=Resampling.BICUBIC),
        scale=4,
        side=48,
        first=Round(23_800, 48, 8e-4),
        second=Round(2_240, 24, 2e-4, perceptual=LossWeights(0.3, 0.2, 0.004, angles=0.3, steadiness=1)),
        material=Material(256, mosaics=1, collages=0.1, drawings=0.15, panels=0.2),
        footage=Footage(140_000, COLLECTED, grainy=0.1),
    ),
    "fast-x2": Recipe(FourLayer, 2, 72, Round(90_000, 36, 3e-3)),
    "fast-x3": Recipe(FourLayer, 3, 60, Round(60_000, 48, 3e-3)),
    "fast-x4": Recipe(FourLayer, 4, 46, Round(60_000, 72, 3e-3)),
    "video-x2": VIDEO(2, first=Round(37_000, 64, 1.5e-3), begins_as="fast-x2"),
    "video-x3": VIDEO(3, first=Round(11_000, 64, 1.5e-3), begins_as="fast-x3"),
    "video-x4": VIDEO(4, first=Round(11_000, 64, 1.5e-3), begins_as="fast-x4"),
    "quality-x3": QUALITY(3, first=Round(60_000, 40, 1.5e-3), second=polish(22_000, 40, ripple=10)),
    "quality-x2": QUALITY(
        2, first=Round(22_000, 40, 1e-3), second=polish(6_000, 40, ripple=10), parent="quality-x3"
    ),
    "quality-x4": QUALITY(
        4, first=Round(26_000, 40, 1e-3), second=polish(10_000, 40, ripple=10), parent="quality-x3"
    ),
    "restore-x2": RESTORE(2, first=Round(20_000, 32, 2e-3), second=polish(5_000, 32)),
    "restore-x4": RESTORE(4, first=Round(10_000, 32, 1.2e-3), second=polish(3_000, 32), parent="restore-x2"),
    "photo-x4": INVENTIVE(
        deep(3, 33),
        first=Round(7_000, 24, 7e-4),
        second=adversarial(7_000, texture=0.2, weight=0.012),
        material=Material(256, mosaics=3, collages=0.2, drawings=0.3, panels=0.1),
        shuffled=0.2,
        sharpening=0.4,
    ),
    "art-x4": INVENTIVE(
        deep(3, 16),
        first=Round(6_000, 24, 7e-4),
        second=adversarial(5_500, texture=0.1, weight=0.005),
        material=Material(256, mosaics=2, collages=0, drawings=0.3, panels=1.5),
        shuffled=0.5,
        sharpening=0.3,
    ),
}
