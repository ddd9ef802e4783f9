"""Keeping pixels in temporary files, so that memory follows `--memory` and not the size of a field."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from lftool.errors import LFToolError
from lftool.io.lazy import mapped_array, mapped_bands, spans_of, transposed
from lftool.lightfield import Pixels

SMALL = 32 << 20
"""So many bytes may be held under any memory limit."""


@dataclass(frozen=True)
class Allowance:
    memory: int | None = None
    """The most that the process may take."""
    folder: Path | None = None
    """Where temporary files go; by default the system's folder for them."""

    @property
    def in_memory(self) -> int:
        """How many decoded bytes a reader keeps in memory. More go to a temporary file."""
        return SMALL if self.memory else 16 * SMALL


ALLOWANCE = ContextVar("allowance", default=Allowance())  # noqa: B039


@contextmanager
def within(memory: int | None, folder: Path | None) -> Iterator[None]:
    """Tell the readers and writers that are called inside what they may use."""
    token = ALLOWANCE.set(Allowance(memory, folder))
    try:
        yield
    finally:
        ALLOWANCE.reset(token)


def free_space(folder: Path | None) -> int:
    return shutil.disk_usage(folder or tempfile.gettempdir()).free


class DiskArray:
    """An array in a temporary file, indexed by integers and slices. None of it stays resident."""

    def __init__(self, shape: tuple[int, ...], folder: Path | None = None, dtype: DTypeLike = np.float32) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        size = prod(shape) * self.dtype.itemsize
        if size > (free := free_space(folder)):
            raise LFToolError(
                f"{size >> 20} MB of pixels are too much for memory, and {folder or tempfile.gettempdir()} has "
                f"{free >> 20} MB free; free some space, or take a part with --views or --crop"
            )
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.file.truncate(size)
        if hasattr(os, "posix_fallocate"):  # Otherwise a disk that fills up ends the process with SIGBUS.
            os.posix_fallocate(self.file.fileno(), 0, size)

    def __getitem__(self, index: Any) -> np.ndarray:
        return mapped_array(self.file, 0, self.shape, self.dtype)[index]

    def __setitem__(self, index: Any, values: np.ndarray) -> None:
        spans, after = spans_of(index, self.shape)
        block = values[tuple(None if part == 0 else part for part in after)]
        for here, there in mapped_bands(self.shape, self.dtype, spans):
            np.memmap(self.file, self.dtype, "r+", shape=self.shape)[there] = block[here]

    def fill(self, stream: IO[bytes]) -> "DiskArray":
        """Take all the values from the rest of `stream`."""
        self.file.seek(0)
        shutil.copyfileobj(stream, self.file)
        self.file.flush()
        return self


def parked(array: np.ndarray) -> Pixels:
    """An array that had to be decoded whole, moved to disk if it is large and memory is limited."""
    allowance = ALLOWANCE.get()
    if allowance.memory is None or array.nbytes <= SMALL:
        return array
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return transposed(parked(array.T))
    disk = DiskArray(array.shape, allowance.folder, array.dtype)
    disk[...] = array
    return disk
