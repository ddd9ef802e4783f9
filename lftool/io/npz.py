"""NumPy's .npz: named arrays in a zip file."""

import shutil
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io.arrays import frames_of
from lftool.io.keys import DEFAULT_KEY, choose_keys
from lftool.io.lazy import stacked, transposed
from lftool.io.limits import MAX_SAMPLES, check_count
from lftool.io.npy import PICKLED, read_header, write_array
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.record import NAME, parse_record
from lftool.io.scratch import ALLOWANCE, DiskArray
from lftool.lightfield import LightField, Pixels, Source


def read(path: Path, request: Request) -> Sequence[LightField]:
    allowance = ALLOWANCE.get()
    with ZipFile(path) as archive:
        headers = {}
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                headers[name[:-4]] = read_header(member)

        def load(key: str) -> Pixels:
            shape, fortran, dtype = headers[key]
            check_count(prod(shape[-5:]), MAX_SAMPLES, "samples")
            if prod(shape) * dtype.itemsize > archive.getinfo(f"{key}.npy").file_size:
                raise LFToolError(f"its array {key} is truncated")
            with archive.open(f"{key}.npy") as member:
                if prod(shape) * dtype.itemsize <= allowance.in_memory:
                    return np.lib.format.read_array(member, allow_pickle=False)
                read_header(member)
                array = DiskArray(shape[::-1] if fortran else shape, allowance.folder, dtype).fill(member)
            return transposed(array) if fortran else array

        shapes = {key: shape for key, (shape, _, dtype) in headers.items() if dtype.kind in "uif"}
        if not shapes and any(dtype.hasobject for _, _, dtype in headers.values()):
            raise LFToolError(PICKLED)
        record = read_record(path)
        keys = choose_keys(shapes, request.key, record)
        array = stacked([load(key) for key in keys]) if keys[1:] else load(keys[0])
    stated = record if record.get("keys") == keys else {}
    return frames_of(array, Source(path, "npz", "", {"keys": keys}), request, stated)


def read_record(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as arrays:
        return parse_record(arrays[NAME].item()) if NAME in arrays.files else {}


def prepare(output: Output) -> Writer:
    keys = output.details.get("keys", [])
    key, packed = keys[0] if len(keys) == 1 else DEFAULT_KEY, Packed.as_read(output)

    def write(path: Path) -> None:
        with ZipFile(path, "w") as archive:
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                write_array(member, packed)
            with archive.open(f"{NAME}.npy", "w") as member:
                np.save(member, np.bytes_(packed.record(keys=[key])))
            if output.original:
                with ZipFile(output.original) as old:
                    for name in old.namelist():
                        if name.removesuffix(".npy") not in (key, NAME, *output.replaced):
                            with old.open(name) as source, archive.open(name, "w", force_zip64=True) as target:
                                shutil.copyfileobj(source, target)

    return write
