"""A VapourSynth filter."""

import functools
import math
import os
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import vapoursynth as vs

from . import _native
from ._arrays import Array, rows
from ._lists import MODEL_FOLDER
from ._upscaler import Upscaler

__all__ = ["upscale"]

# VapourSynth calls a Python filter for one frame at a time, so so many filters take turns.
LANES = 4
# By `_ChromaLocation`, as shares of the width and height of the pixels that a sample stands for.
SITINGS = [(0.25, 0.5), (0.5, 0.5), (0.25, 0.25), (0.5, 0.25), (0.25, 0.75), (0.5, 0.75)]
FLOAT_GREY = 128 / 255
# Repeated drawings are looked for this many frames each way.
REACH = 4
# A share of the way between two frames is a whole number of these parts, as on the command line.
PARTS = 60
MOST_FRAMES = (1 << 31) - 1

# mpv runs its script again at every seek and every change of size, and making an upscaler is slow.
_upscaler = functools.lru_cache(maxsize=4)(Upscaler)


def upscale(
    clip: vs.VideoNode,
    model: str | os.PathLike[str] = "auto",
    scale: float | None = None,
    device: str | int = "auto",
    variant: str = "auto",
    *,
    strength: float = 1.0,
    denoise: float = 1.0,
    grain: float = 0.0,
    interpolate: str | float | Fraction | None = None,
    fps: float | Fraction | None = None,
    model_dir: str | os.PathLike[str] = MODEL_FOLDER,
) -> vs.VideoNode:
    """A larger clip in the same format, with the same frame properties. Most arguments are `Upscaler`'s.

    `interpolate` is a rate, such as 60, or a factor, such as "2x". `fps` is for a clip that states no rate.
    """
    kind = clip.format
    if not (kind and clip.width):
        raise ValueError("a clip must keep one format and one size")
    if kind.sample_type == vs.INTEGER and kind.bits_per_sample > 16:
        raise ValueError(f"a clip must have 8 to 16 bits or floats, not {kind.name}")
    made_with = functools.partial(
        _upscaler, strength=strength, denoise=denoise, grain=grain, model_dir=os.fspath(model_dir)
    )
    upscaler = made_with(os.fspath(model), scale, device, variant)
    if model == "auto" and variant == "auto":
        upscaler = made_with("video" if upscaler.device == "cpu" else "steady", scale, device)
    width, height = upscaler.size_of_result(clip.width, clip.height)
    width, height = width + -width % (1 << kind.subsampling_w), height + -height % (1 << kind.subsampling_h)
    core, rate = vs.core.core, _rate(fps) if fps else clip.fps
    factor = Fraction(1) if interpolate is None else _factor(interpolate, rate)
    shape = core.std.BlankClip(
        clip,
        width=width,
        height=height,
        length=min(math.ceil(clip.num_frames * factor), MOST_FRAMES),
        keep=True,
    )
    if rate and interpolate is not None:
        shape = core.std.AssumeFPS(
            shape, fpsnum=(rate * factor).numerator, fpsden=(rate * factor).denominator
        )

    def make(n: int, frames: Sequence[vs.VideoFrame], at: int) -> vs.VideoFrame:
        own = frames[at]
        if own.props.get("_FieldBased"):
            raise ValueError(f"frame {n} is interlaced; deinterlace it, or use std.SetFieldBased(0)")
        result = core.create_video_frame(kind, width, height)
        result.props.update(own.props)
        duration = [own.props.get(name) for name in ("_DurationNum", "_DurationDen")]
        if factor != 1 and isinstance(duration[0], int) and isinstance(duration[1], int) and duration[1]:
            shorter = Fraction(duration[0], duration[1]) / factor
            result.props.update(_DurationNum=shorter.numerator, _DurationDen=shorter.denominator)
        first, last = (
            _native.drawings_around([rows(_luma(frame)) for frame in frames], at)
            if len(frames) > 1
            else (at, at)
        )
        parts = round(PARTS * (at - first + n / factor % 1) / (last - first)) if last > first else 0
        _fill(
            upscaler,
            frames[first],
            result,
            n,
            (frames[last], min(parts, PARTS - 1) / PARTS) if parts else None,
        )
        return result

    if interpolate is None:
        lanes = [core.std.ModifyFrame(shape, clip, lambda n, f: make(n, [f], 0)) for _ in range(LANES)]
        return core.std.FrameEval(shape, lambda n: lanes[n % LANES], clip_src=lanes)

    def between(n: int) -> vs.VideoNode:
        at = min(math.floor(n / factor), clip.num_frames - 1)
        near = range(max(at - REACH, 0), min(at + REACH + 1, clip.num_frames))
        return core.std.ModifyFrame(
            shape,
            [clip[index] for index in near],
            lambda n, f: make(n, f if len(near) > 1 else [f], at - near.start),
        )

    core.std.SetVideoCache(clip, mode=1, fixedsize=True, maxsize=8 * REACH)
    return core.std.FrameEval(shape, between, clip_src=[clip])


def _rate(stated: str | float | Fraction) -> Fraction:
    """29.97 and its like are short for a rate that is a thousandth slow."""
    rate = Fraction(stated)
    slow = Fraction(round(rate * 1001 / 1000) * 1000, 1001)
    return slow if rate > 20 and abs(slow - rate) < 0.005 else rate.limit_denominator(1001)


