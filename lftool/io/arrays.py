"""From an array as a file stores it to light fields, for every format that holds arrays."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from lftool.errors import LFToolError
from lftool.io import limits, quilt
from lftool.io.axes import grid_of_count, guess_axes
from lftool.io.decoded import decoded_once
from lftool.io.lazy import Frames, LazyArray, chunks_of, slices, window
from lftool.io.options import Grid, Request
from lftool.io.record import attributes
from lftool.lightfield import LightField, Pixels, Source, is_wide_integer
from lftool.packings import unpack

log = logging.getLogger(__name__)

ESLF_GRID = 14, 14


@dataclass(frozen=True)
class Stored:
    """One frame of an array with named axes. An axis that it lacks has length 1."""

    array: Pixels
    axes: str
    time: int = 0

    def lengths(self, axes: str) -> tuple[int, ...]:
        return tuple(self.array.shape[self.axes.index(axis)] if axis in self.axes else 1 for axis in axes)

    def take(self, **spans: range) -> np.ndarray:
        """A block whose axes are in the order of `spans`."""
        spans = {"t": range(self.time, self.time + 1)} | spans
        block = self.array[slices(*(spans[axis] for axis in self.axes))]
        block = block.transpose([self.axes.index(axis) for axis in spans if axis in self.axes])
        return block.reshape([len(span) for span in spans.values()][1:])

    def image(self) -> np.ndarray:
        limits.check_memory(self.lengths("hwc"), self.array.dtype)
        return self.take(**dict(zip("hwc", map(range, self.lengths("hwc")), strict=True)))


def frames_of(array: Pixels, source: Source, request: Request, stated: Mapping[str, Any]) -> Frames:
    """`stated` is what the file says: any of axes, layout, grid and the attributes of a `LightField`."""
    shape = tuple(array.shape)
    if array.dtype.kind not in "uif":
        raise LFToolError(f"it holds {array.dtype} values, but pixels are integers or floats")
    if 0 in shape:
        raise LFToolError(f"its array of shape {shape} is empty")
    limits.check_count(prod(sorted(shape)[-2:]), limits.MAX_SAMPLES, "samples")
    if request.axes and request.axes != stated.get("axes", request.axes):
        stated = {name: value for name, value in stated.items() if name not in ("layout", "grid")}
    axes = request.axes or stated.get("axes") or guess_axes(shape, request.layout, request.grid)
    if len(axes) != len(shape):
        raise LFToolError(f"its array has the shape {shape}, which the axes {axes} do not fit; give --axes")
    first = Stored(array, axes)
    (count,) = first.lengths("t")
    limits.check_count(count, limits.MAX_FRAMES, "frames")
    limits.check_count(prod(shape) // count, limits.MAX_SAMPLES, "samples")
    layout, grid = packing_of(first, source, request, stated)
    details = {**source.details, "axes": axes}
    if layout == "quilt":
        details["tiles"] = grid
        grid = stated["grid"] if "tiles" in stated else (1, quilt.count_views(first.image(), grid))
    known = attributes(stated, array.dtype, *first.lengths("c"))
    known["source"] = Source(source.path, source.format, layout, details)
    if pixel := stated.get("file_pixel_size"):
        known["pixel_size"] = (pixel[0] * grid[0], pixel[1] * grid[1]) if layout == "lenslet" else pixel

    chunks = chunks_of(array)
    run = chunks[axes.index("t")] if chunks and "t" in axes else 1

    @lru_cache(maxsize=1)
    def slab(number: int) -> Pixels:
        """The frames that share their chunks."""
        assert chunks
        times = slice(number * run, (number + 1) * run)
        return decoded_once(window(array, *(times if axis == "t" else slice(None) for axis in axes)), chunks)

    def frame(time: int) -> LightField:
        if time and "white" not in known and is_wide_integer(array.dtype):
            known["white"] = frame(0).white  # It follows the pixels, and a series has one.
        stored = Stored(slab(time // run), axes, time % run) if chunks else Stored(array, axes, time)
        if layout == "quilt":
            return LightField.of(quilt.unpack(stored.image(), details["tiles"], grid[1]), **known)
        return LightField.of(views_of(stored, layout, grid), **known)

    return Frames(count, frame)


def packing_of(stored: Stored, source: Source, request: Request, stated: Mapping[str, Any]) -> tuple[str, Grid]:
    """The layout and the grid (of a quilt: of its tiles)."""
    layout, grid = request.layout or stated.get("layout"), request.grid or stated.get("tiles") or stated.get("grid")
    if {"u", "v"} & set(stored.axes) or (layout == "views" and "n" not in stored.axes):
        rows, columns = stored.lengths("uv")
        if request.grid not in (None, (rows, columns)):
            raise LFToolError(f"it holds {rows}x{columns} views, which --grid contradicts; --views takes a part")
        return "views", (rows, columns)
    if "n" in stored.axes:
        (count,) = stored.lengths("n")
        limits.check_count(count, limits.MAX_VIEWS, "views")
        if not (layout or grid or request.axes or "t" in stored.axes):
            check_pages_are_views(Stored(stored.array, stored.axes.replace("n", "t"), count // 2))
        others = f"; --axes {stored.axes.replace('n', 't')} if they are a time series" if "t" not in stored.axes else ""
        if len(stored.axes) > 3 and stored.axes[:2] in ("tn", "nc"):
            others += f"; --axes uv{stored.axes[2:]} if its first two axes are the grid"
        if count < 9:
            others += "; views that lie on no grid, as in Fourier light-field microscopy, cannot be used together"
        return "stack", grid_of_count(count, grid, "pages", others)
    if layout == "stack" and grid == (1, 1):
        return "views", grid
    if layout == "stack":
        raise LFToolError("it holds one image, not a stack of views; give --layout lenslet or --layout mosaic")
    return image_packing(stored, source.path.name, layout, grid and tuple(grid))


def image_packing(stored: Stored, name: str, layout: str | None, grid: Any) -> tuple[str, Grid]:
    if layout == "quilt" or (layout is None and quilt.tiles_in(name)):
        if not (grid := grid or quilt.tiles_in(name)):
            raise LFToolError("a quilt's name ends as in _qs8x6a0.75; without that, give --grid ROWSxCOLUMNS of tiles")
        limits.check_count(prod(grid), limits.MAX_VIEWS, "views")
        return "quilt", grid
    if re.search(r"[._-]eslf\.", name.lower()) and layout in (None, "lenslet") and grid in (None, ESLF_GRID):
        log.info("by its name it is a lenslet image of 14x14 views; --grid says otherwise")
        return "lenslet", ESLF_GRID
    if grid == (1, 1):
        return layout or "mosaic", grid
    if not (layout and grid):
        try:
            layout, grid = find_in_pixels(stored, layout, grid)
        except LFToolError as error:
            hint = "; if its frames are views rather than points in time, give --layout stack"
            raise LFToolError(f"{error}{hint if 't' in stored.axes else ''}") from None
    height, width = stored.lengths("hw")
    if (height % grid[0] or width % grid[1]) and (layout, grid) != ("lenslet", ESLF_GRID):
        raise LFToolError(
            f"its {height}x{width} pixels do not divide into {grid[0]}x{grid[1]} views; check --grid, or, "
            "if the image was resized or cropped, use the original"
        )
    return layout, grid


def find_in_pixels(stored: Stored, layout: str | None = None, grid: Grid | None = None) -> tuple[str, Grid]:
    from lftool.analysis.packing import find_packing

    return find_packing(stored.image(), layout, grid)


def check_pages_are_views(page: Stored) -> None:
    """A microscope's time-lapse is a stack too, and may well have a square number of pages."""
    try:
        layout, _ = find_in_pixels(page)
    except LFToolError:
        return
    if layout == "lenslet":
        raise LFToolError(
            "its pages look like lenslet images; give --layout lenslet for a time series of them, "
            "or --layout stack if each page is one view"
        )


