"""Turns crops into (small, large) pairs. No step waits for the host, so a CUDA graph holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from PIL.Image import Resampling
from torch import Tensor


def to_levels(picture: Tensor) -> Tensor:
    return (picture.clamp(0, 1) * 255).round() / 255


def chance(share: float, pictures: Tensor) -> Tensor:
    """True for about that share of the pictures."""
    return torch.rand(len(pictures), 1, 1, 1, device=pictures.device) < share


def choose(bank: Tensor, count: int) -> Tensor:
    return bank[torch.randint(len(bank), (count,), device=bank.device)]


def shrink(picture: Tensor, filters: Tensor) -> Tensor:
    """`filters` is a matrix from `resizing_matrix`, or one for each picture."""
    return to_levels(filters @ picture @ filters.mT)


def resizing_matrix(old: int, new: int, method: Resampling = Resampling.BICUBIC) -> Tensor:
    """Resizing is linear, so resizing the identity gives its matrix."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return torch.tensor(np.asarray(identity.resize((old, new), method)))


def blurring_matrix(side: int, sigma: float) -> Tensor:
    along = torch.arange(side)
    return (-((along[:, None] - along) ** 2) / (2 * sigma**2)).softmax(1)


def luma(picture: Tensor) -> Tensor:
    return 0.299 * picture[:, :1] + 0.587 * picture[:, 1:2] + 0.114 * picture[:, 2:]


def random_views(crops: Tensor, count: int, side: int, shuffled: float = 1.0) -> Tensor:
    """Squares from random crops: shifted, flipped, turned, and a share with their channels shuffled."""
    device, full = crops.device, crops.shape[2]

    def pick(choices: int) -> Tensor:
        return torch.randint(choices, (count, 1, 1, 1), device=device)

    def axis() -> Tensor:
        along = torch.arange(side, device=device)
        return pick(full - side + 1) + torch.where(pick(2) == 0, along, side - 1 - along)

    turned = pick(2) == 0
    across = axis() * torch.where(turned, full, 1)
    down = axis() * torch.where(turned, 1, full)
    in_order = torch.arange(3, device=device).view(1, 3, 1, 1)
    channel = torch.where(chance(shuffled, turned), (pick(3) + (1 + pick(2)) * in_order) % 3, in_order)
    plane = (pick(len(crops)) * 3 + channel) * full * full
    return crops.take((plane + down.mT) + across) / 255


def vary_tone(picture: Tensor) -> Tensor:
    contrast, brightness = torch.rand(2, len(picture), 1, 1, 1, device=picture.device)
    gain = 0.8 + 0.5 * contrast
    return (picture * gain + (0.5 - 0.5 * gain + 0.1 * (brightness - 0.5))).clamp(0, 1)


def as_corners(network: Callable[[Tensor], Tensor], small: Tensor, extension: int, scale: int) -> Tensor:
    """Upscales each crop as if it were a corner of a picture, with two of its edges repeated outwards."""
    quarters = list(zip(small.tensor_split(4), product((0, extension), repeat=2), strict=True))

    def margins(corner: tuple[int, ...], factor: int) -> list[int]:
        left, top = corner
        return [factor * margin for margin in (left, extension - left, top, extension - top)]

    large = network(torch.cat([F.pad(crops, margins(corner, 1), "replicate") for crops, corner in quarters]))
    parts = zip(large.tensor_split(4), quarters, strict=True)
    return torch.cat([F.pad(part, margins(corner, -scale)) for part, (_, corner) in parts])


@dataclass(frozen=True)
class Bank:
    """Pairs that were made beforehand, as bytes shaped [pair, channel, y, x]."""

    small: Tensor
    large: Tensor

    def views(self, count: int, side: int, together: int = 1) -> tuple[Tensor, Tensor]:
        """Squares of `side` small pixels: shifted, flipped and turned.

        They come in runs of `together`, which are neighbours in the bank and are treated alike.
        """
        device = self.small.device

        def pick(choices: int) -> Tensor:
            picks = torch.randint(choices, (count // together, 1, 1, 1, 1), device=device)
            return picks.expand(-1, together, 1, 1, 1).flatten(0, 1)

        place_in_run = torch.arange(count, device=device).view(-1, 1, 1, 1) % together
        which, turned = pick(len(self.small) // together) * together + place_in_run, pick(2) == 0
        axes = [(pick(self.small.shape[2] - side + 1), pick(2) == 0) for _ in "xy"]

        def take(bank: Tensor, scale: int) -> Tensor:
            along, full = torch.arange(side * scale, device=device), bank.shape[2]
            across, down = (start * scale + torch.where(flip, along.flip(0), along) for start, flip in axes)
            across, down = across * torch.where(turned, full, 1), down * torch.where(turned, 1, full)
            plane = which * bank.shape[1] + torch.arange(bank.shape[1], device=device).view(-1, 1, 1)
            return bank.take(plane * full * full + down.mT + across) / 255

        return take(self.small, 1), take(self.large, self.large.shape[2] // self.small.shape[2])
