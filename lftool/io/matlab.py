"""MATLAB files, v5 and v7.3. Axes are always spoken of in MATLAB's order."""

import logging
import shutil
from collections.abc import Collection, Sequence
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lftool.format import Writer
from lftool.io import hdf5
from lftool.io.arrays import frames_of
from lftool.io.keys import DEFAULT_KEY, choose_keys
from lftool.io.lazy import stacked, transposed
from lftool.io.limits import check_memory
from lftool.io.matlab_bytes import DTYPES, INTEGERS, check_v5_tags, class_of, copy_v5_variables, start_v5_array
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.record import NAME, parse_record
from lftool.io.scratch import parked
from lftool.lightfield import LightField, Pixels, Source

log = logging.getLogger(__name__)

V5_BYTES = 2**31 - 1024
TOOLBOX_VARIABLES = {"LFMetadata", "DecodeOptions", "RectOptions"}


def read(path: Path, request: Request) -> Sequence[LightField]:
    version = "7.3" if h5py.is_hdf5(path) else "5"
    arrays, variables, record = (read_v73 if version == "7.3" else read_v5)(path, request.key)
    keys = list(arrays)
    array = stacked(list(arrays.values())) if keys[1:] else arrays[keys[0]]
    stated = record if record.get("keys") == keys else convention(keys, array.shape, variables)
    return frames_of(array, Source(path, "matlab", "", {"keys": keys, "version": version}), request, stated)


