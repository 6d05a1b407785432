"""Timing commands from outside, in the same way for the baseline and the product."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil
import torch

from unpaired.hardware import Hardware


@dataclass(frozen=True)
class Training:
    step: float  # seconds, the median after warming up
    memory: float  # bytes
    warm_up: float  # seconds from the start of the process to the end of warming up


def python(*arguments: object) -> list[str]:
    return [sys.executable, "-m", *map(str, arguments)]


def time_training(
    command: Sequence[str], log: Path, output: Path, steps: range, device: torch.device
) -> Training:
    """Watch a command's log, of JSON lines with `step` and `seconds`, and end it after `steps`.

    Memory is the process's peak resident size or, on a GPU, all that it holds of the card during
    the timed steps.
    """
    idle, peak, warm_up, began = _gpu_in_use(device), 0, 0.0, time.perf_counter()
    with output.open("w") as file, psutil.Popen(command, stdout=file) as process:
        try:
            while (step := max(rows := _rows(log), default=0)) < steps.stop:
                if process.poll() is not None:
                    raise RuntimeError(f"{command} ended at step {step}")
                if device.type != "cuda":
                    peak = max(peak, process.memory_info().rss)
                if step >= steps.start:
                    warm_up = warm_up or time.perf_counter() - began
                    peak = max(peak, _gpu_in_use(device) - idle)
                time.sleep(0.05)
        finally:
            for member in [*process.children(recursive=True), process]:
                member.kill()
    timed = [(step, seconds) for step, seconds in rows.items() if step >= steps.start]
    step_time = statistics.median((b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(timed))
    return Training(step_time, peak, warm_up)


def time_command(command: Sequence[str]) -> tuple[float, str]:
    """The wall time of a command, and all that it printed."""
    began = time.perf_counter()
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    return time.perf_counter() - began, printed


def time_and_memory(command: Sequence[str]) -> tuple[float, int]:
    """The wall time of a command, and its peak resident size."""
    peak, began = 0, time.perf_counter()
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, peak


def matmul_peak(hardware: Hardware) -> float:
    """Operations a second in a large matrix product, at the precision that the product picks."""
    side = 8192 if hardware.device.type == "cuda" else 2048
    matrix = torch.randn(side, side, device=hardware.device, dtype=hardware.dtype)
    times = []
    for _ in range(5):
        began = time.perf_counter()
        products = [matrix @ matrix for _ in range(4)]
        products[-1][0, 0].item()
        times.append((time.perf_counter() - began) / len(products))
    return 2 * side**3 / min(times)


def _gpu_in_use(device: torch.device) -> int:
    free, total = torch.cuda.mem_get_info(device) if device.type == "cuda" else (0, 0)
    return total - free


def _rows(log: Path) -> dict[int, float]:
    lines = log.read_text().splitlines() if log.exists() else []
    rows = (json.loads(line) for line in lines if line.endswith("}"))
    return {row["step"]: row["seconds"] for row in rows}
