"""How much host memory a run may use, and where a result goes that is too large for it."""

from pathlib import Path

import psutil

from lftool.io.scratch import DiskArray

__all__ = ["DiskArray", "crowds", "in_use", "room"]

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


def crowds(size: int, room: int) -> bool:
    """Whether a result of `size` bytes should go to disk. Small tiles would spend their time on margins."""
    return room - size < min(0.7 * room, 1200 * MB)
