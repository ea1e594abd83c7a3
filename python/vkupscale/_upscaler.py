"""Upscaling arrays, images and files."""

from __future__ import annotations

import math
import os
import sys
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import Array
from ._batch import Name, pairs
from ._lists import MODEL_FOLDER
from ._recycling import Recycler

if TYPE_CHECKING:
    from PIL.Image import Image

Size = tuple[int, int]
Sample = TypeVar("Sample", bound=np.generic)
# An upscaler has its own of these, or they are for a run of many files.
NOT_FOR_ONE_FILE = (
    "model model_dir strength denoise grain device variant tile max_device_memory name format output "
    "overwrite recursive videos exclude watch dry_run shard jobs"
)


@dataclass(frozen=True)
class Saved:
    width: int
    height: int
    frames: int | None
    """None for a still picture."""
    model: str
    seconds: float = field(default=0.0, compare=False)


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
        denoise: float = 1.0,
        grain: float = 0.0,
        model_dir: Name = MODEL_FOLDER,
    ) -> None:
        if scale is not None and not 1 <= scale < math.inf:
            raise ValueError(f"a scale must be a number from 1 up, not {scale}")
        for name, value, most in (
            ("a strength", strength, 1),
            ("denoising", denoise, 1),
            ("grain", grain, 64),
        ):
            if not 0 <= value <= most:
                raise ValueError(f"{name} must be from 0 to {most}, not {value}")
        self._native = _native.Upscaler(model, model_dir, str(device), variant, (strength, denoise, grain))
        self._asked_scale = scale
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
        self,
        picture: NDArray[Sample],
        *,
        size: Size | None = None,
        out: NDArray[Sample] | None = None,
        seed: int = 0,
    ) -> NDArray[Sample]: ...
    @overload
    def __call__(self, picture: Image, *, size: Size | None = None, seed: int = 0) -> Image: ...
    def __call__(
        self, picture: Any, *, size: Size | None = None, out: Array | None = None, seed: int = 0
    ) -> Any:
        """Returns the kind of picture that it is given. Floats run from 0 to 1.

        `size`, a width and a height, replaces the scale. So does `out`, an array to fill and return.
        Each `seed` gives other grain.
        """
        return self._make(picture, size, out, seed, None)

    @overload
    def interpolate(
        self,
        first: NDArray[Sample],
        second: NDArray[Sample],
        share: float = 0.5,
        *,
        size: Size | None = None,
        seed: int = 0,
    ) -> NDArray[Sample]: ...
    @overload
    def interpolate(
        self, first: Image, second: Image, share: float = 0.5, *, size: Size | None = None, seed: int = 0
    ) -> Image: ...
    def interpolate(
        self, first: Any, second: Any, share: float = 0.5, *, size: Size | None = None, seed: int = 0
    ) -> Any:
        """Upscales the frame at `share` of the way from `first` to `second`. Across a cut that is `first`."""
        return self._make(first, size, None, seed, (second, share))

    def _make(
        self, picture: Any, size: Size | None, out: Array | None, seed: int, towards: tuple[Any, float] | None
    ) -> Any:
        pillow = sys.modules.get("PIL.Image")
        if pillow and isinstance(picture, pillow.Image):
            from . import _pillow

            towards = towards and (_pillow.to_array(towards[0]), towards[1])
            return _pillow.like(picture, self._make(_pillow.to_array(picture), size, None, seed, towards))
        if not isinstance(picture, np.ndarray):
            kind = type(picture).__name__
            raise TypeError(f"a picture must be a NumPy array or a Pillow image, not a {kind}")
        _arrays.check(picture)
        if towards and (np.shape(towards[0]), getattr(towards[0], "dtype", None)) != (
            picture.shape,
            picture.dtype,
        ):
            raise ValueError("the two frames must have one shape and one type")
        if out is None:
            width, height = _checked(size) or self.size_of_result(picture.shape[1], picture.shape[0])
            out = self._results.empty((height, width, *picture.shape[2:]), picture.dtype.newbyteorder("="))
        else:
            _check_out(out, picture, size)
        pixels, when = (
            (_arrays.channels(picture), 8 * picture.itemsize),
            towards and (_arrays.rows(towards[0]), towards[1]),
        )
        self._native.run(_arrays.rows(picture), _arrays.rows(out), pixels, (seed, when))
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
        **settings: object,
    ) -> Saved:
        """Does what `vkupscale INPUT -o OUTPUT` does, for a picture, an animation, a comic or a video.

        Metadata is kept. The result appears whole or not at all, and never replaces the input. `settings`
        are a file's further flags, such as `crop="auto"` or `interpolate=60`.
        """
        if quality is not None and not 1 <= quality <= 100:
            raise ValueError(f"a quality must be from 1 to 100, not {quality}")
        if wrong := settings.keys() & NOT_FOR_ONE_FILE.split():
            raise TypeError(f"{min(wrong)} is for an Upscaler or for upscale_files, and not for one file")
        if size is not None:
            settings["width"], settings["height"] = _checked(size) or size
        if not settings.keys() & {"scale", "width", "height", "fit", "print"}:
            settings["scale"] = self._asked_scale
        stated = pairs({"quality": quality, "strip": strip, **settings})
        width, height, frames, model, seconds, notices = self._native.run_file(input, output, stated)
        for notice in notices:
            warnings.warn(f"{os.fspath(input)}: {notice}", stacklevel=2)
        return Saved(width, height, frames, model, seconds)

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
    denoise: float = 1.0,
    grain: float = 0.0,
    model_dir: Name = MODEL_FOLDER,
    **settings: object,
) -> Saved:
    """`Upscaler.upscale_file` for one file. For many, keep an `Upscaler`."""
    upscaler = Upscaler(
        model, scale, device, variant, strength=strength, denoise=denoise, grain=grain, model_dir=model_dir
    )
    return upscaler.upscale_file(input, output, size=size, quality=quality, strip=strip, **settings)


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
