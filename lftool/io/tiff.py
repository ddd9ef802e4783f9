"""TIFF: ImageJ and OME hyperstacks, stacks of views, and lenslet or mosaic images.

Neither ImageJ nor OME knows of angular axes, so we store U as T and V as Z, and say so in our record.
"""

import logging
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io import limits
from lftool.io.arrays import frames_of
from lftool.io.lazy import LazyArray, raw_array, slices
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import AXES, Packed
from lftool.io.record import NAME, parse_record
from lftool.lightfield import LightField, Pixels, Source

RECORD = re.compile(rf"^{NAME} = (\{{.*\}})$", re.MULTILINE)
OME_DTYPES = ("uint8", "uint16", "uint32", "int8", "int16", "int32", "float32", "float64")
KEPT = {"imagej": ("finterval", "tunit", "fps", "Info", "LUTs"), "ome": ("TimeIncrement", "TimeIncrementUnit")}
CHANNEL = "Name", "Color", "Fluor", "ExcitationWavelength", "EmissionWavelength"
"""What is kept of each OME channel."""
OTHER_COLOURS = {"SEPARATED": "CMYK", "YCBCR": "YCbCr", "CIELAB": "Lab", "ICCLAB": "Lab", "ITULAB": "Lab"}
JPEG = tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG
LOADED_BYTES = 32 << 20
"""A compressed file up to this size is decoded whole."""


