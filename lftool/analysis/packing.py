"""Finds how the views lie in a single image that does not say so."""

import logging

import numpy as np

from lftool.analysis.lenslets import Period, drift, find_lattice, find_period
from lftool.analysis.sampling import binned, standardised
from lftool.analysis.tiles import Tiling, find_tilings, is_quilt
from lftool.errors import LFToolError, UsageError

log = logging.getLogger(__name__)

Grid = tuple[int, int]
Packing = tuple[str, Grid]

SPECIMEN = 1.5
"""How far, in pixels, a specimen can seem to move rectified lenslets."""


def find_packing(image: np.ndarray, layout: str | None = None, grid: Grid | None = None) -> Packing:
    """The layout, "lenslet" or "mosaic", and the grid of an (H, W, C) image; either may be given.

    Raises LFToolError, naming the likely options, unless the pixels leave no doubt.
    """
    if layout not in (None, "lenslet", "mosaic"):
        raise UsageError(f"only a lenslet or mosaic layout can be found from the pixels, not {layout!r}")
    if grid and (layout or tuple(grid) == (1, 1)):
        return layout or "mosaic", grid
    picture = picture_of(image)
    found = find_layout(picture, grid) if grid else find_grid(picture, layout)
    log.info("found a %s image of %dx%d views; --layout and --grid say otherwise", found[0], *found[1])
    return found


def picture_of(image: np.ndarray) -> np.ndarray:
    """The image in grey, with zero mean and unit variance. A fourth channel is taken for alpha."""
    channels = image.shape[2] - (image.shape[2] == 4)
    total = image[..., 0].astype(np.result_type(image.dtype, np.float32))
    with np.errstate(invalid="ignore", over="ignore"):
        for channel in range(1, channels):
            total += image[..., channel]
    if image.dtype.kind == "f" and not (known := np.isfinite(total)).all():
        total[~known] = total[known].min() if known.any() else 0
    return standardised(total)


def find_layout(picture: np.ndarray, grid: Grid) -> Packing:
    sides = [(side, count) for side, count in zip((picture.T, picture), grid, strict=True) if count > 1]
    periods = [find_period(side, count) for side, count in sides]
    if any(period and (period.parallax or period.shaded) for period in periods):
        return "lenslet", grid
    if all(any(tiling.count == count for tiling in find_tilings(side)) for side, count in sides):
        return "mosaic", grid
    raise LFToolError(
        f"its pixels show {grid[0]}x{grid[1]} views neither as lenslets nor as tiles; check --grid, "
        "or give --layout lenslet or --layout mosaic"
    )


def find_grid(picture: np.ndarray, layout: str | None) -> Packing:
    sides = picture.T, picture
    likely: list[Packing] = []
    lenslets = None
    if layout != "mosaic":
        periods = [find_period(side) for side in sides]
        if periods[0] or periods[1]:
            pitch = (periods[0].pitch if periods[0] else 1), (periods[1].pitch if periods[1] else 1)
            if are_lenslets(picture, periods, trusted=layout == "lenslet"):
                lenslets = pitch
            elif any(period and (period.parallax or period.shaded) for period in periods):
                likely += [("lenslet", pitch), ("lenslet", (max(pitch), max(pitch)))]
    # Small tiles repeat like lenslets, but a field has more pixels than views.
    if lenslets and (layout or np.prod(lenslets) ** 2 <= picture.size):
        return "lenslet", rectified(picture, lenslets, periods)

    tilings = [find_tilings(side) if layout != "lenslet" else [] for side in sides]
    rows, columns = (best_tiling(options) for options in tilings)
    grid = (rows.count if rows else 1), (columns.count if columns else 1)
    seamed = grid != (1, 1) and all(tiling.seams >= 0.6 for tiling in (rows, columns) if tiling)
    if layout != "mosaic" and not seamed and not lenslets and (lattice := find_lattice(picture)) is not None:
        check_lattice(lattice, picture.shape, likely)
    doubts = [[t.count for t in options if t.likeness > 0.3][:2] for options in tilings]
    if grid != (1, 1) and all(tiling or not counts for tiling, counts in zip((rows, columns), doubts, strict=True)):
        if not layout and is_quilt(picture, grid):
            raise LFToolError(
                f"it looks like a quilt whose name has lost the _qs{grid[1]}x{grid[0]} at its end; give "
                f"--layout quilt --grid {grid[0]}x{grid[1]}, or --layout mosaic if it is none"
            )
        if not lenslets or min(grid) > 1:
            return "mosaic", grid
    likely += [("lenslet", lenslets)] if lenslets else []
    likely += [("mosaic", (u, v)) for u in doubts[0] or [grid[0]] for v in doubts[1] or [grid[1]] if u * v > 1]
    raise refusal(likely, layout)


