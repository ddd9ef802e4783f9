"""Telling what an array's axes and a stack's grid are, from their lengths alone."""

import logging
from math import isqrt

from lftool.errors import LFToolError
from lftool.io.options import Grid

log = logging.getLogger(__name__)

USUAL = {2: "hw", 3: "nhw", 4: "uvhw", 5: "uvhwc", 6: "tuvhwc"}
OTHERS = {
    3: ("hwc", "hwn"),
    4: ("nhwc", "nchw", "tnhw", "hwuv"),
    5: ("uvchw", "cuvhw", "tuvhw", "hwuvc", "hwcuv", "cwhvu", "tnhwc"),
    6: ("tuvchw",),
}
LONGEST_SIDE = 32
"""An axis that is longer is unlikely to be one side of a 2-D grid of views."""


def guess_axes(shape: tuple[int, ...], layout: str | None, grid: Grid | None) -> str:
    """The usual axes where they fit, or else the only others that do."""
    if len(shape) not in USUAL:
        raise LFToolError(f"an array of shape {shape} is no light field, which has 2 to 6 axes, as in (U, V, H, W, C)")
    if layout in ("lenslet", "mosaic", "quilt") and len(shape) in (3, 4):
        return "thwc" if len(shape) == 4 else "hwc" if shape[-1] <= 4 else "thw"
    usual, others = USUAL[len(shape)], OTHERS.get(len(shape), ())
    if layout == "stack":
        others = tuple(axes for axes in others if "n" in axes)
    elif fits(usual, shape, grid, square=False) and not (len(shape) == 4 and shape[0] >= 9 and shape[1] in (1, 3)):
        return usual
    fitting = [axes for axes in others if fits(axes, shape, grid, square=True)]
    if len(fitting) > 1:
        raise LFToolError(f"the axes of its array {shape} are unclear; give --axes {' or --axes '.join(fitting)}")
    if not fitting and len(shape) == 4 and shape[3] <= 4 < min(shape[1:3]) and shape[0] != shape[1]:
        return "nhwc"
    if fitting and fitting != ["hwc"]:
        log.info("took the axes of %s to be %s; --axes says otherwise", shape, fitting[0])
    return fitting[0] if fitting else usual


def check_usual_axes(shape: tuple[int, ...]) -> None:
    """Refuse a bare array that would be restored along the wrong axes."""
    if len(shape) == 5 and shape[2] <= 4 and min(shape[3:]) > 8:
        likely = "has its channels before its pixels; move them to the end"
    elif len(shape) == 4 and shape[3] <= 4 < min(shape[1:3]) and shape[0] != shape[1]:
        likely = "looks like a stack of colour views; reshape it"
    else:
        return
    raise LFToolError(
        f"an array of shape {shape} {likely}, as in (U, V, H, W, C), or pass LightField.of(array) if it is as meant"
    )


def fits(axes: str, shape: tuple[int, ...], grid: Grid | None, square: bool) -> bool:
    length = dict(zip(axes, shape, strict=True))
    if length.get("c", 1) > 4 or (min(length["h"], length["w"]) <= 4 and axes != "hwc"):
        return False
    if "n" in axes:
        count = length["n"]
        if grid:
            return count == grid[0] * grid[1]
        return count > 4 and isqrt(count) ** 2 == count and (axes[-1] != "n" or count <= LONGEST_SIDE**2)
    if "u" in axes:
        sides = length["u"], length["v"]
        if grid:
            return sides == grid
        return (sides[0] == sides[1] or not square) and (max(sides) <= LONGEST_SIDE or min(sides) == 1)
    return True


def grid_of_count(count: int, grid: Grid | None, things: str, otherwise: str = "") -> Grid:
    """The grid of `count` views in row-major order."""
    if grid:
        if grid[0] * grid[1] != count:
            raise LFToolError(
                f"a {grid[0]}x{grid[1]} grid has {grid[0] * grid[1]} views, but it holds {count} {things}"
            )
        return grid
    side = isqrt(count)
    if side * side != count:
        rows = max(rows for rows in range(1, side + 1) if count % rows == 0)
        oblong = f", or --grid {rows}x{count // rows} or {count // rows}x{rows} for rows x columns" if rows > 1 else ""
        raise LFToolError(
            f"its {count} {things} make no square grid of views; give --grid 1x{count} for one row{oblong}{otherwise}"
        )
    log.info("took its %d %s as %dx%d views, row by row; --grid says otherwise", count, things, side, side)
    return side, side
