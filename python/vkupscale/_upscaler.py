"""Upscaling arrays, images and files."""

from __future__ import annotations

import math
import os
import sys
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import Array
from ._lists import MODEL_FOLDER
from ._recycling import Recycler

if TYPE_CHECKING:
    from PIL.Image import Image

Name = str | os.PathLike[str]
Size = tuple[int, int]
Sample = TypeVar("Sample", bound=np.generic)


@dataclass(frozen=True)
class Saved:
    width: int
    height: int
    frames: int | None
    """None for a still picture."""
    model: str


class Upscaler:
    """A model on a device. Making one is slow, so keep it. Threads may share it.

    `model`, `device` and `variant` are as on the command line. With no `scale` it is the model's own.
    """

    def __init__(
        self,
        model: Name = "auto",
        scale: float | None = None,
        device: str | int = "auto",
        variant: str = "auto",
        *,
        strength: float = 1.0,
        model_dir: Name = MODEL_FOLDER,
    ) -> None:
        if scale is not None and not 1 <= scale < math.inf:
            raise ValueError(f"a scale must be a number from 1 up, not {scale}")
        if not 0 <= strength <= 1:
            raise ValueError(f"a strength must be from 0 to 1, not {strength}")
        self._native = _native.Upscaler(model, model_dir, str(device), variant, strength)
        self._scale = self._native.own_scale if scale is None else scale
        self._results = Recycler()
        self._warn()

    @property
    def scale(self) -> float:
        return self._scale

    @property
    def device(self) -> str:
        """The GPU's name, or `cpu`."""
        return self._native.device

    def size_of_result(self, width: int, height: int) -> Size:
        return math.floor(width * self.scale + 0.5), math.floor(height * self.scale + 0.5)

    @overload
    def __call__(
        self, picture: NDArray[Sample], *, size: Size | None = None, out: NDArray[Sample] | None = None
    ) -> NDArray[Sample]: ...
    @overload
    def __call__(self, picture: Image, *, size: Size | None = None) -> Image: ...
    def __call__(self, picture: Any, *, size: Size | None = None, out: Array | None = None) -> Any:
        """Returns the kind of picture that it is given. Floats run from 0 to 1.

        `size`, a width and a height, replaces the scale. So does `out`, an array to fill and return.
        """
        pillow = sys.modules.get("PIL.Image")
        if pillow and isinstance(picture, pillow.Image):
            from . import _pillow

            return _pillow.like(picture, self(_pillow.to_array(picture), size=size))
        if not isinstance(picture, np.ndarray):
            kind = type(picture).__name__
            raise TypeError(f"a picture must be a NumPy array or a Pillow image, not a {kind}")
        _arrays.check(picture)
        if out is None:
            width, height = _checked(size) or self.size_of_result(picture.shape[1], picture.shape[0])
            out = self._results.empty((height, width, *picture.shape[2:]), picture.dtype.newbyteorder("="))
        else:
            _check_out(out, picture, size)
        self._native.run(
            _arrays.rows(picture), _arrays.rows(out), _arrays.channels(picture), 8 * picture.itemsize
        )
        self._warn()
        return out

    def upscale_file(
        self,
        input: Name,
        output: Name,
        *,
        size: Size | None = None,
        quality: int | None = None,
        strip: bool = False,
    ) -> Saved:
        """Does what `vkupscale INPUT -o OUTPUT` does, for a picture, an animation, a comic or a video.

        Metadata is kept. The result appears whole or not at all, and never replaces the input.
        """
        if quality is not None and not 1 <= quality <= 100:
            raise ValueError(f"a quality must be from 1 to 100, not {quality}")
        wanted = {"scale": self.scale, "size": _checked(size), "quality": quality, "strip": strip}
        width, height, frames, model, notices = self._native.run_file(input, output, wanted)
        for notice in notices:
            warnings.warn(f"{os.fspath(input)}: {notice}", stacklevel=2)
        return Saved(width, height, frames, model)

    def _warn(self) -> None:
        """Of what the device had to do instead of the usual."""
        for notice in self._native.take_notices():
            warnings.warn(notice, RuntimeWarning, stacklevel=3)


def upscale_file(
    input: Name,
    output: Name,
    model: Name = "auto",
    scale: float | None = None,
    device: str | int = "auto",
    variant: str = "auto",
    *,
    size: Size | None = None,
    quality: int | None = None,
    strip: bool = False,
    strength: float = 1.0,
    model_dir: Name = MODEL_FOLDER,
) -> Saved:
    """`Upscaler.upscale_file` for one file. For many, keep an `Upscaler`."""
    upscaler = Upscaler(model, scale, device, variant, strength=strength, model_dir=model_dir)
    return upscaler.upscale_file(input, output, size=size, quality=quality, strip=strip)


def _checked(size: Size | None) -> Size | None:
    if size is not None and not (len(size) == 2 and all(0 < side < 1 << 31 for side in size)):
        raise ValueError(f"a size must be a width and a height, each from 1 up, not {size}")
    return size


def _check_out(out: Array, picture: Array, size: Size | None) -> None:
    dtype = picture.dtype.newbyteorder("=")
    if (out.dtype, out.ndim, out.shape[2:]) != (dtype, picture.ndim, picture.shape[2:]) or out.size == 0:
        raise ValueError(f"out must be {dtype} with the picture's channels, not {out.dtype} {out.shape}")
    if size is not None and tuple(size) != out.shape[1::-1]:
        raise ValueError(f"out has the shape {out.shape}, which is not the size {size}")
    if not (out.flags.c_contiguous and out.flags.writeable) or np.may_share_memory(out, picture):
        raise ValueError("out must be contiguous, writeable, and apart from the picture")
