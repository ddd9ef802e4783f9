"""Finds the levels at which a field's noise was cut off, and how much of its variance that took."""

import numpy as np

from lftool.lightfield import LightField

STRIPS, STRIP_ROWS, STRIP_COLUMNS = 16, 16, 1024
FEWEST_HITS = 8

SHARE_CLIPPED = (0, 0.0228, 0.0668, 0.1587, 0.3085, 0.5, 0.6915, 0.8413, 1)
VARIANCE_LEFT = (1, 0.9602, 0.8885, 0.7511, 0.5534, 0.3408, 0.1705, 0.0684, 0)
"""Of a unit Gaussian cut at one side."""


def clip_limits(field: LightField) -> tuple[float, float] | None:
    """The lowest and highest level that noise could reach, in the data's units; None if it was cut at neither."""
    rows = sample_rows(field)
    finite = rows[np.isfinite(rows)] if rows.dtype.kind == "f" else rows
    if not finite.size:
        return None
    low, high = finite.min(), finite.max()
    limits = float(low) if is_cut(rows, low) else -np.inf, float(high) if is_cut(rows, high) else np.inf
    return limits if np.isfinite(limits).any() else None


def sample_rows(field: LightField) -> np.ndarray:
    """(rows, W, C): strips from top to bottom of the picture, taken from the central views in turn."""
    (rows, columns), (height, width) = field.grid, field.size
    tall, wide = min(height, max(STRIP_ROWS, height // 48)), min(width, STRIP_COLUMNS)
    strips = []
    for i, top in enumerate(np.linspace(0, height - tall, STRIPS).astype(int).tolist()):
        u, v = max(rows // 2 - i % 2, 0), max(columns // 2 - i // 2 % 2, 0)
        left = (width - wide) * (i % 3) // 2
        strips.append(np.asarray(field.pixels[u, v, top : top + tall, left : left + wide]))
    return np.concatenate(strips)[..., : field.signal_channels]


def is_cut(rows: np.ndarray, limit: np.generic) -> bool:
    """Whether values pile up at `limit` in the way of clipped noise, rather than of a mask or of counted photons."""
    hit = rows == limit
    lone = hit[:, 1:-1] & ~hit[:, :-2] & ~hit[:, 2:]
    if np.count_nonzero(lone) < FEWEST_HITS:
        return False
    beside = rows[:, 1:][hit[:, :-1] & ~hit[:, 1:]]
    distances = np.abs(beside[np.isfinite(beside)].astype(np.float64) - float(limit))
    if not distances.size:
        return False
    # Few photons are mostly 0 or 1, and more of them are 1 as often as 0. Clipped noise does neither.
    nearest = beside[np.isfinite(beside)][distances.argmin()]
    piled = np.count_nonzero(hit) > 1.5 * np.count_nonzero(rows == nearest)
    return bool(piled and np.mean(beside == nearest) < 0.3)


def variance_left(raw: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    """(P, C): the share of the noise's variance that clipping left in each of the patches `raw` (P, ..., C)."""
    left = np.ones((len(raw), raw.shape[-1]))
    for limit in limits or ():
        if np.isfinite(limit):
            hits = (raw == raw.dtype.type(limit)).reshape(len(raw), -1, raw.shape[-1]).astype(np.float32)
            left *= np.interp(np.ones(hits.shape[1], np.float32) @ hits / hits.shape[1], SHARE_CLIPPED, VARIANCE_LEFT)
    return left
