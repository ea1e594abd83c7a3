"""What befalls real pictures: other shrinking filters, blur, noise and JPEG, all on the GPU."""

import io
import math

import torch
import torch.nn.functional as F
from PIL import Image
from PIL.Image import Resampling
from PIL.JpegImagePlugin import JpegImageFile
from torch import Tensor

from .pairs import shrink, shrinking_matrix, to_levels

QUALITIES = range(20, 96)
# The shares of pictures that suffer each. About one in five escapes both.
COMPRESSED, NOISY = 0.75, 0.2
SUBSAMPLED = 0.75  # of those compressed
MOST_NOISE = 10 / 255
TO_YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def quantisation_tables(quality: int) -> list[list[int]]:
    """libjpeg's, for Y, Cb and Cr."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", quality=quality)
    tables = JpegImageFile(io.BytesIO(file.getvalue())).quantization
    return [tables[0], tables[1], tables[1]]


def blurring_matrix(side: int, sigma: float) -> Tensor:
    along = torch.arange(side)
    return (-((along[:, None] - along) ** 2) / (2 * sigma**2)).softmax(1)


class Damage:
    """For small pictures of one `side`, which must be a multiple of JPEG's 16 pixels."""

    def __init__(self, side: int, scale: int, device: torch.device) -> None:
        methods = [Resampling.BICUBIC] * 8 + [Resampling.LANCZOS, Resampling.BOX] * 2 + [Resampling.BILINEAR]
        filters = [shrinking_matrix(side, scale, method) for method in methods]
        filters += [filters[0] @ blurring_matrix(side * scale, sigma * scale) for sigma in (0.25, 0.35, 0.5)]
        self.filters = torch.stack(filters)[:, None].to(device)
        tables = torch.tensor([quantisation_tables(quality) for quality in QUALITIES])
        self.tables = (tables.view(-1, 3, 8, 8) / 255).to(device)
        cosines = torch.cos(torch.arange(8)[:, None] * (torch.arange(8) + 0.5) * math.pi / 8)
        self.dct = torch.block_diag(*[F.normalize(cosines)] * (side // 8)).to(device)
        self.to_ycbcr, self.to_rgb = TO_YCBCR.to(device), TO_YCBCR.inverse().to(device)

    def __call__(self, large: Tensor) -> Tensor:
        count, device = len(large), large.device
        compressed, noisy, subsampled, strength, colourful = torch.rand(5, count, 1, 1, 1, device=device)
        small = shrink(large, self.filters[torch.randint(len(self.filters), (count,), device=device)])
        noise = torch.randn_like(small)
        noise = torch.where(colourful < 0.5, noise, noise[:, :1])
        small = to_levels(small + noise * (noisy < NOISY) * strength * MOST_NOISE)

        # A network must find the grid of blocks by itself, not by counting from the crop's edge.
        side = small.shape[2]
        shifted = (torch.arange(side, device=device) + torch.randint(16, (2, 1), device=device)) % side
        back = shifted.argsort()
        tables = self.tables[torch.randint(len(self.tables), (count,), device=device)]
        decoded = self.jpeg(small[:, :, shifted[0]][..., shifted[1]], tables, subsampled < SUBSAMPLED)
        return torch.where(compressed < COMPRESSED, decoded[:, :, back[0]][..., back[1]], small)

    def jpeg(self, picture: Tensor, tables: Tensor, is_subsampled: Tensor) -> Tensor:
        def quantise(planes: Tensor, tables: Tensor) -> Tensor:
            side = planes.shape[2]
            dct, steps = self.dct[:side, :side], tables.repeat(1, 1, side // 8, side // 8)
            return dct.T @ ((dct @ planes @ dct.T / steps).round() * steps) @ dct

        planes = torch.einsum("oc,nchw->nohw", self.to_ycbcr, picture - 128 / 255)
        full = quantise(planes, tables)
        halved = quantise(F.avg_pool2d(planes[:, 1:], 2), tables[:, 1:])
        chroma = torch.where(
            is_subsampled, F.interpolate(halved, scale_factor=2, mode="bilinear"), full[:, 1:]
        )
        return to_levels(
            torch.einsum("oc,nchw->nohw", self.to_rgb, torch.cat([full[:, :1], chroma], 1)) + 128 / 255
        )
