"""Timing a call or a command, and the table of what was found."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

from lftool.quality.cost import INTERVAL, cost_of

PATIENCE = 4.0
"""A call is repeated, up to seven times, until it has had this many seconds. The fastest counts."""


@dataclass
class Row:
    work: str
    input: str
    seconds: float
    megabytes: float | None = None
    psnr: float | None = None
    against: str = ""
    ratio: float | None = None
    """Against a peer or a limit; larger is better."""
    target: float | None = None

    @property
    def gap(self) -> float:
        return self.ratio / self.target if self.ratio and self.target else float("inf")

    def __str__(self) -> str:
        figures = zip((self.seconds, self.megabytes, self.psnr), (".3g", ".0f", ".2f"), strict=True)
        ratios = ["" if value is None else f"{value:.3g}" for value in (self.ratio, self.target)]
        cells = ["" if value is None else format(value, style) for value, style in figures]
        return "| " + " | ".join([self.work, self.input, *cells, self.against, *ratios]) + " |"


def table(rows: Iterable[Row]) -> str:
    head = "| Work | Input | Seconds | Peak MB | PSNR | Against | Ratio | Target |\n|---|---|--:|--:|--:|---|--:|--:|"
    return "\n".join([head, *map(str, sorted(rows, key=lambda row: row.gap))])


def call(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """Seconds, the rise in resident megabytes, and the result."""
    with cost_of(torch.device("cpu")) as cost:
        result = work()
    times = [cost["seconds"]]
    while sum(times) + times[0] < PATIENCE and len(times) < 7:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times), cost["peak_memory_mb"], result


def command(*words: str | Path) -> tuple[float, float]:
    """Seconds, start-up included, and the process's peak in megabytes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "lftool", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(2 * INTERVAL)
    if process.returncode:
        sys.exit(f"lftool {' '.join(map(str, words))} failed:\n{process.stderr.read().decode()}")
    return time.perf_counter() - start, peak / 2**20
