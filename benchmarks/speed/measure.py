"""Timing a call or a command, and the table of what was found."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
import torch

from lftool.quality.cost import INTERVAL, cost_of

PATIENCE = 2.0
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
    profile: Counter[str] = field(default_factory=Counter)
    """The share of the time that each of torch's operations took."""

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


def profiles(rows: Iterable[Row]) -> str:
    """Where the time goes in the rows that miss their share of the convolution limit."""
    lines = ["| Work | Input | Ratio | Convolutions alone | Shares of the time |\n|---|---|--:|--:|---|"]
    for row in sorted(rows, key=lambda row: row.gap):
        if row.gap < 1 and (convolutions := row.profile["convolution"]):
            shares = ", ".join(f"{name} {share:.0%}" for name, share in row.profile.most_common(4))
            lines.append(f"| {row.work} | {row.input} | {row.ratio:.2f} | {row.ratio / convolutions:.2f} | {shares} |")
    return "\n".join(lines)


@contextmanager
def profiled() -> Iterator[Counter[str]]:
    shares: Counter[str] = Counter()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        start = time.perf_counter()
        yield shares
        microseconds = 1e6 * (time.perf_counter() - start)
    for event in profile.key_averages():
        name = "convolution" if "convolution" in event.key else event.key.rpartition(":")[2].strip("_")
        shares[name] += event.self_cpu_time_total / microseconds
    shares["outside torch"] = 1 - shares.total()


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
