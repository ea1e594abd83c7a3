"""What befalls video: crops are set in motion, shrunk, and sent through ffmpeg's encoders."""

import random
import subprocess
import sys

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from torch import Tensor

from . import pairs
from .pictures import CROP

ACROSS = 6  # crops on a side of a frame
FRAMES, FRAMES_KEPT = 10, 2
FASTEST = 5  # large pixels a frame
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


def moving(crop: Tensor, rng: random.Random) -> Tensor:
    """The frames of a pan across one crop, half of them with the blur of an open shutter."""
    margin = FASTEST * (FRAMES + 1)
    wide = F.pad(crop, [margin] * 4, "reflect")
    speed = rng.choice((0, 1, 2, FASTEST))
    across, down = (rng.uniform(-speed, speed) for _ in "xy")
    moments = rng.choice(([0.0], [0.0, 0.25, 0.5, 0.75, 1.0]))

    def view(time: float) -> Tensor:
        left, top = margin + round(across * time), margin + round(down * time)
        return wide[:, top : top + CROP, left : left + CROP]

    return torch.stack([torch.stack([view(frame + at) for at in moments]).mean(0) for frame in range(FRAMES)])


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
    chosen = pairs.vary_tone(pairs.luma(pairs.random_views(crops, ACROSS**2, CROP))).cpu()
    large = torch.stack([moving(crop, rng) for crop in (16 + 219 * chosen) / 255], 1)
    small = pairs.shrink(large, pairs.resizing_matrix(CROP, CROP // scale, rng.choice(FILTERS)))
    if rng.random() < NOISY:
        small = pairs.to_levels(small + torch.randn_like(small) * rng.random() * MOST_NOISE)
    side = CROP // scale
    grid = (ACROSS * side,) * 2
    frames = F.fold(small.flatten(2).mT * 255, grid, side, stride=side).round().byte()
    kept = rng.sample(range(FRAMES), FRAMES_KEPT)
    small = F.unfold(coded(frames, rng)[kept].float(), side, stride=side).mT.reshape(-1, 1, side, side)
    return small.byte(), (large[kept].flatten(0, 1) * 255).round().byte()


def coded_pairs(crops: Tensor, scale: int, count: int) -> pairs.Bank:
    """An encoder is too slow to run at every step, so its pairs are made once."""
    rng = random.Random(int(torch.randint(1 << 30, ())))
    clips = [clip(crops, scale, rng) for _ in range(count // (ACROSS**2 * FRAMES_KEPT) + 1)]
    return pairs.Bank(*(torch.cat(parts).to(crops.device) for parts in zip(*clips, strict=True)))
