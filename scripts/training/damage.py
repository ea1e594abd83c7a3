"""The ways from a large square to a small one: shrinking filters, blur, noise and JPEG, all on the GPU."""

import random
from collections.abc import Callable

import torch
from PIL.Image import Resampling
from torch import Tensor

from .jpeg import Jpeg
from .pairs import blurring_matrix, chance, choose, resizing_matrix, shrink, to_levels

Step = Callable[[Tensor], Tensor]
# Takes the large side, the small side and the device.
Damage = Callable[[int, int, torch.device], Step]

FILTERS = [Resampling.BICUBIC] * 8 + [Resampling.LANCZOS, Resampling.BOX] * 2 + [Resampling.BILINEAR]
FILTERS_A_BANK = 96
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


def passed_around(large: int, small: int, device: torch.device) -> Step:
    """Blurred, resized and saved, and often all of that twice, by way of a larger or a smaller size."""

    def generation(old: int, new: int, most_blur: float) -> Step:
        matrices = [any_resizing(old, new, most_blur) for _ in range(FILTERS_A_BANK)]
        jpeg = Jpeg(new, [*range(30, 101), *range(70, 101)], device)
        return in_turn(by_one_of(matrices, device), sometimes(0.4, noise(8)), sometimes(0.85, jpeg))

    larger, smaller = small * 3 // 2, small * 3 // 4
    once = generation(large, small, 1.1)
    by_larger = in_turn(generation(large, larger, 1.2), generation(larger, small, 0.5))
    by_smaller = in_turn(generation(large, smaller, 0.6), generation(smaller, small, 0.4))

    def run(pictures: Tensor) -> Tensor:
        twice = torch.where(chance(0.7, pictures), by_larger(pictures), by_smaller(pictures))
        return torch.where(chance(0.5, pictures), once(pictures), twice)

    return run


def any_resizing(old: int, new: int, most_blur: float) -> Tensor:
    """`most_blur` is in new pixels. Without it, soft lines would stay soft."""
    blur = blurring_matrix(old, (0.01 + most_blur * random.random() ** 2) * old / new)
    matrix = resizing_matrix(old, new, random.choice([*FILTERS, Resampling.BILINEAR])) @ blur
    if random.random() < SHARPENED:
        matrix += random.uniform(0, 0.5) * (matrix - blurring_matrix(new, random.uniform(0.6, 1.4)) @ matrix)
    return matrix
