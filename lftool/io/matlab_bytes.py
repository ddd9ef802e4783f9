"""The bytes of MATLAB files, for what SciPy cannot do in little memory or does not check."""

import struct
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from lftool.errors import LFToolError
from lftool.io.lazy import BAND_BYTES

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
DTYPES = {"double": "float64", "single": "float32"} | {name: name for name in INTEGERS}
"""By MATLAB class, in the order of the classes' numbers, which start at 6."""
V5_DATA_TYPES = dict(zip(DTYPES.values(), (9, 7, 1, 2, 3, 4, 5, 6, 12, 13), strict=True))
ARRAY, COMPRESSED, TEXT = 14, 15, (16, 17, 18)


def class_of(dtype: np.dtype) -> str:
    return next(kind for kind, name in DTYPES.items() if name == dtype.name)


def check_v5_tags(path: Path) -> None:
    """SciPy looks an element's type up unchecked, so that a damaged one can crash the process."""
    with path.open("rb") as file:
        if not (order := {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:])):
            return
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            if kind >> 16:  # A small element holds its size and values in its tag.
                kind, size = kind & 0xFFFF, 0
            if kind not in (*V5_DATA_TYPES.values(), ARRAY, COMPRESSED, *TEXT):
                raise ValueError(f"an element has the type {kind}")
            if kind != ARRAY:
                file.seek(size + -size % 8 * (kind != COMPRESSED), 1)


def copy_v5_variables(original: Path, file: IO[bytes], wanted: list[bool]) -> None:
    """As they are stored, a piece at a time. SciPy would load all of them, the field included."""
    with original.open("rb") as old:
        if old.read(128)[126:] != b"IM":
            if any(wanted):
                raise LFToolError("the input is big-endian, so its variables cannot be kept; write .h5")
            return
        for keep in wanted:
            _, size = struct.unpack("<II", tag := old.read(8))
            if keep:
                file.write(tag)
                file.writelines(old.read(min(BAND_BYTES, left)) for left in range(size, 0, -BAND_BYTES))
            else:
                old.seek(size, 1)


def start_v5_array(file: IO[bytes], name: str, shape: tuple[int, ...], dtype: np.dtype) -> int:
    """Write all of a variable but its values, and give their size. `savemat` would need two copies of the field."""

    def element(kind: int, data: bytes) -> bytes:
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    size = prod(shape) * dtype.itemsize
    flags = struct.pack("<II", 6 + list(DTYPES).index(class_of(dtype)), 0)
    start = element(6, flags) + element(5, np.array(shape, "<i4").tobytes()) + element(1, name.encode("latin-1"))
    start += struct.pack("<II", V5_DATA_TYPES[dtype.name], size)
    file.write(struct.pack("<II", ARRAY, len(start) + size + -size % 8) + start)
    return size
