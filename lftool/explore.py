"""Ways of looking at a light field: refocusing, epipolar-plane images and a sweep through the views."""

import math

import numpy as np

from lftool.analysis.geometry import Geometry, measure_geometry
from lftool.errors import UsageError
from lftool.lightfield import LightField


def refocus(field: LightField, disparity: float, aperture: float = 1.0, geometry: Geometry | None = None) -> np.ndarray:
    """(H, W, C) float32 in the field's units: the picture from the middle of the grid, sharp at `disparity`.

    `aperture` runs from 0, the central view, to 1, all lit views. Pass `geometry` to save measuring it on every call.
    """
    if not math.isfinite(disparity):
        raise UsageError(f"the disparity to focus on must be a number of pixels a view, not {disparity}")
    if not 0 <= aperture <= 1:
        raise UsageError(f"the aperture runs from 0 (the central view) to 1 (all views), not {aperture}")
    geometry = geometry or measure_geometry(field)
    rows, columns = (np.arange(n) - (n - 1) / 2 for n in geometry.lit.shape)
    radius = np.hypot(rows[:, None], columns)
    used = geometry.lit & (radius <= max(aperture * radius[geometry.lit].max(), radius[geometry.lit].min()) + 1e-6)

    height, width = field.size
    total, column, scratch = np.zeros((3, *field.shape[2:]), np.float32)
    # How many views reach each pixel, and the sum of their gains.
    cover = np.zeros((height, width, 2), np.float32)
    # All views of a column move sideways alike, so that is done once for their sum.
    for v in np.flatnonzero(used.any(0)):
        column[:] = 0
        column_cover = np.zeros((height, 1, 2), np.float32)
        for u in np.flatnonzero(used[:, v]):
            view = np.asarray(field.pixels[tuple(geometry.index[u, v].tolist())], np.float32)
            gain = geometry.gain[u, v]
            if field.extra == "weight":
                view = np.dstack(
                    [(view[..., :-1] - geometry.floor * (1 - gain)) / gain * view[..., -1:], view[..., -1]]
                )
            for target, source, share in taps(disparity * rows[u], height):
                column[target] += np.multiply(view[source], share, out=scratch[source])
                column_cover[target] += share, share * gain
        for target, source, share in taps(disparity * columns[v], width):
            total[:, target] += np.multiply(column[:, source], share, out=scratch[:, source])
            cover[:, target] += share * column_cover

    count, gains = np.maximum(cover[..., :1], 1e-9), np.maximum(cover[..., 1:], 1e-9)
    picture, signal = total / count, slice(field.signal_channels)
    if field.extra == "weight":
        picture[..., signal] = total[..., signal] / np.where(total[..., -1:] > 0, total[..., -1:], 1)
    elif (geometry.gain != 1).any():
        picture[..., signal] = geometry.floor + (picture[..., signal] - geometry.floor) * (count / gains)
    return picture


def taps(shift: float, length: int) -> list[tuple[slice, slice, float]]:
    """Linear interpolation at position + `shift`: for each tap where it lands, what it takes, and its share."""
    shift = float(np.clip(shift, -length, length))
    whole = math.floor(shift)
    return [
        (slice(max(0, -step), length - max(0, step)), slice(max(0, step), length + min(0, step)), share)
        for step, share in ((whole, 1 - (shift - whole)), (whole + 1, shift - whole))
        if share > 1e-6 and abs(step) < length
    ]


def epis(
    field: LightField, view: tuple[int, int], point: tuple[int, int], geometry: Geometry | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The horizontal (V, W, C) and the vertical (U, H, C) EPI through the pixel `point` (y, x) of `view` (u, v).

    `view` is in the field's own indices. The EPIs follow the field's own order, or the corrected one of `geometry`.
    """
    (u, v), (y, x) = map(int, view), map(int, point)
    if not all(0 <= place < n for place, n in zip((u, v, y, x), field.shape, strict=False)):
        raise UsageError(f"view ({u}, {v}), pixel ({y}, {x}) lies outside {field!r}")
    index = (geometry or Geometry.plain(field)).index
    row, column = np.argwhere((index == (u, v)).all(-1))[0]
    return (
        np.stack([field.pixels[a, b, y] for a, b in index[row].tolist()]),
        np.stack([field.pixels[a, b, :, x] for a, b in index[:, column].tolist()]),
    )


def sweep(field: LightField, geometry: Geometry | None = None) -> list[tuple[int, int]]:
    """A closed path through lit views, in the field's own indices: a circle, or to and fro along a single line."""
    geometry = geometry or measure_geometry(field)
    lit = np.argwhere(geometry.lit)
    middle, half = (lit.max(0) + lit.min(0)) / 2, (lit.max(0) - lit.min(0)) / 2
    if half.all():
        turns = np.linspace(0, 2 * np.pi, 32 * int(half.max() + 1), endpoint=False) + 1e-3
        circle = np.stack([np.sin(turns), np.cos(turns)], -1)
        rings = [np.rint(middle + circle * half * size).astype(int) for size in np.linspace(1, 0.4, 13)]
        ring = next((ring for ring in rings if geometry.lit[tuple(ring.T)].all()), rings[0])
        path = ring[geometry.lit[tuple(ring.T)]]
    if not half.all() or not len(path):
        path = np.concatenate([lit, lit[-2:0:-1]])
    moves = (path != np.roll(path, 1, 0)).any(1)
    path = path[moves] if moves.any() else path[:1]
    return [(u, v) for u, v in geometry.index[tuple(path.T)].tolist()]
