"""Times the community's transformers beside PyTorch, on one device in one run.

Example: python scripts/transformers_benchmark.py target/release/vkupscale
Needs spandrel, and torch with CUDA unless --cpu is given.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from spandrel.architectures import DAT, DRCT, HAT, RGT, OmniSR, SwinIR
from torch import nn

from cuda_timing import eager_ms
from families_benchmark import Result, chart
from lively import enliven

SIX = [6] * 6
FAMILIES: dict[str, tuple[str, Callable[[], nn.Module]]] = {
    "swinir": (
        "SwinIR ×4",
        partial(
            SwinIR.SwinIR,
            embed_dim=180,
            depths=SIX,
            num_heads=SIX,
            mlp_ratio=2,
            window_size=8,
            upsampler="nearest+conv",
            upscale=4,
        ),
    ),
    "dat2": (
        "DAT2 ×4",
        partial(DAT.DAT, depth=SIX, num_heads=SIX, split_size=[8, 32], expansion_factor=2, upscale=4),
    ),
    "rgt": (
        "RGT ×4",
        partial(RGT.RGT, depth=[6] * 8, num_heads=[6] * 8, mlp_ratio=2, split_size=[8, 32], upscale=4),
    ),
    "hat": (
        "HAT ×4",
        partial(HAT.HAT, embed_dim=180, depths=SIX, num_heads=SIX, mlp_ratio=2, window_size=16, upscale=4),
    ),
    "drct": ("DRCT ×4", partial(DRCT.DRCT, upsampler="pixelshuffle", upscale=4)),
    "omnisr": ("OmniSR ×4", partial(OmniSR.OmniSR, res_num=5, up_scale=4)),
}


def pytorch_on_gpu(network: nn.Module, width: int, height: int) -> float:
    """The better of autocast and plain fp16. The masks are made on the GPU, which spandrel would not do."""
    with torch.device("cuda"):
        picture = torch.rand(1, 3, height, width)
        with torch.autocast("cuda", torch.float16):
            times = [eager_ms(partial(network.cuda(), picture), 3)]
        # Some families mix their types, and run only under autocast.
        with contextlib.suppress(RuntimeError):
            times.append(eager_ms(partial(network.half(), picture.half()), 3))
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the vkupscale program")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--size", default="640x384")
    parser.add_argument("--cpu", action="store_true", help="both on the CPU, in fp32")
    parser.add_argument("--chart", type=Path, help="draw everything into this SVG file")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True

    results = []
    for title, build in map(FAMILIES.__getitem__, arguments.families):
        with tempfile.TemporaryDirectory() as name:
            network, path = enliven(build(), torch.rand(1, 3, 32, 32)), Path(name, "model.pth")
            torch.save(network.state_dict(), path)
            command = [arguments.binary, "bench", "--json", "-n", path, "--size", arguments.size]
            command += ["-g", "cpu"] if arguments.cpu else ["--variant", "coopmat", "--variant", "blocked"]
            report = json.loads(subprocess.check_output(command))
        if arguments.cpu:
            peer = eager_ms(partial(network, torch.rand(1, 3, height, width)), 3)
        else:
            peer = pytorch_on_gpu(network, width, height)
        rows = report["variants"]
        names = ["vkupscale", "with no matrix units"]
        times = {name: row["network_ms"] for name, row in zip(names, rows, strict=False)}
        results.append(Result(title, {**times, "PyTorch": peer}))
        print(f"{title}: PyTorch {peer:.1f} ms", end="")
        for row in rows:
            ms = row["network_ms"]
            print(f"; {row['variant']} {ms:.1f} ms, {peer / ms:.2f}x, error {row['max_error']}", end="")
        print(flush=True)
    if arguments.chart:
        arguments.chart.write_text(chart(results, f"{width}×{height} input, fp16, {report['device']}"))


if __name__ == "__main__":
    main()