def are_lenslets(picture: np.ndarray, periods: list[Period | None], trusted: bool) -> bool:
    """Whether the periods of the rows and the columns are those of a light field."""
    rows, columns = periods
    if rows and columns:
        signs = [period.parallax or period.shaded for period in (rows, columns)]
        square = rows.pitch == columns.pitch
        if not (all(signs) or (square and (any(signs) or trusted))):
            return False
        pitch = rows.pitch, columns.pitch
    elif period := rows or columns:
        other = find_period(picture if rows else picture.T, period.pitch)
        if not period.parallax or (other and (other.parallax or other.shaded)):
            return False
        pitch = (period.pitch, 1) if rows else (1, period.pitch)
    else:
        return False
    # Graph paper has no scene, and a photograph enlarged by repeating its pixels has no views.
    crop = picture[: 100 * pitch[0], : 100 * pitch[1]] if picture.size > 4e6 else picture
    scene = binned(crop, *pitch)
    first = crop[:: pitch[0], :: pitch[1]][: len(scene), : scene.shape[1]]
    return trusted or crop.std() < 1e-3 or bool(scene.std() > 1e-3 and np.abs(first - scene).max() > 1e-4)


def rectified(picture: np.ndarray, pitch: Grid, periods: list[Period | None]) -> Grid:
    """`pitch`, if the lenslets lie on its grid throughout the picture."""
    for side, period in zip((picture.T, picture), periods, strict=True):
        if period and period.shaded and drift(side, period.pitch) > SPECIMEN:
            raise unrectified(f"about {period.pitch} pixels apart drift across the pixel grid")
    if not all(period.aligned or period.shaded for period in periods if period):
        raise LFToolError(
            f"its {pitch[0]}x{pitch[1]} lenslets do not begin at the first pixel; crop it to whole lenslets, "
            f"or give --layout lenslet --grid {pitch[0]}x{pitch[1]} if they do"
        )
    return pitch


def check_lattice(waves: np.ndarray, shape: tuple[int, ...], likely: list[Packing]) -> None:
    """Refuses a pattern of lenslets that is not in step with the pixels; adds one that is to the `likely`."""
    pitches = 1 / np.hypot(*waves.T)
    if abs(pitches[0] / pitches[1] - 1) > 0.05:
        return
    pitch = float(pitches.mean())
    turn = float(np.arctan2(np.abs(waves).min(1), np.abs(waves).max(1)).min())
    if max(abs(pitch / round(pitch) - 1), turn) * max(shape) > 1:
        raise unrectified(f"are {pitch:.2f} pixels apart and turned by {np.degrees(turn):.1f}°")
    likely.append(("lenslet", (round(pitch), round(pitch))))


def unrectified(finding: str) -> LFToolError:
    return LFToolError(
        f"it looks like a raw frame whose lenslets {finding}; rectify it to a whole, level pitch first (for a "
        "microscope, with LFDisplay or napari-LF), or give --grid 1x1 if it is an ordinary photograph"
    )


def best_tiling(options: list[Tiling]) -> Tiling | None:
    """The finest tiling that is beyond doubt. Its divisors repeat too, but less well."""
    top = max((tiling.likeness for tiling in options), default=0)
    seamed = (t for t in options if t.seams >= 0.6 and t.clear >= 0.75 and t.likeness > 0.35 * top)
    blank = (t for t in options if t.clear == 1 and t.likeness > max(0.35, 0.7 * top))
    return max([*seamed, *blank], key=lambda tiling: tiling.count, default=None)


def refusal(likely: list[Packing], layout: str | None) -> LFToolError:
    if likely:
        options = " or ".join(f"--layout {name} --grid {u}x{v}" for name, (u, v) in dict.fromkeys(likely))
        return LFToolError(f"its pixels leave the layout in doubt; try {options}, or --grid 1x1 for a single picture")
    if layout:
        return LFToolError(f"its pixels show no {layout} grid; give --grid ROWSxCOLUMNS, or --grid 1x1 for one picture")
    return LFToolError(
        "it looks like an ordinary photograph, with neither lenslets nor tiles; give --grid 1x1 to treat it as one, "
        "or --layout lenslet|mosaic with --grid ROWSxCOLUMNS"
    )
