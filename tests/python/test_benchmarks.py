"""The benchmark scripts still run. Their figures are not judged here."""

import subprocess
import sys

from conftest import ROOT


def test_the_video_benchmark_makes_its_clips_and_times_them(binary):
    script = ROOT / "scripts" / "video_benchmark.py"
    command = [sys.executable, script, binary, "--frames", "1", "-g", "cpu", "-n", "nearest", "-s", "1"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line.split(":")[0] for line in lines] == ["1 frames", "10 frames"]
