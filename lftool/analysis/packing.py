"""Finds how the views lie in a single image that does not say so."""

import logging

import numpy as np

from lftool.analysis.lenslets import Period, find_period, shows_parallax
from lftool.analysis.pupil import find_lattice, find_pupil
from lftool.analysis.sampling import binned, standardised
from lftool.analysis.tiles import Tiling, find_tilings, has_seams, is_quilt, tiles_agree
from lftool.errors import LFToolError, UsageError

log = logging.getLogger(__name__)

Grid = tuple[int, int]
Packing = tuple[str, Grid]

ARTEFACTS = (2, 3, 4, 8, 16)
"""Periods that colour filters, enlargement and compression leave in a photograph."""
USUAL = 21
"""A longer period without a rim is more likely a pattern in the views."""
ESLF = 14
"""The one pitch whose images need not end on a whole lenslet."""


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
    rims = all(period and period.rim for period in periods)
    if rims and shows_parallax(picture, grid):
        return "lenslet", grid
    if all(any(tiling.count == count for tiling in find_tilings(side)) for side, count in sides):
        return "mosaic", grid
    pupil = find_pupil(picture, grid)
    if rims or (pupil and pupil.centred) or shows_parallax(picture, grid):
        return "lenslet", grid
    raise LFToolError(
        f"its pixels show {grid[0]}x{grid[1]} views neither as lenslets nor as tiles; check --grid, "
        "or give --layout lenslet or --layout mosaic"
    )


def find_grid(picture: np.ndarray, layout: str | None) -> Packing:
    tilings = [find_tilings(side) if layout != "lenslet" else [] for side in (picture.T, picture)]
    grid = tile_grid(picture, tilings)
    likely: list[Packing] = []
    if layout != "mosaic" and not (grid and all(options and options[0].likeness > 0.3 for options in tilings)):
        periods = find_periods(picture)
        pitch = (periods[0].pitch if periods[0] else 1), (periods[1].pitch if periods[1] else 1)
        rims = all(period and period.rim for period in periods)
        if pitch != (1, 1) and (rims or not grid) and are_lenslets(picture, pitch, periods, layout == "lenslet"):
            if longer := longer_pitches(picture, pitch):
                raise refusal([("lenslet", option) for option in (*longer, pitch)], layout)
            return "lenslet", pitch
        if not grid:
            likely += [("lenslet", option) for option in likely_pitches(picture, pitch, periods)]
    if not grid:
        rows, columns = ([tiling.count for tiling in options[:2]] or [1] for options in tilings)
        raise refusal(likely + [("mosaic", (u, v)) for u in rows for v in columns if u * v > 1], layout)
    if not layout and is_quilt(picture, grid):
        raise LFToolError(
            f"it looks like a quilt whose name has lost the _qs{grid[1]}x{grid[0]} at its end; give "
            f"--layout quilt --grid {grid[0]}x{grid[1]}, or --layout mosaic if it is none"
        )
    return "mosaic", grid


def longer_pitches(picture: np.ndarray, pitch: Grid) -> list[Grid]:
    """What a pitch of 2 may really be, since any even pitch has a rim at every second pixel."""
    rows, columns = (
        [n for n in range(4, USUAL, 2) if step == 2 and (period := find_period(side, n)) and period.rim]
        for side, step in zip((picture.T, picture), pitch, strict=True)
    )
    return [(n, pitch[1]) for n in rows] + [(pitch[0], n) for n in columns]


def likely_pitches(picture: np.ndarray, pitch: Grid, periods: list[Period | None]) -> list[Grid]:
    """The pitches worth a try where none is sure. Raises LFToolError for lenslets that have no whole pitch."""
    if (waves := find_lattice(picture)) is not None:
        cycles = waves * pitch
        if min(pitch) == 1 or np.abs(cycles - np.rint(cycles)).max() * max(picture.shape) > 2:
            raise unrectified(f"its pattern repeats every {1 / np.hypot(*waves[0]):.2f} pixels")
        return [pitch]
    rims = [bool(period and period.rim) for period in periods]
    if all(rims) or (any(rims) and max(pitch) not in ARTEFACTS) or (pitch != (1, 1) and shows_parallax(picture, pitch)):
        return [pitch, *((period.pitch, period.pitch) for period in periods if period)]
    return []


