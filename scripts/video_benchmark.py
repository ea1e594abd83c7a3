"""Times 8-bit 4:2:0 Y4M from a file to the null device, and one ten times as long.

Example: python scripts/video_benchmark.py target/release/vkupscale
Needs pillow and numpy, a Unix, and 1.4 MB of temporary space a frame. Arguments it does not know go
to vkupscale.
"""

import argparse
import os
import tempfile
from pathlib import Path

from PIL import Image, ImageChops

from files_benchmark import measure, save_photograph

WIDTH, HEIGHT = 1280, 720


def save_clip(path: Path, frames: int) -> None:
    """A photograph that drifts sideways, over and over."""
    save_photograph(path.with_suffix(".png"), WIDTH, HEIGHT)
    luma, *chroma = Image.open(path.with_suffix(".png")).convert("YCbCr").split()
    planes = [(luma, 2), *((plane.reduce(2), 1) for plane in chroma)]
    shifted = [
        [ImageChops.offset(plane, index * step, 0).tobytes() for plane, step in planes] for index in range(30)
    ]
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 C420jpeg XCOLORRANGE=FULL\n".encode())
        for index in range(frames):
            file.writelines([b"FRAME\n", *shifted[index % len(shifted)]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the vkupscale program")
    parser.add_argument("--frames", type=int, default=300, help="of the shorter clip")
    parser.add_argument("-n", "--model", default="fast")
    arguments, passed_on = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.y4m")
        command = [arguments.binary, "-q", clip, "-o", os.devnull, "-n", arguments.model, *passed_on]
        save_clip(clip, 1)
        measure(*command)  # Compiles the kernels.
        for frames in (arguments.frames, 10 * arguments.frames):
            save_clip(clip, frames)
            seconds, megabytes = measure(*command)
            print(f"{frames} frames: {frames / seconds:.0f} a second, start-up included, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
