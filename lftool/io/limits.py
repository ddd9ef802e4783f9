"""How large a light field may be. Headers are held against these before anything is allocated."""

from math import prod

import numpy as np

from lftool.errors import LFToolError
from lftool.io.scratch import ALLOWANCE, SMALL

MAX_SAMPLES = 1 << 35
MAX_VIEWS = 128 * 128
MAX_CHANNELS = 1024
MAX_FRAMES = 1_000_000


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise LFToolError(f"{count:,} {things} are more than the limit of {limit:,}")


def check_field(shape: tuple[int, ...]) -> None:
    check_count(prod(shape), MAX_SAMPLES, "samples")
    check_count(shape[0] * shape[1], MAX_VIEWS, f"views ({shape[0]}x{shape[1]})")
    check_count(shape[4], MAX_CHANNELS, "channels")


def check_memory(shape: tuple[int, ...], dtype: np.dtype, copies: float = 2) -> None:
    """Refuse to load an array that cannot fit. Its decoder or encoder may hold so many `copies` of it."""
    import psutil

    check_count(prod(shape), MAX_SAMPLES, "samples")
    needed, free = prod(shape) * dtype.itemsize, psutil.virtual_memory().available
    if needed > free:
        raise LFToolError(
            f"its pixels are too large for memory: they need {gigabytes(needed)}, and {gigabytes(free)} are free; "
            "take a part with --views or --crop"
        )
    if (limit := ALLOWANCE.get().memory) and needed > SMALL:
        peak = psutil.Process().memory_info().rss + int(copies * needed) + SMALL
        if peak > limit:
            raise LFToolError(
                f"{gigabytes(needed)} of its pixels must be in memory at once; give --memory at least "
                f"{(peak >> 20) + 50}M, or use .h5, .tif or .zarr"
            )


def gigabytes(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.1f} MB"
