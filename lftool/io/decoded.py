"""Decoding each part of a compressed array once, in whatever order and however often its pixels are asked for."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import IO

import numpy as np

from lftool.io import scratch
from lftool.io.lazy import LazyArray, mapped_array, slices
from lftool.io.limits import check_memory
from lftool.lightfield import Pixels

BLOCK_BYTES = 8 << 20
"""Small chunks are decoded in blocks of about this size."""
DISK_TO_SPARE = 1 << 30


def decoded_once(array: Pixels, chunks: Sequence[int]) -> LazyArray:
    return LazyArray(array.shape, array.dtype, Blocks(array, chunks).fetch)


class Blocks:
    def __init__(self, array: Pixels, chunks: Sequence[int]) -> None:
        self.array, self.allowance = array, scratch.ALLOWANCE.get()
        self.block = [min(chunk, length) for chunk, length in zip(chunks, array.shape, strict=True)]
        for axis in reversed(range(len(self.block))):
            times = max(1, BLOCK_BYTES // (prod(self.block) * array.dtype.itemsize))
            self.block[axis] = min(array.shape[axis], self.block[axis] * times)
        self.memory_left = self.allowance.in_memory
        self.kept: dict[tuple[int, ...], Pixels] = {}
        self.file: IO[bytes] | None = None
        self.lock = threading.Lock()

    def fetch(self, *spans: range) -> np.ndarray:
        shape = tuple(map(len, spans))
        if shape == self.array.shape and not self.kept:
            return self.array[...]
        values = np.empty(shape, self.array.dtype)
        with self.lock:
            for parts in product(*map(cut, spans, self.block)):
                place, here, there = zip(*parts, strict=True)
                values[here] = self.get(place)[there]
        return values

    def get(self, place: tuple[int, ...]) -> Pixels:
        if place in self.kept:
            return self.kept[place]
        with scratch.within(self.allowance.memory, self.allowance.folder):
            if prod(self.block) * self.array.dtype.itemsize > scratch.SMALL:
                check_memory(tuple(self.block), self.array.dtype)
            values = self.array[tuple(slice(i * n, (i + 1) * n) for i, n in zip(place, self.block, strict=True))]
        if values.nbytes <= self.memory_left:
            self.memory_left -= values.nbytes
            self.kept[place] = values
        elif scratch.free_space(self.allowance.folder) > values.nbytes + DISK_TO_SPARE:
            self.kept[place] = self.stored(values)
        return values

    def stored(self, values: np.ndarray) -> LazyArray:
        if self.file is None:
            self.file = tempfile.TemporaryFile(dir=self.allowance.folder)  # noqa: SIM115
            weakref.finalize(self, self.file.close)
        offset = self.file.seek(0, 2)
        self.file.write(np.ascontiguousarray(values).data)
        self.file.flush()
        return mapped_array(self.file, offset, values.shape, values.dtype)


def cut(span: range, size: int) -> Iterator[tuple[int, slice, slice]]:
    """Each block of `size` that `span` meets: its number, that part of `span`, and the same part of the block."""
    start = 0
    while start < len(span):
        number, first = divmod(span[start], size)
        part = range(first, size, span.step)[: len(span) - start]
        yield number, slice(start, start + len(part)), slices(part)[0]
        start += len(part)