def _factor(interpolate: str | float | Fraction, rate: Fraction) -> Fraction:
    if isinstance(interpolate, str) and interpolate.lower().endswith("x"):
        factor = Fraction(interpolate[:-1])
    elif not rate:
        raise ValueError('the clip states no rate, so give its fps, or a factor such as "2x"')
    else:
        factor = _rate(interpolate) / rate
    if factor <= 0:
        raise ValueError(f"frames cannot be interpolated to {interpolate}")
    return factor


def _luma(frame: vs.VideoFrame) -> Array:
    """Returns the plane that shows most, in 8 bits."""
    kind = frame.format
    plane = np.asarray(frame[1 if kind.color_family == vs.RGB else 0])
    if kind.sample_type == vs.FLOAT:
        return (255 * plane.clip(0, 1)).astype(np.uint8)
    return plane if kind.bits_per_sample == 8 else (plane >> kind.bits_per_sample - 8).astype(np.uint8)


def _fill(
    upscaler: Upscaler,
    frame: vs.VideoFrame,
    result: vs.VideoFrame,
    seed: int,
    towards: tuple[vs.VideoFrame, float] | None,
) -> None:
    kind, is_full = frame.format, _is_full_range(frame)
    targets = [np.asarray(result[plane]) for plane in range(kind.num_planes)]
    is_float = kind.sample_type == vs.FLOAT
    is_native = kind.bits_per_sample in (8, 10, 16) and not is_float
    levels = [_to_float(kind, plane, is_full) for plane in range(kind.num_planes)]
    bits, large = (
        (kind.bits_per_sample, targets)
        if is_native
        else (32, [np.empty(plane.shape, np.float32) for plane in targets])
    )

    def planes(source: vs.VideoFrame) -> list[Array]:
        own: list[Array] = [np.asarray(source[plane]) for plane in range(kind.num_planes)]
        if not is_native:
            own = [
                plane * np.float32(gain) + np.float32(zero)
                for plane, (gain, zero) in zip(own, levels, strict=True)
            ]
        return [np.dstack(own)] if kind.color_family == vs.RGB else own

    native, small = upscaler._native, [rows(plane) for plane in planes(frame)]
    later = towards and ([rows(plane) for plane in planes(towards[0])], towards[1])
    if kind.color_family == vs.YUV:
        steps = (1 << kind.subsampling_w, 1 << kind.subsampling_h)
        coding = (_matrix(frame), is_full, steps, _siting(frame, steps))
        native.run_planar(small, [rows(plane) for plane in large], bits, coding, (seed, later))
    elif kind.color_family == vs.GRAY:
        native.run(small[0], rows(large[0]), (1, bits), (seed, later and (later[0][0], later[1])))
    else:
        pixels = np.empty((*large[0].shape, 3), large[0].dtype)
        native.run(small[0], rows(pixels), (3, bits), (seed, later and (later[0][0], later[1])))
        for channel, plane in enumerate(large):
            plane[...] = pixels[..., channel]
    upscaler._warn()

    if not is_native:
        for target, plane, (gain, zero) in zip(targets, large, levels, strict=True):
            values: Array = (plane - np.float32(zero)) / np.float32(gain)
            target[...] = values if is_float else np.rint(values).clip(0, (1 << kind.bits_per_sample) - 1)


def _to_float(kind: vs.VideoFormat, plane: int, is_full: bool) -> tuple[float, float]:
    """The gain and the offset that give the engine's floats, which are 8-bit levels over 255."""
    is_chroma = kind.color_family == vs.YUV and plane > 0
    if kind.sample_type == vs.FLOAT:
        return 1.0, FLOAT_GREY if is_chroma else 0.0
    count = 1 << kind.bits_per_sample
    gain = 1 / (count - 1) if is_full else 256 / count / 255
    return gain, FLOAT_GREY - gain * count / 2 if is_chroma else 0.0


def _is_full_range(frame: vs.VideoFrame) -> bool:
    if frame.format.sample_type == vs.FLOAT or frame.format.color_family != vs.YUV:
        return True
    # Older releases have only the second, which counts the other way.
    return frame.props["_Range"] == 1 if "_Range" in frame.props else frame.props.get("_ColorRange") == 0


def _matrix(frame: vs.VideoFrame) -> int:
    """Without a tag, it is what players assume."""
    matrix = frame.props.get("_Matrix")
    if isinstance(matrix, int) and matrix != vs.MATRIX_UNSPECIFIED:
        return matrix
    return vs.MATRIX_BT709 if frame.width >= 1280 or frame.height > 576 else vs.MATRIX_ST170_M


def _siting(frame: vs.VideoFrame, steps: tuple[int, int]) -> tuple[float, float]:
    location = frame.props.get("_ChromaLocation")
    shares = SITINGS[location if isinstance(location, int) and 0 <= location < len(SITINGS) else 0]
    # At the edge means on the outermost pixel, however many there are.
    across, down = (0.5 + (share - 0.5) * (2 - 2 / step) for share, step in zip(shares, steps, strict=True))
    return across, down
