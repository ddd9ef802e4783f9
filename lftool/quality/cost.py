"""Measuring the time and memory that a call takes."""

import ctypes
import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import torch

from lftool.engine import memory

INTERVAL = 0.005


def release_freed_memory() -> None:
    """glibc keeps freed memory resident, and a call that used it again would seem to need none."""
    gc.collect()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


@contextmanager
def cost_of(device: torch.device) -> Iterator[dict[str, float]]:
    """Gives a dictionary that gains the wall time, and how far resident memory rose above where it began."""
    release_freed_memory()
    before = peak = memory.in_use()
    over = Event()

    def watch() -> None:
        nonlocal peak
        while not over.wait(INTERVAL):
            peak = max(peak, memory.in_use())

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    cost: dict[str, float] = {}
    start = time.perf_counter()
    try:
        yield cost
        cost["seconds"] = time.perf_counter() - start
    finally:
        over.set()
        watcher.join()
    cost["peak_memory_mb"] = (max(peak, memory.in_use()) - before) / memory.MB
    if device.type == "cuda":
        cost["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated(device) / memory.MB
