"""Times the Python package from array to array, beside `host_ms` and spandrel, and in VapourSynth.

Example: python scripts/python_benchmark.py
Needs the installed wheel, vapoursynth, spandrel, and torch with CUDA unless --cpu is given.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import spandrel
import torch
import vapoursynth as vs
from numpy.typing import NDArray

import vkupscale
from families_benchmark import FAMILIES, with_lively_weights
from vkupscale.vapoursynth import upscale


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """After three calls that do not count."""
    times = timeit.repeat(call, number=1, repeat=3)
    return 1e3 * statistics.median(timeit.repeat(call, number=1, repeat=max(3, int(seconds / min(times)))))


def host_ms(model: str | Path, size: str, device: str) -> float:
    command: list[str | Path] = [sys.executable, "-m", "vkupscale", "bench", "--json", "--variant", "auto"]
    report = json.loads(subprocess.check_output([*command, "-n", model, "--size", size, "-g", device]))
    return float(report["variants"][0]["host_ms"])


def peer_ms(path: Path, picture: NDArray[np.uint8], on_cpu: bool, seconds: float) -> float:
    """The better of its two memory layouts, in fp16 on a GPU, with bytes crossing the bus both ways."""
    place, dtype = ("cpu", torch.float32) if on_cpu else ("cuda", torch.float16)
    network = spandrel.ModelLoader().load_from_file(path).model.eval().to(place, dtype)

    def run(layout: torch.memory_format) -> NDArray[np.uint8]:
        small = torch.from_numpy(picture).to(place).permute(2, 0, 1)[None].to(dtype) / 255
        large = network(small.contiguous(memory_format=layout))[0].permute(1, 2, 0)
        return large.mul(255).round_().clamp_(0, 255).byte().contiguous().cpu().numpy()

    times = []
    for layout in torch.contiguous_format, torch.channels_last:
        network.to(memory_format=layout)
        times.append(median_ms(partial(run, layout), seconds))
    return min(times)


def frames_a_second(picture: NDArray[np.uint8], device: str, seconds: float) -> float:
    """Of `fast` at three times the size, in 8-bit 4:2:0."""
    height, width, _ = picture.shape
    blank = vs.core.std.BlankClip(width=width, height=height, length=1, format=vs.YUV420P8)
    frame = blank.get_frame(0).copy()
    np.asarray(frame[0])[...] = picture[..., 1]
    clip = upscale(blank.std.ModifyFrame(blank, lambda n, f: frame) * 1_000_000, "fast", 3, device)
    frames, count = clip.frames(close=True), 0
    for _ in range(8):
        next(frames)
    start = time.perf_counter()
    while time.perf_counter() - start < seconds or count < 16:
        next(frames)
        count += 1
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=["compact", "span", "esrgan"])
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--cpu", action="store_true", help="both on the CPU instead")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    device = "cpu" if arguments.cpu else "auto"
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True

    def ours(model: str | Path) -> str:
        call = median_ms(partial(vkupscale.Upscaler(model, device=device), picture), arguments.seconds)
        return f"{call:.2f} ms, {call / host_ms(model, arguments.size, device):.2f} times host_ms"

    print(f"fast: {ours('fast')}", flush=True)
    for title, build in map(FAMILIES.__getitem__, arguments.families):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pth")
            torch.save(with_lively_weights(build()).state_dict(), path)
            peer = peer_ms(path, picture, arguments.cpu, arguments.seconds)
            torch.cuda.empty_cache()
            print(f"{title}: {ours(path)}; spandrel {peer:.2f} ms", flush=True)
    print(f"VapourSynth: {frames_a_second(picture, device, arguments.seconds):.1f} frames a second")


if __name__ == "__main__":
    main()
