"""JPEG's losses, on the GPU."""

import io
import math
from collections.abc import Iterable

import torch
import torch.nn.functional as F
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from torch import Tensor

from .pairs import chance, choose, to_levels

MACROBLOCK = 16
SUBSAMPLED = 0.75  # of the pictures
TO_YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def quantisation_tables(quality: int) -> list[list[int]]:
    """libjpeg's, for Y, Cb and Cr."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", quality=quality)
    tables = JpegImageFile(io.BytesIO(file.getvalue())).quantization
    return [tables[0], tables[1], tables[1]]


class Jpeg:
    """For squares of one `side`. Each gets one of `qualities`."""

    def __init__(self, side: int, qualities: Iterable[int], device: torch.device) -> None:
        self.side, self.padded = side, (math.ceil(side / MACROBLOCK) + 1) * MACROBLOCK
        tables = torch.tensor([quantisation_tables(quality) for quality in qualities])
        self.tables = (tables.view(-1, 3, 8, 8) / 255).to(device)
        cosines = torch.cos(torch.arange(8)[:, None] * (torch.arange(8) + 0.5) * math.pi / 8)
        self.dct = torch.block_diag(*[F.normalize(cosines)] * (self.padded // 8)).to(device)
        self.to_ycbcr, self.to_rgb = TO_YCBCR.to(device), TO_YCBCR.inverse().to(device)

    def __call__(self, pictures: Tensor) -> Tensor:
        # A network must find the grid of blocks by itself, not by counting from the crop's edge.
        margins = torch.randint(MACROBLOCK, (2, 1), device=pictures.device)
        along = torch.arange(self.padded, device=pictures.device)
        rows, columns = (along - margins).clamp(0, self.side - 1)
        decoded = self.coded(pictures[:, :, rows][..., columns])
        rows, columns = along[: self.side] + margins
        return decoded[:, :, rows][..., columns]

    def coded(self, pictures: Tensor) -> Tensor:
        tables = choose(self.tables, len(pictures))
        planes = torch.einsum("oc,nchw->nohw", self.to_ycbcr, pictures - 128 / 255)
        full = self.quantised(planes, tables)
        halved = self.quantised(F.avg_pool2d(planes[:, 1:], 2), tables[:, 1:])
        doubled = F.interpolate(halved, scale_factor=2, mode="bilinear")
        planes = torch.cat([full[:, :1], torch.where(chance(SUBSAMPLED, pictures), doubled, full[:, 1:])], 1)
        return to_levels(torch.einsum("oc,nchw->nohw", self.to_rgb, planes) + 128 / 255)

    def quantised(self, planes: Tensor, tables: Tensor) -> Tensor:
        side = planes.shape[2]
        dct, steps = self.dct[:side, :side], tables.repeat(1, 1, side // 8, side // 8)
        return dct.T @ ((dct @ planes @ dct.T / steps).round() * steps) @ dct
