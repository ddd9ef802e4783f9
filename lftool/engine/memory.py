"""How much host memory a run may use, and where a result goes that is too large for it."""

import os
import shutil
import tempfile
import weakref
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from lftool.errors import LFToolError

MB = 2**20
RESERVE = 160 * MB
"""Kept for what is not counted: the libraries' own buffers, and writing the result."""
ENOUGH = 3072 * MB
"""Larger tiles than this are hardly faster, so no more is taken unless `--memory` offers it."""
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def in_use() -> int:
    return psutil.Process().memory_info().rss


def room(limit: int | None) -> int:
    """The bytes that the process may still take, under `limit` or else from what is free."""
    free = psutil.virtual_memory().available
    for path in filter(Path.exists, CONTAINER_LIMITS):
        if (text := path.read_text().strip()).isdigit():
            free = min(free, int(text) - in_use())
    return int(0.7 * free) if limit is None else min(limit - in_use() - RESERVE, int(0.9 * free))


class DiskArray:
    """A float32 array in a temporary file. It is mapped anew for each access, so that none of it stays resident."""

    dtype = np.dtype(np.float32)

    def __init__(self, shape: tuple[int, ...], folder: Path | None = None) -> None:
        self.shape = shape
        size, place = 4 * prod(shape), folder or Path(tempfile.gettempdir())
        if size > (free := shutil.disk_usage(place).free):
            raise LFToolError(
                f"the result needs {size // MB} MB, too much for memory, and {place} has {free // MB} MB free; "
                "free some space, or take a part with --views or --crop"
            )
        self.file = tempfile.TemporaryFile(dir=place)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.file.truncate(size)
        if hasattr(os, "posix_fallocate"):  # Otherwise a disk that fills up ends the process with SIGBUS.
            os.posix_fallocate(self.file.fileno(), 0, size)

    def mapped(self) -> np.memmap:
        return np.memmap(self.file, self.dtype, "r+", shape=self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(self.mapped()[index])

    def __setitem__(self, index: Any, values: np.ndarray) -> None:
        self.mapped()[index] = values
