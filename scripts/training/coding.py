"""What befalls video: crops are set in motion, shrunk, and sent through ffmpeg's encoders."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor

from . import damage, pairs
from .pictures import CROP

ACROSS = 6  # crops on a side of a frame
FRAMES, FRAMES_KEPT = 14, 4
FASTEST = 9  # large pixels a frame
MOST_TURN = 0.02  # radians a frame, and as much growth and shear
CLOSE, MOST_ZOOM = 0.5, 5
NOISY, MOST_NOISE = 0.4, 6 / 255
MOST_GRAIN = 9  # levels
FILTERS = [Resampling.BICUBIC] * 4 + [Resampling.LANCZOS, Resampling.BOX, Resampling.BILINEAR]
# Fields are woven into frames before the encoder, and deinterlaced afterwards as vkupscale does it.
WEAVING = "-vf tinterlace=interleave_top,setfield=tff -flags +ildct+ilme"
UNWEAVING = "-vf bwdif=mode=send_field:parity=tff:deint=all"
EXACT_COLOURS = "-sws_flags bicubic+accurate_rnd+full_chroma_int"


@dataclass(frozen=True)
class Encoder:
    share: float
    options: str
    # The option for quality, and its range.
    quality: tuple[str, int, int]
    is_interlaced: bool = False


@dataclass(frozen=True)
class Footage:
    pairs: int
    encoders: tuple[Encoder, ...]
    # The share of clips with clumped, coloured grain.
    grainy: float = 0


X264, QUICK_X264 = "-c:v libx264", "-c:v libx264 -preset veryfast"
X265, VP9 = "-c:v libx265 -preset fast -x265-params log-level=none", "-c:v libvpx-vp9 -b:v 0 -cpu-used 5"
MPEG2, MPEG4 = "-c:v mpeg2video -bf 2", "-c:v mpeg4"
STREAMED = (
    Encoder(10, X264, ("-crf", 22, 38)),
    Encoder(2, QUICK_X264, ("-crf", 22, 34)),
    Encoder(3, X264, ("-crf", 8, 22)),
    Encoder(2, X265, ("-crf", 24, 36)),
    Encoder(1, VP9, ("-crf", 30, 50)),
    Encoder(1, MPEG2, ("-q:v", 3, 12)),
    Encoder(1, MPEG4, ("-q:v", 3, 12)),
)
COLLECTED = (
    Encoder(11, X264, ("-crf", 17, 32)),
    Encoder(1.5, QUICK_X264, ("-crf", 18, 30)),
    Encoder(1.5, X264, ("-crf", 4, 17)),
    Encoder(1, X265, ("-crf", 20, 32)),
    Encoder(1, VP9, ("-crf", 24, 44)),
    Encoder(1.5, MPEG2, ("-q:v", 2, 10)),
    Encoder(1.5, MPEG2, ("-q:v", 2, 8), is_interlaced=True),
    Encoder(1, MPEG4, ("-q:v", 2, 10)),
)


def filmed(crops: Tensor) -> Tensor:
    """Shaped [frame, crop, channel, y, x]. Each crop drifts and turns, as under a camera in the hand."""
    count, device = len(crops), crops.device

    def spread(*shape: int) -> Tensor:
        return 2 * torch.rand(count, *shape, device=device) - 1

    # Much video is softer than a photograph, so some clips are seen from close by.
    is_close = torch.rand((), device=device) < CLOSE
    zoom = torch.where(is_close, MOST_ZOOM ** spread(1, 1).abs(), 1)
    pace = spread(1, 1).abs() ** 2 * (torch.rand((), device=device) < 0.9)
    velocity = pace * torch.cat([spread(2, 2) * MOST_TURN, spread(2, 1) * 2 * FASTEST / CROP], 2)
    shutter = (spread(1, 1) > 0) * spread(1, 1).abs()
    still = torch.eye(2, 3, device=device)

    def view(time: Tensor) -> Tensor:
        grid = F.affine_grid((still + velocity * time) / zoom, list(crops.shape), align_corners=False)
        return F.grid_sample(crops, grid, "bicubic", "reflection", align_corners=False).clamp(0, 1)

    moments = [[frame - FRAMES // 2 + shutter * part / 3 for part in range(4)] for frame in range(FRAMES)]
    return torch.stack([torch.stack([view(time) for time in times]).mean(0) for times in moments])


def through_ffmpeg(data: bytes, options: str) -> bytes:
    try:
        return subprocess.check_output(["ffmpeg", "-v", "error", *options.split(), "-"], input=data)
    except FileNotFoundError:
        sys.exit("the video models need ffmpeg on the PATH")


def coded(frames: Tensor, encoder: Encoder, rng: random.Random) -> Tensor:
    """Bytes shaped [frame, channel, y, x], after the encoder and its decoder. One channel is luma."""
    side, is_luma = frames.shape[2], frames.shape[1] == 1
    samples = F.pad(frames.flatten(1), (0, side**2 // 2), value=128) if is_luma else frames.movedim(1, 3)
    raw = f"-f rawvideo -pix_fmt {'yuv420p' if is_luma else 'rgb24'}"
    weaving, unweaving = (WEAVING, UNWEAVING) if encoder.is_interlaced else ("", "")
    quality = f"{encoder.quality[0]} {rng.randint(*encoder.quality[1:])}"
    encoding = f"{EXACT_COLOURS} {weaving} -pix_fmt yuv420p {encoder.options} {quality} -threads 1"
    data = through_ffmpeg(samples.numpy().tobytes(), f"{raw} -s {side}x{side} -i - {encoding} -f matroska")
    data = through_ffmpeg(data, f"-i - -fps_mode passthrough {EXACT_COLOURS} {unweaving} {raw}")
    samples = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(samples.shape)
    return samples[:, : side**2].reshape(frames.shape) if is_luma else samples.movedim(3, 1)


def clip(
    crops: Tensor, footage: Footage, scale: int, channels: int, rng: random.Random
) -> tuple[Tensor, Tensor]:
    """Small and large crops from one clip, as bytes. Each is followed by the same crop a frame later."""
    side, views = CROP // scale, pairs.random_views(crops, ACROSS**2, CROP, shuffled=0.3)
    if channels == 1:
        large = (16 + 219 * filmed(pairs.vary_tone(pairs.luma(views)))) / 255
    else:
        large = filmed(pairs.vary_tone(views))
    small = pairs.shrink(large, pairs.resizing_matrix(CROP, side, rng.choice(FILTERS)).to(large))
    if rng.random() < footage.grainy:
        small = damage.grain(side, MOST_GRAIN, small.device)(small.flatten(0, 1)).view_as(small)
    elif rng.random() < NOISY:
        small = pairs.to_levels(small + torch.randn_like(small[:, :, :1]) * rng.random() ** 2 * MOST_NOISE)
    frames = F.fold(small.flatten(2).mT * 255, (ACROSS * side,) * 2, side, stride=side).round().byte()
    # A network must find the grid of blocks by itself, not by counting from the crop's edge.
    down, across = rng.randrange(16), rng.randrange(16)
    [encoder] = rng.choices(footage.encoders, [encoder.share for encoder in footage.encoders])
    kept = [first + later for first in rng.sample(range(FRAMES - 1), FRAMES_KEPT // 2) for later in (0, 1)]
    decoded = coded(frames.roll((down, across), (2, 3)).cpu(), encoder, rng)[kept].to(large)
    small = F.unfold(decoded.roll((-down, -across), (2, 3)), side, stride=side).permute(2, 0, 1)
    large = (large[kept].transpose(0, 1).flatten(0, 1) * 255).round()
    return small.reshape(-1, channels, side, side).byte(), large.byte()


def coded_pairs(crops: Tensor, footage: Footage, scale: int, channels: int, count: int) -> pairs.Bank:
    """An encoder is too slow to run at every step, so its pairs are made once."""
    rng = random.Random(int(torch.randint(1 << 30, ())))
    rngs = [random.Random(rng.random()) for _ in range(count // (ACROSS**2 * FRAMES_KEPT) + 1)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clips = list(pool.map(partial(clip, crops, footage, scale, channels), rngs))
    return pairs.Bank(*map(torch.cat, zip(*clips, strict=True)))
