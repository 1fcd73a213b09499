"""The time and the memory that a process takes."""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

AVF = ("avf_ros.cli",)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def cpu_s(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def peak_mb(pid: int) -> float:
    """Of resident memory; 0 once the process has ended."""
    found = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[0]) * 1024 / 1e6 if found else 0.0


def cost_of(folder: Path, *module_and_arguments: object) -> Cost:
    """Of a whole Python program, start-up included."""
    command, start = [sys.executable, "-m", *map(str, module_and_arguments)], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, peak_mb(process.pid))
            time.sleep(0.01)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - start, peak)
