"""The benchmark scripts time what they say they time. How fast the program is, is not judged here."""

import json
import subprocess
import sys

import numpy as np

import files_benchmark
import video_benchmark


def test_a_command_is_measured_apart_from_the_script_that_starts_it():
    ballast = np.ones(400_000_000, np.uint8)
    work = "import time; held = b'x' * 100_000_000; time.sleep(0.3)"
    seconds, megabytes = files_benchmark.measure(sys.executable, "-c", work)
    assert seconds >= 0.3 and 100 <= megabytes < ballast.nbytes / 2e6


def test_the_video_benchmarks_clip_has_the_frames_that_its_rate_counts(binary, tmp_path):
    clip, result = tmp_path / "clip.y4m", tmp_path / "result.y4m"
    video_benchmark.save_clip(clip, 3)
    command = [binary, clip, "-o", result, "-g", "cpu", "-n", "nearest", "-s", "1", "--json"]
    [report] = json.loads(subprocess.check_output(command))["files"]
    assert (report["frames"], report["width"], report["height"]) == (3, 1280, 720)
    assert len(set(clip.read_bytes().split(b"FRAME\n")[1:])) == 3