def views_of(stored: Stored, layout: str, grid: Grid) -> LazyArray:
    """(U, V, H, W, C) pixels that read `stored` on access."""
    height, width, channels = stored.lengths("hwc")
    if layout in ("lenslet", "mosaic"):
        height, width = -(-height // grid[0]), -(-width // grid[1])
    dtype = stored.array.dtype.newbyteorder("=")

    def fetch(us: range, vs: range, ys: range, xs: range, cs: range) -> np.ndarray:
        if layout == "views":
            return stored.take(u=us, v=vs, h=ys, w=xs, c=cs)
        if layout == "lenslet":
            return lenslet_block(stored, grid, us, vs, ys, xs, cs)
        block = np.empty([len(span) for span in (us, vs, ys, xs, cs)], dtype)
        for i, u in enumerate(us):
            if layout == "stack":
                block[i] = stored.take(n=shifted(vs, u * grid[1]), h=ys, w=xs, c=cs)
                continue
            for j, v in enumerate(vs):
                block[i, j] = stored.take(h=shifted(ys, u * height), w=shifted(xs, v * width), c=cs)
        return block

    return LazyArray((*grid, height, width, channels), dtype, fetch)


def lenslet_block(stored: Stored, grid: Grid, us: range, vs: range, ys: range, xs: range, cs: range) -> np.ndarray:
    block = np.zeros([len(span) for span in (us, vs, ys, xs, cs)], stored.array.dtype.newbyteorder("="))
    height, width = stored.lengths("hw")
    columns = range(xs[0] * grid[1], min(width, (xs[-1] + 1) * grid[1]))
    for i, u in enumerate(us):
        # An ESLF image may end in the middle of a lenslet. The rest is zero, as LFToolbox has it.
        if rows := range(ys[0] * grid[0] + u, min(height, ys[-1] * grid[0] + u + 1), ys.step * grid[0]):
            image = stored.take(h=rows, w=columns, c=cs)
            if missing := -len(columns) % grid[1]:
                image = np.pad(image, [(0, 0), (0, missing), (0, 0)])
            block[i, :, : len(rows)] = unpack(image, "lenslet", (1, grid[1]))[0, slices(vs)[0], :, :: xs.step]
    return block


def shifted(span: range, by: int) -> range:
    return range(span.start + by, span.stop + by, span.step)
