"""Moving pixels between a field and its tiles, with the views reordered and shifted on the way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lftool.engine.tiles import Box, Tiling, round_up
from lftool.lightfield import Pixels

GAP = 8
"""Mirrored pixels on each side of a view, where a shift is so large that the view wraps around the canvas."""


@dataclass(frozen=True, eq=False)
class Window:
    """Views that pass through a network together."""

    index: np.ndarray
    """(U, V, 2): which of the field's views stands at each place."""
    wanted: np.ndarray
    """(U, V) bool: the places whose results are kept. The others only lend their pixels."""
    gain: np.ndarray
    """(U, V): how bright each view is."""
    shift: int = 0
    """The disparity that is taken out, in pixels a view."""
    tolerance: float | None = None
    """If there is one, the result is laid over an earlier one only as far as the views agree."""

    @classmethod
    def alone(cls, view: np.ndarray) -> "Window":
        return cls(view[None, None], np.ones((1, 1), bool), np.ones((1, 1), np.float32))


class Axis:
    """One axis of the canvas on which shifted views line up. Wrapping keeps its length near a view's for any shift."""

    def __init__(self, pixels: int, views: int, shift: int, margin: int, block: int) -> None:
        self.pixels = pixels
        self.offsets = shift * np.arange(views) - max(0, shift * (views - 1))
        extent, margin = round_up(pixels + abs(shift) * (views - 1), block), round_up(margin, block)
        period = round_up(pixels + 2 * GAP, block)
        self.period = period if extent > period + 2 * margin else None
        self.area = range(self.period or extent)
        self.bounds = range(-margin, period + margin) if self.period else self.area

    def places(self, view: int, span: range) -> np.ndarray:
        """Where a span of the canvas lies in a view; some of it may lie outside."""
        places = np.arange(span.start, span.stop) + self.offsets[view]
        return (places + GAP) % self.period - GAP if self.period else places

    def sources(self, view: int, span: range) -> tuple[slice, slice | np.ndarray]:
        """What to read of a view, and what to take from that, to fill `span`. Beyond its edge a view is mirrored."""
        places = self.places(view, span) % (2 * self.pixels)
        places = np.minimum(places, 2 * self.pixels - 1 - places)
        first = int(places.min())
        return slice(first, int(places.max()) + 1), slice(None) if (np.diff(places) == 1).all() else places - first

    def runs(self, view: int, core: range, origin: int, scale: int) -> Iterator[tuple[slice, slice]]:
        """Each stretch of `core` that is inside a view: where it is in a result tile that starts at `origin`, and
        where in the result's view."""
        places = self.places(view, core)
        inside = np.flatnonzero((places >= 0) & (places < self.pixels))
        for run in np.split(inside, np.flatnonzero(np.diff(places[inside]) != 1) + 1):
            if len(run):
                here, there = (core.start - origin + int(run[0])) * scale, int(places[run[0]]) * scale
                yield slice(here, here + len(run) * scale), slice(there, there + len(run) * scale)


class Canvas:
    """Some channels of a window's views, lined up."""

    def __init__(self, window: Window, size: tuple[int, int], channels: slice, margin: int, block: int) -> None:
        self.window, self.channels = window, channels
        self.down, self.across = (
            Axis(pixels, views, window.shift, margin, block)
            for pixels, views in zip(size, window.wanted.shape, strict=True)
        )
        self.area: Box = self.down.area, self.across.area
        self.tiling = Tiling((self.down.bounds, self.across.bounds), margin, block)

    def gather(self, source: Pixels, box: Box, low: float, span: float) -> np.ndarray:
        """A float32 tile in which `low` has become 0 and `low + span` 1."""
        grid = self.window.wanted.shape
        tile = np.empty((*grid, *map(len, box), self.channels.stop - self.channels.start), np.float32)
        rows = [self.down.sources(u, box[0]) for u in range(grid[0])]
        columns = [self.across.sources(v, box[1]) for v in range(grid[1])]
        for u, v in np.ndindex(grid):
            view = source[(*self.window.index[u, v].tolist(), rows[u][0], columns[v][0])]
            view = view[rows[u][1], :, self.channels][:, columns[v][1]]
            tile[u, v] = view - np.float64(low) if low else view
            if span != 1:
                tile[u, v] /= span
        return tile

    def pieces(self, core: Box, scale: int) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
        """For the result of the tile around `core`: pairs of an index into it and an index into the whole result."""
        box, grid = self.tiling.padded(core), self.window.wanted.shape
        rows = [list(self.down.runs(u, core[0], box[0].start, scale)) for u in range(grid[0])]
        columns = [list(self.across.runs(v, core[1], box[1].start, scale)) for v in range(grid[1])]
        for u, v in np.argwhere(self.window.wanted).tolist():
            for row in rows[u]:
                for column in columns[v]:
                    view = self.window.index[u, v].tolist()
                    yield (u, v, row[0], column[0]), (*view, row[1], column[1], self.channels)