def read_record(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    if h5py.is_hdf5(path):
        return hdf5.read_record(path)
    check_v5_tags(path)
    found = loadmat(path, variable_names=[NAME])
    return parse_record(str(found[NAME].item())) if NAME in found else {}


def convention(keys: list[str], shape: tuple[int, ...], variables: Collection[str]) -> dict[str, Any]:
    """What the names of the variables are known to mean."""
    if keys == ["lfr", "lfg", "lfb"] and len(shape) == 5:
        return {"axes": "uvwhc"}
    if len(shape) == 5 and shape[4] in (2, 4):
        if TOOLBOX_VARIABLES & set(variables):
            return {"axes": "uvhwc", "extra": "weight"}
        if shape[4] == 4 and keys[0].rpartition(".")[2] in ("LF", "lightField"):
            log.info("took the fourth channel to be LFToolbox's weight; --channels separate says otherwise")
            return {"extra": "weight"}
    return {}


def read_v73(path: Path, key: str | None) -> tuple[dict[str, Pixels], list[str], dict[str, Any]]:
    with h5py.File(path, "r") as file:
        found = {name.replace("/", "."): dataset for name, dataset in hdf5.datasets(file).items()}
        record = parse_record(file.attrs.get(NAME))
        keys = choose_keys({name: dataset.shape[::-1] for name, dataset in found.items()}, key, record)
        return {name: transposed(hdf5.lazy_dataset(path, found[name])) for name in keys}, list(file), record


def read_v5(path: Path, key: str | None) -> tuple[dict[str, Pixels], list[str], dict[str, Any]]:
    from scipy.io import loadmat, whosmat

    check_v5_tags(path)
    variables = {name: (shape, kind) for name, shape, kind in whosmat(path)}

    def load(name: str) -> np.ndarray:
        shape, kind = variables[name]
        check_memory(shape, np.dtype(DTYPES.get(kind, "uint8")))
        value = loadmat(path, variable_names=[name])[name]
        # MATLAB stores whole doubles in the smallest type that holds them, which tells us that they are counts.
        counts = value.dtype.name in ("uint8", "uint16") and value.max(initial=0) > 1
        return value.astype(DTYPES[kind]) if kind == "double" and value.dtype.kind in "ui" and not counts else value

    record = parse_record(str(load(NAME).item())) if NAME in variables else {}
    shapes = {name: shape for name, (shape, kind) in variables.items() if kind in DTYPES}
    members: dict[str, np.ndarray] = {}
    if "." in key if key else not any(len(shape) >= 4 for shape in shapes.values()):
        for name in (name for name, about in variables.items() if about == ((1, 1), "struct")):
            check_memory((path.stat().st_size,), np.dtype(np.uint8), copies=4)
            value = load(name)[0, 0]
            members |= {f"{name}.{field}": value[field] for field in getattr(value, "dtype", np.dtype("O")).names or ()}
        shapes |= {name: value.shape for name, value in members.items() if value.dtype.kind in "uif"}
    keys = choose_keys(shapes, key, record)
    return {name: parked(members[name] if name in members else load(name)) for name in keys}, list(variables), record


def prepare(output: Output) -> Writer:
    output.need_dtype("a MATLAB file", *INTEGERS, "float64", "float32")
    keys, packed = output.details.get("keys", []), Packed.as_read(output)
    if len(keys) not in (1, output.like.channels):
        keys, packed = [DEFAULT_KEY], Packed(output, output.options.out_layout or "views")
    # MATLAB stores its first axis fastest and has no last axes of length 1. Time, which we store slowest, goes last.
    axes = packed.frame_axes
    if axes[-1] == "c" and output.like.channels == 1:
        axes = axes[:-1]
    packed = Packed(output, packed.layout, axes[::-1])
    record = packed.record(keys=keys, axes=packed.axes[::-1])
    if keys[1:]:
        output.need_one_frame("a file with one array for each colour")
    source = output.like.source.details if output.like.source and output.original else {}
    too_large = prod(packed.shape) * packed.dtype.itemsize // len(keys) > V5_BYTES
    if output.original and source.get("version") == "5" and not too_large and "." in keys[0]:
        check_memory((output.original.stat().st_size + output.bytes,), np.dtype(np.uint8))

    def write(path: Path) -> None:
        if source.get("version") == "5" and too_large:
            log.warning("the result needs MATLAB's v7.3 format, so the input's other variables are not copied")
        version = "7.3" if too_large else source.get("version", "5")
        original = output.original if source.get("version") == version else None
        (write_v73 if version == "7.3" else write_v5)(path, packed, keys, record, original)

    return write


def header(version: str) -> bytes:
    text = f"MATLAB {'5.0' if version == '5' else version} MAT-file, written by lftool"
    return text.encode().ljust(116) + bytes(8) + (b"\0\1IM" if version == "5" else b"\0\2IM")


def write_v73(path: Path, packed: Packed, keys: list[str], record: str, original: Path | None) -> None:
    if original:  # cells refer to other objects by their place in the file, so only a copy of all of it keeps them
        shutil.copyfile(original, path)
    with hdf5.writable(path, **({} if original else {"userblock_size": 512})) as file:
        for key in {*keys, *packed.output.replaced} if original else ():
            if key.replace(".", "/") in file:
                del file[key.replace(".", "/")]
        arrays = [
            file.create_dataset(key.replace(".", "/"), packed.shape[len(keys) > 1 :], packed.dtype) for key in keys
        ]
        for array in arrays:
            array.attrs["MATLAB_class"] = np.bytes_(class_of(packed.dtype))
            if array.parent.name != "/":
                array.parent.attrs["MATLAB_class"] = np.bytes_("struct")
        file.attrs[NAME] = np.bytes_(record)
        packed.fill(*arrays)
    if not original:
        with path.open("r+b") as raw:
            raw.write(header("7.3"))


def write_v5(path: Path, packed: Packed, keys: list[str], record: str, original: Path | None) -> None:
    from scipy.io import loadmat, savemat, whosmat

    shape = packed.shape[len(keys) > 1 :]
    with path.open("wb") as file:
        file.write(header("5"))
        structs = {}
        if original:
            names = [name for name, _, _ in whosmat(original)]
            inside = {key.partition(".")[0] for key in keys if "." in key}
            for name in inside.intersection(names):
                value = loadmat(original, mat_dtype=True, variable_names=[name])[name][0, 0]
                structs[name] = {field: value[field] for field in value.dtype.names}
            replaced = {NAME, *(key.partition(".")[0] for key in (*keys, *packed.output.replaced))}
            copy_v5_variables(original, file, [name not in replaced for name in names])
        if "." in keys[0]:
            arrays = [np.empty(shape, packed.dtype) for _ in keys]
            packed.fill(*arrays)
            for key, array in zip(keys, arrays, strict=True):
                name, _, field = key.partition(".")
                structs.setdefault(name, {})[field] = array.T
            savemat(file, structs | {NAME: record}, long_field_names=True)
            return
        waiting, size, left = iter(keys), 0, 0
        for _, band in packed.bands():
            for part in band if keys[1:] else [band]:
                if not left:
                    size = left = start_v5_array(file, next(waiting), shape[::-1], packed.dtype)
                left -= file.write(part.data.cast("B"))
                file.write(bytes(0 if left else -size % 8))
        savemat(file, {NAME: record})  # last, so that a truncated file has none