@contextmanager
def opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile only logs that a file is broken, and goes on with the pages it has. That must be an error."""
    faults, thread = [], threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        if record.levelno >= logging.ERROR and "Tag" not in record.getMessage():
            faults.append(record.getMessage())
        return False

    tifffile.logger().addFilter(note)
    try:
        with tifffile.TiffFile(path) as file:
            limits.check_count(prod(file.pages.first.shape), limits.MAX_SAMPLES, "samples")
            yield file
    finally:
        tifffile.logger().removeFilter(note)
    if faults:
        raise ValueError(re.sub(r"<.*?> ", "", faults[0]))


def read(path: Path, request: Request) -> Sequence[LightField]:
    with opened(path) as file:
        series = choose_series(file, request.key)
        stated, details = describe(file, series, request)
        array = pixels_of(path, series)
    return frames_of(array, Source(path, "tiff", "", details), request, stated)


def read_record(path: Path) -> dict[str, Any]:
    with opened(path) as file:
        record = record_in(file)
        if record:
            pixels_of(path, file.series[0])  # It refuses a truncated file.
    return record


def record_in(file: tifffile.TiffFile) -> dict[str, Any]:
    if file.is_ome:
        text = ElementTree.fromstring(file.ome_metadata or "").findtext(".//{*}Image/{*}Description") or ""
    else:
        text = str((file.imagej_metadata or (file.shaped_metadata or [{}])[0]).get("Info", ""))
    match = RECORD.search(text)
    return parse_record(match and match[1])


def choose_series(file: tifffile.TiffFile, key: str | None) -> Any:
    every = file.series
    if key is not None:
        if not key.isdecimal() or int(key) >= len(every):
            raise LFToolError(f"--key is the number of an image in the file, from 0 to {len(every) - 1}")
        return every[int(key)]
    alike = [series for series in every if (series.shape, series.dtype) == (every[0].shape, every[0].dtype)]
    if len(alike) == 1:
        return every[0]
    if file.is_ome or len(every[0]) > 1:
        raise LFToolError(f"it holds {len(every)} images; choose one with --key 0 to --key {len(every) - 1}")
    # Pages that were appended one at a time.
    shape, axes = (len(alike), *every[0].shape), "I" + every[0].axes
    return tifffile.TiffPageSeries([series[0] for series in alike], shape, every[0].dtype, axes, kind="generic")


def pixels_of(path: Path, series: Any) -> Pixels:
    shape = tuple(series.shape)
    if series.dataoffset is not None and not series.is_multifile:
        return raw_array(path, series.dataoffset, shape, series.dtype.newbyteorder(series.parent.byteorder))
    if None in series.pages:
        raise LFToolError("some of its pages are missing; copy or download all of it again")
    last = series.pages[-1]
    if last.dataoffsets[-1] + last.databytecounts[-1] > last.parent.filehandle.size:
        raise LFToolError("the file is truncated; copy or download it again")
    if series.nbytes <= LOADED_BYTES:
        return series.asarray()
    import zarr

    array = zarr.open_array(series.aszarr(level=0), mode="r")
    return LazyArray(shape, series.dtype, lambda *spans: array[slices(*spans)], array.chunks)  # type: ignore[arg-type]


def describe(file: tifffile.TiffFile, series: Any, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the file states of the field, and what a result should keep of its metadata."""
    page, stated = series.keyframe, dict[str, Any]()
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej:
        raise LFToolError("its pixels are indices into a palette; save it as RGB or grey")
    decoded_to_rgb = page.photometric == tifffile.PHOTOMETRIC.YCBCR and page.compression in JPEG
    if (space := getattr(page.photometric, "name", None)) in OTHER_COLOURS and not decoded_to_rgb:
        raise LFToolError(f"its colours are {OTHER_COLOURS[space]}; save it as RGB or grey")
    flavour, about = "imagej", file.imagej_metadata or {}
    if file.is_ome:
        root = ElementTree.fromstring(file.ome_metadata or "")
        flavour, about = "ome", next(root.iterfind(".//{*}Pixels")).attrib
        if "PhysicalSizeX" in about and "PhysicalSizeY" in about:
            stated["file_pixel_size"] = float(about["PhysicalSizeY"]), float(about["PhysicalSizeX"])
            stated["pixel_unit"] = about.get("PhysicalSizeXUnit", "µm")
    elif ("unit" in about or page.resolutionunit == tifffile.RESUNIT.CENTIMETER) and all(page.resolution):
        stated["file_pixel_size"] = 1 / page.resolution[1], 1 / page.resolution[0]
        stated["pixel_unit"] = str(about.get("unit", "cm")).replace("\\u00B5", "µ")
    kept = {name: about[name] for name in KEPT[flavour] if name in about}
    if file.is_ome and "C" in series.axes:
        channels = next(root.iterfind(".//{*}Pixels")).findall("{*}Channel")
        kept["Channel"] = [{name: one.get(name) for name in CHANNEL if name in one.attrib} for one in channels]
    record = record_in(file)
    if record.get("tiff_axes") == series.axes:
        return record, {flavour: kept}
    if "S" in series.axes and page.photometric != tifffile.PHOTOMETRIC.MINISBLACK and series.axes[-1] == "S":
        stated["extra"] = "alpha" if page.samplesperpixel == 4 else None
    elif page.extrasamples and page.extrasamples[-1] != tifffile.EXTRASAMPLE.UNSPECIFIED and series.axes[-1] == "S":
        stated["extra"] = "alpha"
    elif "C" in series.axes:
        stated["colour"] = "separate"
    if request.axes:
        stated = {name: value for name, value in stated.items() if name != "extra" or request.axes[-1] == "c"}
    else:
        stated["axes"] = axes_of(series, request)
    return stated, {flavour: kept}


