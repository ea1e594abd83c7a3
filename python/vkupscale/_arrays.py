"""Arrays as the native half takes them."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = tuple[NDArray[np.uint8], int, int, int]


def check(picture: Array) -> None:
    if (picture.dtype.kind, picture.itemsize) not in [("u", 1), ("u", 2), ("f", 4)]:
        raise TypeError(f"a picture must be uint8, uint16 or float32, not {picture.dtype}")
    if picture.ndim not in (2, 3) or not 1 <= channels(picture) <= 4:
        raise ValueError(
            "a picture's shape must be (height, width), or (height, width, channels) with up to 4 channels, "
            f"not {picture.shape}"
        )
    if picture.size == 0:
        raise ValueError(f"a picture of shape {picture.shape} has no pixels")


def channels(picture: Array) -> int:
    return 1 if picture.ndim == 2 else int(picture.shape[2])


def rows(picture: Array) -> Rows:
    """A view of the same memory where each row is in one piece and they run downwards, and else a copy."""
    (height, width), row = picture.shape[:2], picture[0]
    if not (row.flags.c_contiguous and picture.strides[0] >= row.nbytes and picture.dtype.isnative):
        picture = np.ascontiguousarray(picture, picture.dtype.newbyteorder("="))
    stride = picture.strides[0] if height > 1 else row.nbytes
    first = picture[0].reshape(-1).view(np.uint8)
    return as_strided(first, (stride * (height - 1) + row.nbytes,), (1,)), width, height, stride
