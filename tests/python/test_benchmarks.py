"""The benchmark scripts still run. Their figures are not judged here."""

import subprocess
import sys

from conftest import ROOT


def test_the_video_benchmark_makes_its_clips_and_times_them(binary):
    script = ROOT / "scripts" / "video_benchmark.py"
    command = [sys.executable, script, binary, "--frames", "1", "-g", "cpu", "-n", "nearest", "-s", "1"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line.split(":")[0] for line in lines] == ["1 frames", "10 frames"]


def test_the_files_benchmark_runs_to_its_end(binary, tmp_path):
    # With no network, since a CPU would take an hour.
    program = tmp_path / "program"
    program.write_text(f'#!/bin/bash\nset -- "${{@/#restore/nearest}}"\nexec "{binary}" "$@"\n')
    program.chmod(0o755)
    script = ROOT / "scripts" / "files_benchmark.py"
    command = [sys.executable, script, program, "--pictures", "2", "-n", "nearest", "-g", "cpu"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert len(lines) == 7 and "mixed sizes" in lines[3]
