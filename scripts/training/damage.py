"""The ways from a large square to a small one: shrinking filters, blur, noise and JPEG, all on the GPU."""

import random
from collections.abc import Callable
from itertools import accumulate

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor

from .jpeg import Jpeg
from .pairs import blurring_matrix, chance, choose, resizing_matrix, shrink, to_levels

Step = Callable[[Tensor], Tensor]
# Takes the large side, the small side and the device.
Damage = Callable[[int, int, torch.device], Step]

FILTERS = [Resampling.BICUBIC] * 8 + [Resampling.LANCZOS, Resampling.BOX] * 2 + [Resampling.BILINEAR]
FILTERS_A_BANK = 96
USUAL_QUALITIES = [*range(30, 101), *range(70, 101)]
# Sharpened inputs teach a network to lower contrast, so they are rare.
SHARPENED = 0.08


def by_one_of(matrices: list[Tensor], device: torch.device) -> Step:
    bank = torch.stack(matrices)[:, None].to(device)
    return lambda pictures: shrink(pictures, choose(bank, len(pictures)))


def noise(most_levels: float) -> Step:
    def add(pictures: Tensor) -> Tensor:
        grain = torch.randn_like(pictures) * torch.rand_like(pictures[:, :1, :1, :1]) * (most_levels / 255)
        return to_levels(pictures + torch.where(chance(0.5, pictures), grain, grain[:, :1]))

    return add


def grain(side: int, most_levels: float, device: torch.device) -> Step:
    """Noise as film and scanners leave it: clumped, partly coloured, and uneven across the tones."""
    clumping = torch.stack([F.normalize(blurring_matrix(side, 0.2 + step / 10)) for step in range(9)])
    clumping = clumping[:, None].to(device)

    def add(pictures: Tensor) -> Tensor:
        amount, colour, slope = torch.rand(3, len(pictures), 1, 1, 1, device=device)
        blur = choose(clumping, len(pictures))
        white = torch.lerp(torch.randn_like(pictures[:, :1]), torch.randn_like(pictures), colour**2)
        by_tone = 1 + (2 * slope - 1) * (pictures - 0.5)
        return to_levels(
            pictures + blur @ white @ blur.mT * by_tone * (0.2 + 0.8 * amount) * most_levels / 255
        )

    return add


def shared_out(*branches: tuple[float, Step]) -> Step:
    """Each step gets its share of a batch."""

    def run(pictures: Tensor) -> Tensor:
        ends = [round(len(pictures) * share) for share in accumulate(share for share, _ in branches[:-1])]
        parts = zip(branches, pictures.tensor_split(ends), strict=True)
        return torch.cat([step(part) for (_, step), part in parts if len(part)])

    return run


def sometimes(share: float, step: Step) -> Step:
    return lambda pictures: torch.where(chance(share, pictures), step(pictures), pictures)


def in_turn(*steps: Step) -> Step:
    def run(pictures: Tensor) -> Tensor:
        for step in steps:
            pictures = step(pictures)
        return pictures

    return run


def unharmed(large: int, small: int, device: torch.device) -> Step:
    return in_turn()


def screenshot(large: int, small: int, device: torch.device) -> Step:
    return sometimes(0.7, Jpeg(small, range(50, 96), device))


def bicubic(large: int, small: int, device: torch.device) -> Step:
    return by_one_of([resizing_matrix(large, small)], device)


def any_filter(large: int, small: int, device: torch.device) -> Step:
    methods = [*FILTERS, Resampling.HAMMING]
    return by_one_of([resizing_matrix(large, small, method) for method in methods], device)


def saved_once(large: int, small: int, device: torch.device) -> Step:
    """About one picture in five escapes both the noise and JPEG."""
    matrices = [resizing_matrix(large, small, method) for method in FILTERS]
    matrices += [matrices[0] @ blurring_matrix(large, sigma * large / small) for sigma in (0.25, 0.35, 0.5)]
    jpeg = Jpeg(small, range(20, 96), device)
    return in_turn(by_one_of(matrices, device), sometimes(0.2, noise(10)), sometimes(0.75, jpeg))


def resized(old: int, new: int, most_blur: float, device: torch.device) -> Step:
    return by_one_of([any_resizing(old, new, most_blur) for _ in range(FILTERS_A_BANK)], device)


def generation(old: int, new: int, most_blur: float, device: torch.device) -> Step:
    """Blurred, resized and saved."""
    jpeg = Jpeg(new, USUAL_QUALITIES, device)
    return in_turn(resized(old, new, most_blur, device), sometimes(0.4, noise(8)), sometimes(0.85, jpeg))


def generations(large: int, small: int, device: torch.device) -> tuple[Step, Step, Step]:
    """One generation, two by way of a larger size, and two by way of a smaller one."""
    larger, smaller = small * 3 // 2, small * 3 // 4
    return (
        generation(large, small, 1.1, device),
        in_turn(generation(large, larger, 1.2, device), generation(larger, small, 0.5, device)),
        in_turn(generation(large, smaller, 0.6, device), generation(smaller, small, 0.4, device)),
    )


def passed_around(large: int, small: int, device: torch.device) -> Step:
    once, by_larger, by_smaller = generations(large, small, device)

    def run(pictures: Tensor) -> Tensor:
        twice = torch.where(chance(0.7, pictures), by_larger(pictures), by_smaller(pictures))
        return torch.where(chance(0.5, pictures), once(pictures), twice)

    return run


def as_found(large: int, small: int, device: torch.device) -> Step:
    """From spotless to ruined. Half are only shrunk or saved once, or real texture would pass for noise."""
    once, by_larger, by_smaller = generations(large, small, device)
    jpeg = Jpeg(small, [*range(24, 30), *USUAL_QUALITIES], device)
    crisp = in_turn(resized(large, small, 0.3, device), sometimes(0.72, jpeg))
    good_jpeg = Jpeg(small, range(60, 99), device)
    scanned = in_turn(resized(large, small, 0.8, device), grain(small, 16, device), sometimes(0.6, good_jpeg))
    return shared_out((0.53, crisp), (0.2, once), (0.1, by_larger), (0.07, by_smaller), (0.1, scanned))


def any_resizing(old: int, new: int, most_blur: float) -> Tensor:
    """`most_blur` is in new pixels. Without it, soft lines would stay soft."""
    blur = blurring_matrix(old, (0.01 + most_blur * random.random() ** 2) * old / new)
    matrix = resizing_matrix(old, new, random.choice([*FILTERS, Resampling.BILINEAR])) @ blur
    if random.random() < SHARPENED:
        matrix += random.uniform(0, 0.5) * (matrix - blurring_matrix(new, random.uniform(0.6, 1.4)) @ matrix)
    return matrix
