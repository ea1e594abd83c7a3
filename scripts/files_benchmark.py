"""Times whole runs of the program on files: a huge picture, folders, and a single picture.

Example: python scripts/files_benchmark.py target/release/vkupscale
Needs pillow and numpy, and a Unix. Arguments it does not know go to vkupscale.
"""

import argparse
import ctypes
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLES = [Path(__file__).parents[1] / "assets" / name for name in ("circuit.png", "guitar.png")]

# A child's peak memory starts from its parent's, so a fresh, small interpreter does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6])
"""


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)])
    seconds, megabytes = json.loads(output)
    return seconds, megabytes


def save_photograph(path: Path, width: int, height: int) -> None:
    """The two samples side by side, mirrored until they fill the size."""
    import numpy as np
    from PIL import Image

    samples = np.hstack([np.asarray(Image.open(sample)) for sample in SAMPLES])
    samples = samples[:height, :width]
    padding = ((0, height - samples.shape[0]), (0, width - samples.shape[1]), (0, 0))
    Image.fromarray(np.pad(samples, padding, "symmetric")).save(path, quality=90, compress_level=1)


def open_and_close_device() -> None:
    """What any Vulkan program pays: an instance and a device on the first GPU, made and destroyed."""
    vulkan, handle, word = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p, ctypes.c_uint64
    instance, gpu, device, priority = handle(), handle(), handle(), ctypes.c_float(1)
    # The create infos as eight-byte words: type, next, and then counts and pointers.
    queue = (word * 5)(2, 0, 0, 1, ctypes.addressof(priority))
    device_info = (word * 9)(3, 0, 1 << 32, ctypes.addressof(queue))
    if (
        vulkan.vkCreateInstance((word * 8)(1), None, ctypes.byref(instance))
        or vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(ctypes.c_uint32(1)), ctypes.byref(gpu))
        < 0
        or vulkan.vkCreateDevice(gpu, device_info, None, ctypes.byref(device))
    ):
        sys.exit("no Vulkan device could be opened")
    vulkan.vkDestroyDevice(device, None)
    vulkan.vkDestroyInstance(instance, None)


def driver_seconds() -> float:
    return float(subprocess.check_output([sys.executable, __file__, "--time-driver", "-"]))


def mixed_and_equal_seconds(program: list[str], folder: Path) -> list[float]:
    """For 200 JPEGs of sizes around 640x480, and for 200 of that size, through `restore`."""
    sizes = random.Random(0)
    for kind, spread in (("mixed", 120), ("equal", 0)):
        (folder / kind).mkdir()
        for index in range(200):
            width, height = (side + sizes.randint(-spread, spread) for side in (640, 480))
            save_photograph(folder / kind / f"{index}.jpg", width, height)
    command = [*program, "-n", "restore", "-s", "2", "--overwrite", "-o", folder / "restored"]
    return [
        statistics.median(measure(*command, folder / kind)[0] for _ in range(3))
        for kind in ("mixed", "equal")
    ]


def large_files(program: list[str], folder: Path) -> None:
    """Prints the median of three runs for results whose coding takes longer than their upscaling."""
    for width, height, scale, ending in (
        (4000, 3000, 3, "png"),
        (4000, 3000, 3, "jpg"),
        (1920, 1080, 4, "avif"),
    ):
        save_photograph(folder / "large.jpg", width, height)
        result = folder / f"larger.{ending}"
        command = [*program, folder / "large.jpg", "-s", scale, "-o", result]
        seconds = statistics.median(measure(*command)[0] for _ in range(3))
        megabytes = result.stat().st_size / 1e6
        print(f"{width}x{height} at x{scale} to {ending}: {seconds:.2f} s, for a file of {megabytes:.2f} MB")


def planning(binary: str, folder: Path) -> None:
    """Prints how long a preset with rules takes to plan ever more files."""
    save_photograph(folder / "tiny.png", 16, 16)
    rules = "".join(f"[[rule]]\nmatch = '{index}/**'\nscale = {2 + index % 3}\n" for index in range(20))
    (folder / "rules.toml").write_text(f"model = 'fast'\n{rules}")
    for count in (2500, 10_000, 40_000):
        for index in range(count):
            path = folder / "tree" / str(index % 50) / f"{index}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((folder / "tiny.png").read_bytes())
        command = [binary, "-q", folder / "tree", "-r", "--preset", folder / "rules.toml", "--dry-run"]
        seconds = statistics.median(measure(*command)[0] for _ in range(3))
        print(f"planning {count} files: {seconds:.2f} s, {1e6 * seconds / count:.0f} µs each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the vkupscale program")
    parser.add_argument("--pictures", type=int, default=500, help="in the folder")
    parser.add_argument("-n", "--model", default="fast", help="for all but the mixed sizes")
    parser.add_argument("--time-driver", action="store_true", help=argparse.SUPPRESS)
    arguments, passed_on = parser.parse_known_args()
    if arguments.time_driver:
        start = time.perf_counter()
        open_and_close_device()
        print(time.perf_counter() - start)
        return
    quietly = [arguments.binary, "-q"]
    program = [*quietly, "-n", arguments.model, *passed_on]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        one = folder / "one.jpg"
        save_photograph(one, 1280, 720)
        single = [*program, one, "-o", folder / "one-large.jpg"]
        print(f"one picture, first run: {measure(*single)[0]:.3f} s")
        pairs = [(measure(*single)[0], driver_seconds()) for _ in range(7)]
        ours, driver = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"one picture: {ours:.3f} s, of which the driver's start-up is {driver:.3f} s")

        (folder / "in").mkdir()
        for index in range(arguments.pictures):
            (folder / "in" / f"{index}.jpg").write_bytes(one.read_bytes())
        seconds, megabytes = measure(*program, folder / "in", "-o", folder / "out")
        print(f"{arguments.pictures} JPEGs: {arguments.pictures / seconds:.1f} a second, {megabytes:.0f} MB")

        mixed, equal = mixed_and_equal_seconds([*quietly, *passed_on], folder)
        print(f"200 JPEGs of mixed sizes: {mixed:.2f} s, {mixed / equal:.2f} times as long as of one size")

        for width, height in ((1900, 1263), (3464, 2309), (6000, 4000)):
            save_photograph(folder / "huge.png", width, height)
            seconds, megabytes = measure(*program, folder / "huge.png", "-o", folder / "huger.png")
            pace = (seconds - driver) / (width * height / 1e6)
            print(f"{width}x{height} PNG: {seconds:.2f} s, {megabytes:.0f} MB", end=", ")
            print(f"{pace:.3f} s a megapixel after start-up")

        large_files(program, folder)
        planning(arguments.binary, folder)


if __name__ == "__main__":
    main()
