"""What befalls video: crops are set in motion, shrunk, and sent through ffmpeg's encoders."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor

from . import pairs
from .pictures import CROP

ACROSS = 6  # crops on a side of a frame
FRAMES, FRAMES_KEPT = 14, 4
FASTEST = 9  # large pixels a frame
MOST_TURN = 0.02  # radians a frame, and as much growth and shear
CLOSE, MOST_ZOOM = 0.5, 5
NOISY, MOST_NOISE = 0.4, 6 / 255
FILTERS = [Resampling.BICUBIC] * 4 + [Resampling.LANCZOS, Resampling.BOX, Resampling.BILINEAR]
# Each encoder's share, its option for quality with a range of that, and its other options.
ENCODERS = [
    (10, "-crf", (22, 38), "-c:v libx264"),
    (2, "-crf", (22, 34), "-c:v libx264 -preset veryfast"),
    (3, "-crf", (8, 22), "-c:v libx264"),
    (2, "-crf", (24, 36), "-c:v libx265 -preset fast -x265-params log-level=none"),
    (1, "-crf", (30, 50), "-c:v libvpx-vp9 -b:v 0 -cpu-used 5"),
    (1, "-q:v", (3, 12), "-c:v mpeg2video -bf 2"),
    (1, "-q:v", (3, 12), "-c:v mpeg4"),
]


def filmed(crops: Tensor) -> Tensor:
    """Frames shaped [frame, crop, y, x]. Each crop drifts and turns, as under a camera in the hand."""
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
        return F.grid_sample(crops, grid, "bicubic", "reflection", align_corners=False)[:, 0].clamp(0, 1)

    moments = [[frame - FRAMES // 2 + shutter * part / 3 for part in range(4)] for frame in range(FRAMES)]
    return torch.stack([torch.stack([view(time) for time in times]).mean(0) for times in moments])


def coded(frames: Tensor, rng: random.Random) -> Tensor:
    """Luma as bytes shaped [frame, 1, y, x], after a random encoder and its decoder."""
    _, option, qualities, others = rng.choices(ENCODERS, [entry[0] for entry in ENCODERS])[0]
    side = frames.shape[2]
    planes = F.pad(frames.flatten(1), (0, side * side // 2), value=128)
    ffmpeg, raw = ["ffmpeg", "-v", "error"], ["-f", "rawvideo", "-pix_fmt", "yuv420p"]
    encode = [*raw, "-s", f"{side}x{side}", "-i", "-", *others.split(), option, str(rng.randint(*qualities))]
    data = planes.numpy().tobytes()
    try:
        for step in ([*encode, "-f", "matroska"], ["-i", "-", "-fps_mode", "passthrough", *raw]):
            data = subprocess.check_output([*ffmpeg, *step, "-"], input=data)
    except FileNotFoundError:
        sys.exit("the video models need ffmpeg on the PATH")
    planes = torch.frombuffer(bytearray(data), dtype=torch.uint8).view(planes.shape)
    return planes[:, : side * side].reshape(frames.shape)


def clip(crops: Tensor, scale: int, rng: random.Random) -> tuple[Tensor, Tensor]:
    """Small and large crops from a few frames of one clip, as bytes in video's range."""
    chosen = pairs.vary_tone(pairs.luma(pairs.random_views(crops, ACROSS**2, CROP)))
    large = (16 + 219 * filmed(chosen)) / 255
    small = pairs.shrink(large, pairs.resizing_matrix(CROP, CROP // scale, rng.choice(FILTERS)).to(large))
    if rng.random() < NOISY:
        small = pairs.to_levels(small + torch.randn_like(small) * rng.random() * MOST_NOISE)
    side = CROP // scale
    grid = (ACROSS * side,) * 2
    frames = F.fold(small.flatten(2).mT * 255, grid, side, stride=side).round().byte()
    kept = rng.sample(range(FRAMES), FRAMES_KEPT)
    decoded = coded(frames.cpu(), rng)[kept].to(large)
    small = F.unfold(decoded, side, stride=side).mT.reshape(-1, 1, side, side)
    return small.byte(), (large[kept].reshape(-1, 1, CROP, CROP) * 255).round().byte()


def coded_pairs(crops: Tensor, scale: int, count: int) -> pairs.Bank:
    """An encoder is too slow to run at every step, so its pairs are made once."""
    rng = random.Random(int(torch.randint(1 << 30, ())))
    rngs = [random.Random(rng.random()) for _ in range(count // (ACROSS**2 * FRAMES_KEPT) + 1)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clips = list(pool.map(partial(clip, crops, scale), rngs))
    return pairs.Bank(*map(torch.cat, zip(*clips, strict=True)))
