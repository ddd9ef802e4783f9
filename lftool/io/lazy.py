"""Stand-ins for arrays and lists that fetch only what is asked of them, and keep none of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from lftool.errors import LFToolError
from lftool.lightfield import LightField, Pixels

BAND_BYTES = 16 << 20
"""Roughly the most that is converted or mapped at once."""

Index = tuple[int | slice, ...]


@dataclass(frozen=True, eq=False)
class LazyArray:
    """Indexed like a NumPy array, by integers, slices and an ellipsis."""

    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[..., np.ndarray]
    """Takes one non-empty, rising `range` for each axis."""
    chunks: tuple[int, ...] | None = None
    """The shape of the parts that can only be decoded whole, if there are such."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        spans, after = spans_of(index, self.shape)
        block = self.fetch(*spans) if all(spans) else np.empty([len(span) for span in spans], self.dtype)
        return block.astype(self.dtype, copy=False)[after]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def spans_of(index: Any, shape: tuple[int, ...]) -> tuple[list[range], Index]:
    """A rising range for each axis, and the index that turns a block of those into what `index` asks for."""
    parts = list(index) if isinstance(index, tuple) else [index]
    gap = next((place for place, part in enumerate(parts) if part is ...), len(parts))
    del parts[gap : gap + 1]
    parts[gap:gap] = [slice(None)] * (len(shape) - len(parts))
    spans, after = [], list[int | slice]()
    for part, length in zip(parts, shape, strict=True):
        span = range(length)[part]
        after.append(0 if isinstance(span, int) else slice(None, None, 1 if span.step > 0 else -1))
        spans.append(range(span, span + 1) if isinstance(span, int) else span if span.step > 0 else span[::-1])
    return spans, tuple(after)


def slices(*spans: range) -> tuple[slice, ...]:
    return tuple(slice(span[0], span[-1] + 1, span.step) for span in spans)


def window(array: Pixels, *parts: slice) -> LazyArray:
    """`array[parts]`, still unread."""
    kept = [range(length)[parts[axis] if axis < len(parts) else slice(None)] for axis, length in enumerate(array.shape)]

    def fetch(*spans: range) -> np.ndarray:
        return array[slices(*(whole[part] for whole, part in zip(kept, slices(*spans), strict=True)))]

    return LazyArray(tuple(map(len, kept)), array.dtype.newbyteorder("="), fetch)


def raw_array(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> LazyArray:
    """An uncompressed array in a file."""
    path = path.absolute()
    if (size := path.stat().st_size) < (needed := offset + prod(shape) * dtype.itemsize):
        raise LFToolError(f"the file is truncated: it has {size:,} of {needed:,} bytes; copy or download it again")
    return mapped_array(path, offset, shape, dtype)


def mapped_array(file: Path | IO[bytes], offset: int, shape: tuple[int, ...], dtype: np.dtype) -> LazyArray:
    def fetch(*spans: range) -> np.ndarray:
        block = np.empty([len(span) for span in spans], dtype.newbyteorder("="))
        for here, there in mapped_bands(shape, dtype, spans):
            block[here] = np.memmap(file, dtype, "r", offset, shape)[there]
        return block

    return LazyArray(shape, dtype.newbyteorder("="), fetch)


def mapped_bands(shape: tuple[int, ...], dtype: np.dtype, spans: Sequence[range]) -> Iterator[tuple[Index, Index]]:
    """Indices into the block `spans` and into the whole array, each within a short stretch of its file.

    Mapped pages count as the process's memory, so a file is mapped anew for each such band.
    """
    axis = next(axis for axis in range(len(shape)) if prod(shape[axis + 1 :]) * dtype.itemsize <= BAND_BYTES)
    step = max(1, BAND_BYTES // (max(1, prod(shape[axis + 1 :]) * dtype.itemsize) * spans[axis].step))
    for outer in np.ndindex(*map(len, spans[:axis])):
        place = tuple(span[i] for span, i in zip(spans, outer, strict=False))
        for start in range(0, len(spans[axis]), step):
            band = slice(start, start + step)
            yield (*outer, band), place + slices(spans[axis][band], *spans[axis + 1 :])


def chunks_of(array: Pixels) -> tuple[int, ...] | None:
    return array.chunks if isinstance(array, LazyArray) else None


def transposed(array: Pixels) -> LazyArray:
    """`array` with all its axes reversed."""
    chunks = chunks_of(array)
    return LazyArray(
        array.shape[::-1], array.dtype, lambda *spans: array[slices(*spans[::-1])].T, chunks and chunks[::-1]
    )


def stacked(arrays: Sequence[Pixels]) -> LazyArray:
    """Arrays of one shape, as the channels of one."""
    if len({array.shape for array in arrays}) > 1:
        raise LFToolError(f"its channels differ in shape: {', '.join(str(array.shape) for array in arrays)}")

    def fetch(*spans: range) -> np.ndarray:
        return np.stack([arrays[channel][slices(*spans[:-1])] for channel in spans[-1]], -1)

    dtype, chunks = np.result_type(*(array.dtype for array in arrays)), chunks_of(arrays[0])
    return LazyArray((*arrays[0].shape, len(arrays)), dtype, fetch, chunks and (*chunks, 1))


class Frames(Sequence[LightField]):
    """A series whose frames are made on access."""

    def __init__(self, count: int, frame: Callable[[int], LightField]) -> None:
        self.times, self.frame = range(count), frame

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.times[index]
        return self.frame(chosen) if isinstance(chosen, int) else Frames(len(chosen), lambda t: self.frame(chosen[t]))

    def __iter__(self) -> Iterator[LightField]:
        return map(self.frame, self.times)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line that names the file."""
    try:
        yield
    except LFToolError as error:
        raise type(error)(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, PermissionError | FileNotFoundError):
            raise LFToolError(f"{error.filename or path}: cannot be read: {error.strerror or error}") from error
        cause = " ".join(str(error).split()) or type(error).__name__
        raise LFToolError(f"{path}: the file is damaged, truncated or not what its ending says ({cause})") from error
