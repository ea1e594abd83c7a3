"""A VapourSynth filter."""

import os

import numpy as np
import vapoursynth as vs

from ._arrays import Array, rows
from ._lists import MODEL_FOLDER
from ._upscaler import Upscaler

__all__ = ["upscale"]

# VapourSynth calls a Python filter for one frame at a time, so so many filters take turns.
LANES = 4
# By `_ChromaLocation`, as shares of the width and height of the pixels that a sample stands for.
SITINGS = [(0.25, 0.5), (0.5, 0.5), (0.25, 0.25), (0.5, 0.25), (0.25, 0.75), (0.5, 0.75)]
FLOAT_GREY = 128 / 255


def upscale(
    clip: vs.VideoNode,
    model: str | os.PathLike[str] = "auto",
    scale: float | None = None,
    device: str | int = "auto",
    variant: str = "auto",
    *,
    strength: float = 1.0,
    model_dir: str | os.PathLike[str] = MODEL_FOLDER,
) -> vs.VideoNode:
    """A larger clip in the same format, with the same frame properties. The arguments are `Upscaler`'s."""
    kind = clip.format
    if not (kind and clip.width):
        raise ValueError("a clip must keep one format and one size")
    if kind.sample_type == vs.INTEGER and kind.bits_per_sample > 16:
        raise ValueError(f"a clip must have 8 to 16 bits or floats, not {kind.name}")
    upscaler = Upscaler(model, scale, device, variant, strength=strength, model_dir=model_dir)
    if model == "auto" and variant == "auto":
        for_video = "video" if upscaler.device == "cpu" else "steady"
        upscaler = Upscaler(for_video, scale, device, strength=strength, model_dir=model_dir)
    width, height = upscaler.size_of_result(clip.width, clip.height)
    width, height = width + -width % (1 << kind.subsampling_w), height + -height % (1 << kind.subsampling_h)
    core = vs.core.core

    def make(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        if f.props.get("_FieldBased"):
            raise ValueError(f"frame {n} is interlaced; deinterlace it, or use std.SetFieldBased(0)")
        result = core.create_video_frame(kind, width, height)
        result.props.update(f.props)
        _fill(upscaler, f, result)
        return result

    shape = core.std.BlankClip(clip, width=width, height=height, keep=True)
    lanes = [core.std.ModifyFrame(shape, clip, make) for _ in range(LANES)]
    return core.std.FrameEval(shape, lambda n: lanes[n % LANES], clip_src=lanes)


def _fill(upscaler: Upscaler, frame: vs.VideoFrame, result: vs.VideoFrame) -> None:
    kind, is_full = frame.format, _is_full_range(frame)
    small, targets = (
        [np.asarray(each[plane]) for plane in range(kind.num_planes)] for each in (frame, result)
    )
    is_float = kind.sample_type == vs.FLOAT
    is_native = kind.bits_per_sample in (8, 10, 16) and not is_float
    bits, large = kind.bits_per_sample, targets
    if not is_native:
        levels = [_to_float(kind, plane, is_full) for plane in range(kind.num_planes)]
        small = [
            plane * np.float32(gain) + np.float32(zero)
            for plane, (gain, zero) in zip(small, levels, strict=True)
        ]
        bits, large = 32, [np.empty(plane.shape, np.float32) for plane in targets]

    native = upscaler._native
    if kind.color_family == vs.YUV:
        steps = (1 << kind.subsampling_w, 1 << kind.subsampling_h)
        coding = (_matrix(frame), is_full, steps, _siting(frame, steps))
        native.run_planar([rows(plane) for plane in small], [rows(plane) for plane in large], bits, coding)
    elif kind.color_family == vs.GRAY:
        native.run(rows(small[0]), rows(large[0]), 1, bits)
    else:
        pixels = np.empty((*large[0].shape, 3), large[0].dtype)
        native.run(rows(np.dstack(small)), rows(pixels), 3, bits)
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
