"""Turns crops into (small, large) pairs. No step waits for the host, so a CUDA graph holds them."""

from collections.abc import Callable
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from PIL.Image import Resampling
from torch import Tensor


def to_levels(picture: Tensor) -> Tensor:
    return (picture.clamp(0, 1) * 255).round() / 255


def shrink(picture: Tensor, filters: Tensor) -> Tensor:
    """`filters` is a matrix from `shrinking_matrix`, or one for each picture."""
    return to_levels(filters @ picture @ filters.mT)


def shrinking_matrix(side: int, scale: int, method: Resampling = Resampling.BICUBIC) -> Tensor:
    """Shrinking is linear, so shrinking the identity gives its matrix."""
    identity = Image.fromarray(np.eye(side * scale, dtype=np.float32))
    return torch.tensor(np.asarray(identity.resize((side * scale, side), method)))


def luma(picture: Tensor) -> Tensor:
    return 0.299 * picture[:, :1] + 0.587 * picture[:, 1:2] + 0.114 * picture[:, 2:]


def random_views(crops: Tensor, count: int, side: int) -> Tensor:
    """Squares from random crops: shifted, flipped, turned, and with their channels shuffled."""
    device, full = crops.device, crops.shape[2]

    def pick(choices: int) -> Tensor:
        return torch.randint(choices, (count, 1, 1, 1), device=device)

    def axis() -> Tensor:
        along = torch.arange(side, device=device)
        return pick(full - side + 1) + torch.where(pick(2) == 0, along, side - 1 - along)

    turned = pick(2) == 0
    across = axis() * torch.where(turned, full, 1)
    down = axis() * torch.where(turned, 1, full)
    channel = (pick(3) + (1 + pick(2)) * torch.arange(3, device=device).view(1, 3, 1, 1)) % 3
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
