"""Looking Glass quilts: one row of views, tiled from the bottom left to the right and then upwards."""

import logging
import re

import numpy as np

from lftool.errors import LFToolError
from lftool.io.options import Grid

log = logging.getLogger(__name__)

SUFFIX = re.compile(r"_qs([1-9]\d*)x([1-9]\d*)(a\d+(\.\d+)?)?", re.IGNORECASE)


def tiles_in(name: str) -> Grid | None:
    """The rows and columns of tiles that a file's name states. The name has the columns first."""
    match = SUFFIX.search(name)
    return (int(match[2]), int(match[1])) if match else None


def tile(image: np.ndarray, tiles: Grid, view: int) -> np.ndarray:
    """Tiles need not be a whole number of pixels apart, so each starts at the nearest."""
    row, column = tiles[0] - 1 - view // tiles[1], view % tiles[1]
    height, width = image.shape[0] // tiles[0], image.shape[1] // tiles[1]
    top, left = round(row * image.shape[0] / tiles[0]), round(column * image.shape[1] / tiles[1])
    return image[top : top + height, left : left + width]


def count_views(image: np.ndarray, tiles: Grid) -> int:
    """The number of tiles without the empty ones at the end of the top row."""
    if image.shape[0] < tiles[0] or image.shape[1] < tiles[1]:
        raise LFToolError(f"{image.shape[0]}x{image.shape[1]} pixels are too few for {tiles[0]}x{tiles[1]} tiles")
    total = count = tiles[0] * tiles[1]

    def contrast(view: int) -> float:
        # JPEG blocks spill over from the next tile, so the rim does not count.
        pixels = tile(image, tiles, view)
        y, x = pixels.shape[0] // 8, pixels.shape[1] // 8
        return float(pixels[y : -y or None : 2, x : -x or None : 2].std((0, 1)).max())

    while count > max(1, total - tiles[1]) and contrast(count - 1) < 0.02 * contrast(0):
        count -= 1
    if count < total:
        log.info("the quilt's last %d tiles are empty, which leaves %d views", total - count, count)
    return count


def unpack(image: np.ndarray, tiles: Grid, count: int) -> np.ndarray:
    return np.stack([tile(image, tiles, view) for view in range(count)])[None]


def tiles_for(grid: Grid, name: str, own: Grid | None) -> Grid:
    """The tiles to write: those in the file's name, else the input's `own`, else about a square."""
    count = grid[1]
    if grid[0] != 1:
        raise LFToolError(f"a quilt holds one row of views, not {grid[0]}x{count}; take one with --views 1x{count}")
    columns = int(np.ceil(np.sqrt(count)))
    named = tiles_in(name)
    if named and named[0] * named[1] < count:
        raise LFToolError(f"the name states {named[0] * named[1]} tiles, too few for {count} views")
    return named or (own if own and 0 <= own[0] * own[1] - count < own[1] else (-(-count // columns), columns))