def tile_grid(picture: np.ndarray, tilings: list[list[Tiling]]) -> Grid | None:
    """The grid of a mosaic, if the tilings of its rows and its columns leave no doubt."""
    best = [options[0] for options in tilings if options]
    rows, columns = (options[0].count if options else 1 for options in tilings)
    # Lenslets repeat like small tiles, but a field has more pixels than views.
    if not best or (rows * columns) ** 2 > picture.size:
        return None
    if len(best) == 2:
        clear = all(tiling.seams >= 0.6 or tiling.exact for tiling in best)
    else:
        # One strip of pictures has far less to show for itself, and may be a grid whose other axis went unseen.
        (strip,) = best
        seamed = strip.seams > 0.7
        clear = strip.likeness > (0.4 if seamed and strip.count > 3 else 0.7) and (seamed or strip.exact)
        clear = clear and not has_seams(picture if tilings[0] else picture.T)
    return (rows, columns) if clear and tiles_agree(picture, (rows, columns)) else None


def find_periods(picture: np.ndarray) -> list[Period | None]:
    """The periods of the rows and the columns. One too faint to be found may still be confirmed by the other."""
    sides = picture.T, picture
    periods = [find_period(side) for side in sides]
    for axis, other in enumerate(periods[::-1]):
        own = periods[axis]
        if other and not (own and (own.rim or own.pitch <= min(USUAL, 4 * other.pitch))):
            same = find_period(sides[axis], other.pitch)
            # Any even period has a rim at every second pixel.
            periods[axis] = same if same and same.rim and not (own and same.pitch == 2 and own.pitch % 2 == 0) else own
    return periods


def are_lenslets(picture: np.ndarray, pitch: Grid, periods: list[Period | None], trusted: bool) -> bool:
    """Whether the periods of the rows and the columns are those of a light field.

    Raises LFToolError if they are, but the lenslets do not lie on that grid. The user's word makes them `trusted`.
    """
    scene = binned(picture, *pitch)
    first = picture[:: pitch[0], :: pitch[1]][: len(scene), : scene.shape[1]]
    # Graph paper has no scene, and a photograph enlarged by repeating its pixels has no views.
    if not trusted and (scene.std() < 1e-3 or np.abs(first - scene).max() < 1e-4):
        return False
    square = pitch[0] == pitch[1]
    rims = [period.rim for period in periods if period]
    aligned = all(period.aligned for period in periods if period)
    pupil = find_pupil(picture, pitch)
    if pupil and square and (pupil.centred or not any(rims)):
        ragged = pitch[0] != ESLF and np.remainder(picture.shape, pitch).any()
        found, aligned = pupil.deep or pupil.centred or shows_parallax(picture, pitch), pupil.centred
        if found and (pupil.adrift or ragged):
            raise unrectified("they are not in step with the pixels from edge to edge")
    elif scene.size < np.prod(pitch) and not trusted:
        found = False
    elif square and (trusted or (all(rims) and pitch[0] not in ARTEFACTS)):
        found = True
    elif min(pitch) == 1:
        # Such images are rarer than grids whose other axis went unseen.
        side = picture if periods[0] else picture.T
        others = (n for n in range(2, USUAL + 1) if side.shape[1] % n == 0)
        found = trusted and all(rims)
        found = found and not any(shows_parallax(side, (1, n)) for n in others)
    else:
        found = (all(rims) or not aligned or (square and pitch[0] not in ARTEFACTS)) and shows_parallax(picture, pitch)
    if found and not aligned:
        raise LFToolError(
            f"its {pitch[0]}x{pitch[1]} lenslets do not begin at the first pixel; rectify it or crop it to whole "
            f"lenslets, or give --layout lenslet --grid {pitch[0]}x{pitch[1]} if they do"
        )
    return found


def unrectified(finding: str) -> LFToolError:
    return LFToolError(
        f"it looks like a raw frame of lenslets ({finding}); rectify it to a whole, level pitch first, for example "
        "with napari-LF; if it needs none, give --layout lenslet with its --grid, or --grid 1x1 for a photograph"
    )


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
