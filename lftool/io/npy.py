"""NumPy's .npy: a plain (U, V, H, W, C) array. Our record follows it as a second array, which `np.load` leaves."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io.arrays import frames_of
from lftool.io.lazy import raw_array, transposed
from lftool.io.limits import MAX_SAMPLES, check_count
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.record import parse_record
from lftool.lightfield import LightField, Source

PICKLED = "it holds pickled Python objects, which could run code; save a plain array of numbers"


def read(path: Path, request: Request) -> Sequence[LightField]:
    with path.open("rb") as file:
        shape, fortran, dtype = read_header(file)
        if dtype.hasobject:
            raise LFToolError(PICKLED)
        if len(shape) < 2:
            raise LFToolError(f"an array of shape {shape} is no light field, as (U, V, H, W, C) would be")
        check_count(prod(shape[-5:]), MAX_SAMPLES, "samples")
        array = raw_array(path, file.tell(), shape[::-1] if fortran else shape, dtype)
    return frames_of(transposed(array) if fortran else array, Source(path, "npy", ""), request, read_record(path))


def read_record(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        shape, _, dtype = read_header(file)
        file.seek(prod(shape) * dtype.itemsize, 1)
        with suppress(ValueError):
            if read_header(file)[2].kind == "S" and (text := file.read(1 << 24)).startswith(b'{"format_version"'):
                return parse_record(text)
    return {}


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def write_array(file: IO[bytes], packed: Packed) -> None:
    npy.write_array_header_1_0(file, {"descr": packed.dtype.str, "fortran_order": False, "shape": packed.shape})
    packed.write_to(file)


def prepare(output: Output) -> Writer:
    packed = Packed(output, output.options.out_layout or "views")

    def write(path: Path) -> None:
        with path.open("wb") as file:
            write_array(file, packed)
            np.save(file, np.bytes_(packed.record()))

    return write
