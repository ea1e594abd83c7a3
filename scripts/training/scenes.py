"""Sets stills in motion, as layers that slide, turn and bend before one another."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .between import displaced

LAYERS = 3


@dataclass
class Scenes:
    first: Tensor
    second: Tensor
    moment: Tensor
    # The frame at that moment, and the motion of each of its pixels from the first frame to the second.
    truth: Tensor
    motion: Tensor


class Stage:
    """Makes batches of scenes from `stills`, which are square and hold bytes."""

    def __init__(self, stills: Tensor, batch: int) -> None:
        self.stills, self.batch, self.side = stills, batch, stills.shape[2]
        self.across = torch.linspace(-1, 1, self.side, device=stills.device)

    def uniform(self, channels: int = 1) -> Tensor:
        return torch.rand(self.batch, channels, 1, 1, device=self.stills.device)

    def normal(self, channels: int, cells: int = 1) -> Tensor:
        """Smooth noise, with so many independent values along a side."""
        coarse = torch.randn(self.batch, channels, cells, cells, device=self.stills.device)
        if cells == 1:
            return coarse
        return F.interpolate(F.interpolate(coarse, 64, mode="bicubic"), self.side, mode="bilinear")

    def texture(self) -> Tensor:
        picked = self.stills[torch.randint(len(self.stills), (self.batch,), device=self.stills.device)]
        picked = torch.where(self.uniform() < 0.3, picked.mT, picked)
        picked = torch.where(self.uniform() < 0.5, picked.flip(3), picked)
        tint = (1 - 0.6 * self.uniform() ** 2) * (1 - 0.3 * self.uniform(3) ** 2)
        return (picked / 255) ** (0.7 + 0.9 * self.uniform()) * tint

    def outline(self) -> Tensor:
        """From a few large shapes to many small ones, with thin strands in some."""
        field = self.normal(1, 5) + self.uniform() ** 2 * self.normal(1, 20)
        inside = field - 1.3 * self.uniform()
        strands = 0.02 + 0.1 * self.uniform() - (field - 0.5).abs()
        inside = torch.where(self.uniform() < 0.15, strands, inside)
        return (inside * (15 + 50 * self.uniform())).clamp(0, 1) * (self.uniform() < 0.75)

    def motion(self, speed: Tensor) -> tuple[Tensor, Tensor]:
        """Returns a layer's motion, and its mean."""
        speed = speed * self.uniform() * (self.uniform() > 0.12)
        drift = self.normal(2)
        slopes = self.normal(2) * self.across + self.normal(2) * self.across[:, None]
        bending = 0.7 * self.normal(2, 5) + 0.2 * self.uniform() * self.normal(2, 12)
        return speed * (drift + 0.5 * self.uniform() * slopes + self.uniform() ** 2 * bending), speed * drift

    def blurred(self, layer: Tensor, streak: Tensor) -> Tensor:
        """Smears a layer along `streak`, as an open shutter does, and takes some layers out of focus."""
        across = torch.fft.rfftfreq(self.side, device=layer.device)
        down = torch.fft.fftfreq(self.side, device=layer.device)[:, None]
        softness = 0.15 + 0.6 * self.uniform() + 2.5 * self.uniform() ** 6
        lens = (-2 * (torch.pi * softness) ** 2 * (across**2 + down**2)).exp()
        shutter = torch.sinc(streak[:, :1] * across + streak[:, 1:] * down)
        return torch.fft.irfft2(torch.fft.rfft2(layer) * (lens * shutter))

    def scenes(self) -> Scenes:
        moment = torch.where(self.uniform() < 0.5, 0.5, 0.05 + 0.9 * self.uniform())
        speed = (0.5 + 36 * self.uniform() ** 2) * torch.where(self.uniform() < 0.15, 2, 1)
        shutter = 0.6 * self.uniform() * (self.uniform() < 0.65)
        # The three views are of the first frame, the wanted one and the second.
        times = torch.stack([moment, 0 * moment, moment - 1])

        def views(layer: Tensor, motion: Tensor, drift: Tensor) -> Tensor:
            layers = self.blurred(layer, shutter * drift).repeat(3, 1, 1, 1)
            # No view is aligned with the still's pixels, or it would be the sharpest.
            offsets = (times * motion + self.uniform(2)).flatten(0, 1)
            return displaced(layers, offsets, "bicubic", "reflection").unflatten(0, (3, -1))

        backdrop = self.texture()
        motion, camera = self.motion(speed)
        frames = views(backdrop, motion, camera)
        for _ in range(LAYERS - 1):
            # Parts of one thing look alike, and move nearly alike.
            texture = torch.where(self.uniform() < 0.25, backdrop.roll((37, 21), (2, 3)), self.texture())
            carried = camera * (self.uniform() < 0.4)
            own, drift = (part + carried for part in self.motion(speed))
            cover = self.outline()
            layer = views(torch.cat([texture * cover, cover], 1), own, drift)
            covers = layer[:, :, 3:].clamp(0, 1)
            frames = frames * (1 - covers) + layer[:, :, :3]
            motion = torch.where(covers[1] > 0.5, own, motion)

        light = 0.06 * self.uniform() ** 2 * (self.normal(1, 4) + self.uniform() * self.normal(1, 16))
        frames = (frames * (1 + times * light)).clamp(0, 1)
        noise = (0.001 + 0.015 * self.uniform() ** 3) * torch.randn_like(frames[::2])
        first, second = frames[::2] + noise
        return Scenes(first, second, moment, frames[1], motion)