def axes_of(series: Any, request: Request) -> str | None:
    """Our letters for those of a file that is not ours. None leaves them to be told from the shape."""
    length = dict(zip(series.axes, series.shape, strict=True))
    pages = "t" if request.layout in ("lenslet", "mosaic", "quilt") else "n"
    letters = {"T": "t", "Z": pages, "I": pages, "Q": pages, "C": "c", "S": "c", "Y": "h", "X": "w"}
    if request.layout == "stack" and not length.keys() & set("ZIQ"):
        letters["T" if "T" in length else "C"] = "n"
    elif length.get("C", 1) > 4 and "Z" not in length:
        letters["C"] = pages  # what tifffile calls the pages of an ImageJ file, unless it is told better
    elif length.get("C", 1) >= 4 and length["C"] == length.get("Z"):
        grid = "".join({"Z": "u", "C": "v"}.get(axis) or letters.get(axis, "?") for axis in series.axes)
        grid = grid.replace("vu", "uv")
        stack = "" if "S" in length else f", or --axes {''.join(letters.get(axis, '?') for axis in series.axes)}"
        raise LFToolError(f"its {length['Z']} slices of as many channels look like a grid; give --axes {grid}{stack}")
    axes = "".join(letters.get(axis, "?") for axis in series.axes)
    unnamed = series.kind == "shaped" and series.axes[-1] != "S" and len(axes) > 3 and "Q" in series.axes
    return None if unnamed or "?" in axes or len(set(axes)) < len(axes) else axes


def prepare(output: Output) -> Writer:
    like, layout = output.like, output.layout()
    if layout == "views" and output.count > 1:
        layout = "stack"
    ome = ".ome." in output.path.name.lower()
    if ome:
        output.need_dtype("OME-TIFF", *OME_DTYPES)
    imagej = not ome and like.dtype.name in ("uint8", "uint16", "float32")
    ome = not imagej and like.dtype.name in OME_DTYPES
    rgb = like.colour == "rgb" and like.channels == 3 and (like.dtype.name == "uint8" or not imagej)
    lengths = Packed(output, layout).length
    order = AXES[layout] if rgb else AXES[layout].replace("hwc", "chw")
    packed = Packed(output, layout, "".join(axis for axis in order if lengths[axis] > 1 or axis in "hw"))
    axes = packed.axes.translate(str.maketrans("tuvnhwc", "TTZZYX" + ("S" if rgb else "C")))
    # tifffile would take a width of 1 for the samples of a pixel.
    spare = packed.shape[-1] == 1 and imagej
    metadata = {"axes": axes + "S" * spare, **output.details.get("ome" if ome else "imagej", {})}
    for each_channel in "Channel", "LUTs":
        if rgb or len(metadata.get(each_channel, ())) != like.channels:
            metadata.pop(each_channel, None)
    others = RECORD.sub("", metadata.pop("Info", "")).strip()
    metadata["Description" if ome else "Info"] = f"{others}\n{NAME} = {packed.record(tiff_axes=axes)}".strip()
    options: dict[str, Any] = {"photometric": "rgb" if rgb else "minisblack", "metadata": metadata}
    if imagej and "C" in axes:
        metadata["mode"] = "composite"
    if like.pixel_size:
        height, width = (
            size / (n if layout == "lenslet" else 1) for size, n in zip(like.pixel_size, like.grid, strict=True)
        )
        unit = like.pixel_unit or "pixel"
        if ome:
            unit = "µm" if unit in ("um", "micron", "microns") else unit
            metadata |= {"PhysicalSizeY": height, "PhysicalSizeX": width}
            metadata |= {"PhysicalSizeYUnit": unit, "PhysicalSizeXUnit": unit}
        else:
            options |= {"resolution": (1 / width, 1 / height), "resolutionunit": "NONE"}
            metadata["unit"] = re.sub(r"[^ -~]", lambda char: f"\\u{ord(char[0]):04X}", unit)

    def write(path: Path) -> None:
        big = not imagej and output.bytes > 2**32 - 2**25
        # Past 4 GB tifffile warns that it writes one page header only, which is how ImageJ stores such files too.
        with (
            warnings.catch_warnings(action="ignore"),
            tifffile.TiffWriter(path, bigtiff=big, imagej=imagej, ome=ome) as tiff,
        ):
            place = tiff.write(shape=packed.shape + (1,) * spare, dtype=packed.dtype, returnoffset=True, **options)
        assert place is not None
        with path.open("r+b") as file:
            file.seek(place[0])
            packed.write_to(file)

    return write
