"""HDF5: ours, BasicLFSR's, old HCI's, OpenLF's, or any file with one likely dataset."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lftool.format import Writer
from lftool.io.arrays import frames_of
from lftool.io.keys import DEFAULT_KEY, choose_keys
from lftool.io.lazy import LazyArray, slices, stacked
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.record import NAME, parse_record
from lftool.lightfield import LightField, Source

AS_IN_PAPERS = {"history": ({"step": "degrade", "scale": None, "reduction": "bicubic"},)}
"""How BasicLFSR and LF-InterNet make their low-resolution views."""


def datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    found = {}

    def note(key: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "uif" and item.shape and not key.startswith("#"):
            found[key] = item

    file.visititems(note)
    return found


def lazy_dataset(path: Path, dataset: h5py.Dataset) -> LazyArray:
    """Opens the file for each access, so that it is never left locked."""
    key = dataset.name

    def fetch(*spans: range) -> np.ndarray:
        with h5py.File(path, "r") as file:
            return file[key][slices(*spans)]

    compressed = dataset.id.get_create_plist().get_nfilters()
    return LazyArray(dataset.shape, dataset.dtype.newbyteorder("="), fetch, dataset.chunks if compressed else None)


def read_record(path: Path) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        return parse_record(file.attrs.get(NAME))


def read(path: Path, request: Request) -> Sequence[LightField]:
    with h5py.File(path, "r") as file:
        found = datasets(file)
        keys, stated = recognise(file, found, path, request)
        arrays = [lazy_dataset(path, found[key]) for key in keys]
    details = {} if stated.get("read_only") else {"keys": keys}
    return frames_of(stacked(arrays) if keys[1:] else arrays[0], Source(path, "hdf5", "", details), request, stated)


def recognise(
    file: h5py.File, found: dict[str, h5py.Dataset], path: Path, request: Request
) -> tuple[list[str], dict[str, Any]]:
    """The datasets to read, and what their producer says or is known to mean."""
    record = parse_record(file.attrs.get(NAME))
    own = record.get("keys", [])
    if own and all(key in found for key in own) and (request.key is None or [request.key.strip("/")] == own):
        return own, record
    key = request.key
    if key is None and "Lr_SAI_y" in found:
        key = "Lr_SAI_y" if request.low_resolution or "Hr_SAI_y" not in found else "Hr_SAI_y"
    if key is None and request.low_resolution and {"data", "LFgt"} <= found.keys():
        grid = found["LFgt"].shape[:-3:-1]
        return ["data"], {"axes": "wh", "layout": "lenslet", "grid": grid, "read_only": True} | AS_IN_PAPERS
    group = file.get(key or DEFAULT_KEY)
    if isinstance(group, h5py.Group) and "cams_v" in group.attrs:
        keys = [f"{group.name[1:]}/{name}" for name in (["bw"] if "bw" in group else "rgb")]
        grid = tuple(int(np.ravel(group.attrs[name])[0]) for name in ("cams_v", "cams_h"))
        return keys, {"axes": "hwc" if keys[1:] else "hw", "layout": "mosaic", "grid": grid}
    keys = choose_keys({key: dataset.shape for key, dataset in found.items()}, key, {})
    dataset = found[keys[0]]
    if keys[0] in ("Lr_SAI_y", "Hr_SAI_y"):
        match = re.search(r".*SR_(\d+)x(\d+)_\d+x", str(path.resolve().parent), re.IGNORECASE | re.DOTALL)
        grid = (int(match[1]), int(match[2])) if match else ()
        stated = {"axes": "wh", "layout": "mosaic", "grid": grid or None, "read_only": True}
        return keys, stated | (AS_IN_PAPERS if keys[0] == "Lr_SAI_y" else {})
    if dataset.ndim in (4, 5) and not keys[1:] and ("MATLAB_class" in dataset.attrs or keys == ["LFgt"]):
        return keys, {"axes": "cwhvu"[-dataset.ndim :]}
    if keys == ["LF"] and {"vRes", "hRes"} <= file.attrs.keys() and dataset.dtype != np.uint8:
        # Old HCI's values run to 255 whatever their type.
        centre = dataset[dataset.shape[0] // 2, dataset.shape[1] // 2, ::8, ::8]
        return keys, {"white": 255.0} if 2 < centre.max() <= 255 else {}
    return keys, {}


def prepare(output: Output) -> Writer:
    original = output.original if output.replaced else None
    keys = output.details.get("keys", [])
    if len(keys) in (1, output.like.channels):
        packed = Packed.as_read(output)
    else:
        keys, packed = [DEFAULT_KEY], Packed(output, output.options.out_layout or "views")

    def write(path: Path) -> None:
        # Version 1.8 has checksums and large attributes. Strings have a fixed length, since HDF5 can loop for ever on
        # a damaged heap of the other kind.
        with writable(path, libver="v108") as file:
            arrays = [file.create_dataset(key, packed.shape[: -1 if keys[1:] else None], packed.dtype) for key in keys]
            if original:
                with h5py.File(original, "r") as old:
                    copy_others(old, file, output.replaced)
                resize_attributes(file, output)
            file.attrs[NAME] = np.bytes_(packed.record(keys=keys))
            if not keys[1:] and not (output.origin and "axes" in arrays[0].attrs):
                arrays[0].attrs["axes"] = np.bytes_(packed.axes)
            packed.fill(*arrays)

    return write


@contextmanager
def writable(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Writes through a Python file, with which a full disk is an ordinary OSError."""
    exists = path.exists()
    with path.open("r+b" if exists else "w+b") as raw, h5py.File(raw, "r+" if exists else "w", **options) as file:
        yield file


def copy_others(old: h5py.Group, new: h5py.Group, replaced: Sequence[str]) -> None:
    """Copy all attributes, and every item but those `replaced`."""
    for name in old.attrs:
        new.attrs.create(name, old.attrs[name], dtype=old.attrs.get_id(name).dtype)
    for name in old if isinstance(old, h5py.Group) and isinstance(new, h5py.Group) else ():
        key, link = f"{old.name}/{name}".lstrip("/"), old.get(name, getlink=True)
        if name in new:
            copy_others(old[name], new[name], replaced)
        elif not isinstance(link, h5py.HardLink):
            new[name] = link
        elif any(other.startswith(f"{key}/") for other in replaced):
            copy_others(old[name], new.create_group(name), replaced)
        elif key not in replaced:
            old.copy(name, new)


def resize_attributes(file: h5py.File, output: Output) -> None:
    """Bring old HCI's and OpenLF's sizes up to date."""
    rows, columns, height, width, _ = output.like.shape
    sizes = {"vRes": rows, "hRes": columns, "yRes": height, "xRes": width, "cams_v": rows, "cams_h": columns}
    sizes |= {"height": rows * height, "width": columns * width}  # of OpenLF's whole mosaic
    for attributes in file.attrs, file.get(DEFAULT_KEY, file).attrs:
        for name in sizes.keys() & attributes.keys():
            if {"vRes", "cams_v"} & attributes.keys():
                attributes.modify(name, np.full_like(attributes[name], sizes[name]))
    if "vRes" in file.attrs:
        # Disparity is dH * focalLength / depth - shift, in pixels.
        for name in {"focalLength", "shift"} & file.attrs.keys():
            file.attrs[name] = file.attrs[name] * output.scale
