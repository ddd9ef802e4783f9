"""Zarr: one array, which napari opens as it is; an array in a group; or the finest level of an OME-Zarr image."""

import asyncio
import copy
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import zarr
from zarr.core.sync import sync
from zarr.storage import LocalStore

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io.arrays import frames_of
from lftool.io.keys import choose_keys
from lftool.io.lazy import LazyArray, slices, stacked
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.record import NAME, STAMP, parse_record
from lftool.lightfield import LightField, Source

CHUNK_SIDE = 256


def lazy_array(array: Any) -> LazyArray:
    return LazyArray(array.shape, array.dtype.newbyteorder("="), lambda *spans: array[slices(*spans)], array.chunks)


def read_record(path: Path) -> dict[str, Any]:
    root = zarr.open(LocalStore(path, read_only=True), mode="r")
    record = record_in(root)
    if STAMP in record:
        array: Any = root if isinstance(root, zarr.Array) else root[record["keys"][0]]
        if array.nchunks_initialized < array.nchunks:
            raise LFToolError("some of its chunks are missing")
    return record


def record_in(root: Any) -> dict[str, Any]:
    return parse_record(json.dumps(root.attrs[NAME])) if NAME in root.attrs else {}


def multiscale(attributes: Any) -> dict[str, Any]:
    """OME-Zarr's description of its image, in version 0.4 or 0.5."""
    return attributes.get("ome", attributes).get("multiscales", [{}])[0]


def read(path: Path, request: Request) -> Sequence[LightField]:
    root = zarr.open(LocalStore(path, read_only=True), mode="r")
    record = record_in(root)
    if isinstance(root, zarr.Array):
        found, keys, image = {"": root}, [""], {}
    else:
        found = {key: item for key, item in root.members(max_depth=None) if isinstance(item, zarr.Array)}
        image = {} if request.key else multiscale(root.attrs)
        shapes = {key: item.shape for key, item in found.items() if item.dtype.kind in "uif"}
        keys = choose_keys(shapes, image["datasets"][0]["path"] if image else request.key, record)
    arrays = [lazy_array(found[key]) for key in keys]
    stated = record if record.get("keys") == keys else describe(image, found[keys[0]], request)
    details = {"keys": keys, "zarr_format": root.metadata.zarr_format}
    return frames_of(stacked(arrays) if keys[1:] else arrays[0], Source(path, "zarr", "", details), request, stated)


def describe(image: dict[str, Any], array: Any, request: Request) -> dict[str, Any]:
    """What OME-Zarr's metadata or an array's own names for its axes state."""
    about = [axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", ())]
    names = [axis["name"] for axis in about] or getattr(array.metadata, "dimension_names", None)
    names = [str(name).lower() for name in names or array.attrs.get("_ARRAY_DIMENSIONS", ())]
    letters = {"y": "h", "x": "w", "z": "t" if request.layout in ("lenslet", "mosaic") and "t" not in names else "n"}
    axes = "".join(letters.get(name, name) for name in names)
    if not set("hw") <= set(axes) <= set("tuvnhwc") or not len(set(axes)) == len(axes) == array.ndim:
        return {}
    stated: dict[str, Any] = {"axes": axes} | ({"colour": "separate"} if image else {})
    if about and (unit := about[-1].get("unit")):
        scale = image["datasets"][0]["coordinateTransformations"][0]["scale"]
        stated |= {"file_pixel_size": tuple(scale[-2:]), "pixel_unit": {"micrometer": "µm"}.get(unit, unit)}
    return stated


def prepare(output: Output) -> Writer:
    keys, packed = output.details.get("keys", []), Packed.as_read(output)
    key = keys[0] if len(keys) == 1 else ""
    pairs = list(zip(packed.axes, packed.shape, strict=True))
    chunks = [min(n, CHUNK_SIDE) if axis in "hw" else n if axis == packed.axes[-1] else 1 for axis, n in pairs]
    version = output.details.get("zarr_format", 3)

    def write(path: Path) -> None:
        names = {"dimension_names": list(packed.axes.replace("h", "y").replace("w", "x"))} if version == 3 else {}
        if key:
            zarr.create_group(LocalStore(path), zarr_format=version)
        array = zarr.create_array(
            LocalStore(path),
            name=key or None,
            shape=packed.shape,
            dtype=packed.dtype,
            chunks=tuple(chunks),
            zarr_format=version,
            config={"write_empty_chunks": True},  # testing each chunk for emptiness takes longer than writing it
            **names,  # type: ignore[arg-type]
        )
        if output.original and keys == [key]:
            copy_others(output.original, path, key, packed)
        zarr.open(LocalStore(path), mode="r+").attrs[NAME] = json.loads(packed.record(keys=[key]))
        packed.fill(array)

    def write_and_wait(path: Path) -> None:
        try:
            write(path)
        except BaseException:
            sync(other_tasks())  # or chunks would go on arriving after the folder has been removed
            raise

    return write_and_wait


async def other_tasks() -> None:
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)


def copy_others(original: Path, path: Path, key: str, packed: Packed) -> None:
    """Copy all attributes and the other arrays, but not the coarser levels of the input's pyramid."""
    old = zarr.open(LocalStore(original, read_only=True), mode="r")
    attributes: dict[str, Any] = copy.deepcopy(dict(old.attrs))
    image = multiscale(attributes)
    levels = [level["path"] for level in image.get("datasets", ())]
    if levels and levels[0] == key and len(image.get("axes", ())) == len(packed.shape):
        del image["datasets"][1:]
        for transform in image["datasets"][0].get("coordinateTransformations", ())[:1]:
            transform["scale"][-2:] = [size / packed.output.scale for size in transform["scale"][-2:]]
    elif levels:
        del attributes.get("ome", attributes)["multiscales"]
    for name, item in old.members(max_depth=None) if isinstance(old, zarr.Group) else ():
        if name == key or key.startswith(f"{name}/"):
            zarr.open(LocalStore(path / name), mode="r+").attrs.update(item.attrs)
        elif name not in levels and not (path / name).exists():
            shutil.copytree(original / name, path / name)
    zarr.open(LocalStore(path), mode="r+").attrs.update(attributes)
