"""From a result to the array that a file stores, band by band."""

from collections.abc import Iterator
from math import prod
from typing import IO, Any

import numpy as np

from lftool.io import quilt
from lftool.io.lazy import BAND_BYTES, LazyArray, slices
from lftool.io.output import Output
from lftool.packings import pack, packed_shape

AXES = {"views": "uvhwc", "stack": "nhwc", "lenslet": "hwc", "mosaic": "hwc", "quilt": "hwc"}


class Packed:
    """`output` in a layout, with the axes in the order given. Time, if there is any, comes first."""

    def __init__(self, output: Output, layout: str, axes: str | None = None) -> None:
        self.output, self.layout, self.dtype = output, layout, output.like.dtype
        shape = output.like.shape
        self.tiles = output.like.grid
        if layout == "quilt":
            self.tiles = quilt.tiles_for(output.like.grid, output.path.name, output.details.get("tiles"))
        lengths = shape if layout == "views" else packed_shape((*self.tiles, *shape[2:]), layout)
        self.length = dict(zip(AXES[layout], lengths, strict=True))
        self.timed = output.count > 1 or "t" in (axes or "")
        axes = (axes or AXES[layout]).replace("t", "")
        if set(axes) - set(self.length) or any(n > 1 and axis not in axes for axis, n in self.length.items()):
            axes = AXES[layout]
        self.frame_axes = axes
        self.frame_shape = tuple(self.length[axis] for axis in axes)
        self.axes = "t" * self.timed + axes
        self.shape = (output.count,) * self.timed + self.frame_shape

    @classmethod
    def as_read(cls, output: Output) -> "Packed":
        """Laid out like the input, if that is of the same format."""
        return cls(output, output.layout(), output.details.get("axes"))

    def record(self, **more: Any) -> str:
        tiles = {"tiles": self.tiles} if self.layout == "quilt" else {}
        return self.output.record(**{"layout": self.layout, "axes": self.axes, **tiles, **more})

    def bands(self) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
        """Where each band belongs and its values, in the order in which C stores the array."""
        shape, room = self.frame_shape, BAND_BYTES // 8
        axis = next(axis for axis in range(len(shape)) if prod(shape[axis + 1 :]) <= room)
        step = 1 << (room // prod(shape[axis + 1 :])).bit_length() - 1  # a power of two, to line up with chunks
        for time in range(self.output.count):
            frame = self.output.frame(time)
            for *outer, band in np.ndindex(*shape[:axis], -(-shape[axis] // step)):
                spans = [range(i, i + 1) for i in outer] + [range(n) for n in shape[axis:]]
                spans[axis] = spans[axis][band * step : (band + 1) * step]
                named = dict.fromkeys(self.length, range(1)) | dict(zip(self.frame_axes, spans, strict=True))
                order = [*self.frame_axes, *(name for name in named if name not in self.frame_axes)]
                block = self.block(frame, *named.values()).transpose([list(named).index(name) for name in order])
                spans = [range(time, time + 1)] * self.timed + spans
                yield slices(*spans), np.ascontiguousarray(block).reshape([len(span) for span in spans])

    def block(self, frame: LazyArray, *spans: range) -> np.ndarray:
        """A part of one frame, with the layout's usual axes."""
        if self.layout == "views":
            return frame[slices(*spans)]
        rows, columns, height, width, _ = frame.shape
        if self.layout == "stack":
            return np.stack([frame[divmod(page, columns) + slices(*spans[1:])] for page in spans[0]])
        ys, xs, cs = spans
        if self.layout == "lenslet":
            lenslets = range(ys[0] // rows, ys[-1] // rows + 1), range(xs[0] // columns, xs[-1] // columns + 1)
            image = pack(frame[:, :, *slices(*lenslets, cs)], "lenslet")
            return image[ys[0] % rows :, xs[0] % columns :][: len(ys), : len(xs)]
        image = np.zeros((len(ys), len(xs), len(cs)), self.dtype)
        for row, y, top in overlaps(ys, height):
            for column, x, left in overlaps(xs, width):
                u, v = (
                    (0, (self.tiles[0] - 1 - row) * self.tiles[1] + column) if self.layout == "quilt" else (row, column)
                )
                if v < columns:
                    image[top : top + len(y), left : left + len(x)] = frame[u, v, *slices(y, x, cs)]
        return image

    def write_to(self, file: IO[bytes]) -> None:
        for _, band in self.bands():
            file.write(band.data.cast("B"))

    def fill(self, *arrays: Any) -> None:
        """Assign to one array of this shape, or to one for each channel without that axis."""
        for index, band in self.bands():
            if len(arrays[0].shape) == len(self.shape):
                arrays[0][index] = band
                continue
            axis = self.axes.index("c")
            for array, channel in zip(arrays[index[axis]], np.moveaxis(band, axis, 0), strict=True):
                array[index[:axis] + index[axis + 1 :]] = channel


def overlaps(span: range, size: int) -> Iterator[tuple[int, range, int]]:
    """Each tile of `size` that `span` touches: its number, the part of it, and where that starts within `span`."""
    for tile in range(span[0] // size, span[-1] // size + 1):
        start, stop = max(span[0], tile * size), min(span[-1] + 1, (tile + 1) * size)
        yield tile, range(start - tile * size, stop - tile * size), start - span[0]
