"""Splits lined-up patches into what the views agree on and what they do not.

Across the views of a block, a scene that is lined up to the nearest pixel varies smoothly with the fraction of a pixel
that remains. That gives an orthonormal set of modes, from those that hold the scene to those that hold next to none of
it. White noise fills all alike; noise that neighbouring views share fades from the first to the last.
"""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.noise_clipping import variance_left
from lftool.analysis.noise_patches import COARSE, FINE, MIDDLE, Block, Patches, cosines
from lftool.colour import OPPONENT

CORRELATIONS = np.linspace(0, 0.9, 19)
"""Between the noise of neighbouring views: the values that are told apart."""
SCENE, MIXED, QUIET = range(3)
"""Tiers of modes."""

LEAK_FINE, LEAK_BROAD = 0.003, 0.004
"""The shares of a patch's whole energy that may pass for noise in each reading."""
LEAK_MIXED, LEAK_MIDDLE, LEAK_COARSE = 0.2, 0.03, 0.15
"""Likewise, of what the mixed modes and the coarser bands hold beyond noise."""
LEAK_ALONE = 0.12
"""LEAK_MIDDLE for a single view, which has no other to vouch for its texture."""


@dataclass(frozen=True, eq=False)
class Reading:
    """(C, P): each patch's variance by one measure."""

    variance: np.ndarray
    leak: np.ndarray
    """How much of it the scene may account for."""
    terms: int
    """How many squares each is the mean of."""


@dataclass(frozen=True, eq=False)
class Energies:
    """P patches in N views and C colours, in units of `unit`, with what clipping took put back."""

    unit: float
    light: np.ndarray
    """(P, N) brightness, in the data's units."""
    peak: float
    usable: np.ndarray
    """(C, P)"""
    fine: Reading
    """Quiet modes and fine detail: the least of the scene, but all of the noise only if that is white."""
    broad: Reading
    """All but the scene's modes and coarse detail."""
    quiet: np.ndarray
    """(C, P): the part of `broad` in the quiet modes, as a mean over them."""
    response: np.ndarray
    """(R, 2, P): `broad` and `quiet` of unit noise, for each of CORRELATIONS."""
    by_view: np.ndarray
    """(C, P, N): `broad` in each view."""
    projector: np.ndarray
    """(K, N, N): onto the modes of `broad`, for each disparity."""
    covariance: np.ndarray
    """(R, K, N, N): of unit noise between the lined-up views."""


def measure(patches: Patches, block: Block, limits: tuple[float, float] | None) -> Energies:
    raw = patches.raw
    count, views, height, width, channels = raw.shape
    basis, band = cosines(height, width)
    colours = OPPONENT if channels == 3 else np.ones((1, 1), np.float32)
    values, usable, origin, unit = normalised(raw)
    # (P, N, C, coefficient)
    spectra = values.reshape(count * views, -1) @ transform(basis, colours)
    spectra = spectra.reshape(count, views, channels, -1)
    light = origin + unit * spectra[:, :, 0, 0].astype(np.float64) / np.sqrt(height * width * channels)

    modes, tier = view_modes(block)
    in_modes = modes[patches.layer].mT @ spectra.reshape(count, views, -1)
    bands = np.equal.outer(band, (COARSE, MIDDLE, FINE)).astype(np.float32)
    left = (variance_left(raw, limits) @ colours.T**2).T
    usable = usable & (left > 0.25)
    left = np.maximum(left, 0.25)
    squares = (np.square(in_modes).reshape(-1, len(band)) @ bands).reshape(count, views, channels, 3)
    squares = squares.transpose(1, 3, 2, 0) / left
    sizes = bands.sum(0)

    def mean(tiers: np.ndarray, first: int, last: int) -> np.ndarray:
        chosen = slice(first - COARSE, last - COARSE + 1)
        return squares[tiers, chosen].sum((0, 1)) / max(1, tiers.sum() * sizes[chosen].sum())

    every, rest, quiet = tier >= SCENE, tier > SCENE, tier == QUIET
    fine, broad = mean(quiet, FINE, FINE), mean(rest, MIDDLE, FINE)
    fine_leak = LEAK_FINE * mean(every, FINE, FINE)
    if (mixed := tier == MIXED).any():
        fine_leak = np.minimum(fine_leak, LEAK_MIXED * (mean(mixed, FINE, FINE) - fine).clip(0))
    fine_leak += (LEAK_MIDDLE if views > 1 else LEAK_ALONE) * (mean(quiet, MIDDLE, MIDDLE) - fine).clip(0)
    broad_leak = LEAK_BROAD * mean(every, MIDDLE, FINE) + LEAK_COARSE * (mean(rest, COARSE, COARSE) - 3 * broad).clip(0)

    ceiling = even_variance(modes[:, :, quiet][patches.layer].mT @ values.reshape(count, views, -1), raw.shape, colours)
    uneven = (1 - 2.5 * ceiling / left / fine.clip(1e-30)).clip(0)

    kept = modes[:, :, rest]
    residual = kept[patches.layer] @ in_modes[:, rest]
    finer = (band >= MIDDLE).astype(np.float32)
    by_view = (np.square(residual).reshape(-1, len(band)) @ finer).reshape(count, views, channels)
    covariance = view_covariance(block)
    power = ((covariance @ modes) * modes).sum(2)
    response = np.stack([power[..., rest].mean(-1), power[..., quiet].mean(-1)], 1)
    return Energies(
        unit,
        light,
        origin + unit * float(values.max()),
        usable,
        Reading(fine, fine_leak + uneven * fine, int(quiet.sum() * sizes[-1])),
        Reading(broad, broad_leak + uneven * broad, int(rest.sum() * finer.sum())),
        mean(quiet, MIDDLE, FINE),
        response[..., patches.layer],
        by_view.transpose(2, 0, 1) / (left[..., None] * max(1, finer.sum())),
        kept @ kept.mT,
        covariance,
    )


def even_variance(quiet: np.ndarray, shape: tuple[int, ...], colours: np.ndarray) -> np.ndarray:
    """(C, P): the variance that the calmest third of each patch's pixels bear out. Occlusions leave those alone."""
    count, _, height, width, channels = shape
    detail = (colours @ quiet.reshape(-1, channels).T).reshape(channels, count, -1, height, width)
    for axis in (3, 4):
        if detail.shape[axis] > 1:
            detail = np.diff(detail, axis=axis) * np.float32(0.5**0.5)
    modes = detail.shape[2]
    energy = np.square(detail).mean(2).reshape(channels, count, -1)
    third = energy.shape[2] // 3
    # The Wilson-Hilferty approximation of that quantile of a mean of squares.
    return np.partition(energy, third)[..., third] / (1 - 2 / (9 * modes) - 0.43 * np.sqrt(2 / (9 * modes))) ** 3


def transform(basis: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """From a patch's pixels to the cosine coefficients of each colour."""
    matrix = basis.astype(np.float32)[:, None, None] * colours.T[:, :, None]
    return matrix.reshape(len(basis) * len(colours), -1)


def normalised(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """`raw` as float32 in 0..1, which patches can show noise, and the origin and unit of the new scale."""
    count, views, height, width, channels = raw.shape
    rows = raw.reshape(count, views, height, -1)
    # A mask or a burnt-out region says nothing of the noise elsewhere.
    stuck = (rows[:, :, 1:, channels:] == rows[:, :, :-1, channels:]).all(1)
    stuck &= (rows[:, :, 1:, channels:] == rows[:, :, 1:, :-channels]).all(1)
    usable = stuck.reshape(count, -1, channels).all(2).sum(1) <= (0.05 if views > 3 else 0.3) * height * width
    if raw.dtype.kind == "f" and not (finite := np.isfinite(rows).all((1, 2, 3))).all():
        usable &= finite
        rows = np.where(finite[:, None, None, None], rows, rows[finite].min() if finite.any() else 0)
    origin = float(rows.min())
    unit = float(rows.max()) - origin or 1.0
    values = np.subtract(rows, origin, dtype=np.result_type(raw.dtype, np.float32))
    values /= unit
    return values.astype(np.float32, copy=False), usable, origin, unit


def view_modes(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """(K, N, N): the modes as columns, most of the scene first, for each disparity; and (N,) the tier of each."""
    fraction = block.disparities[:, None, None] * block.offset - block.shifts
    apart = 2 * np.abs(fraction[:, :, None] - fraction[:, None])
    drift = 0.15 * np.abs(block.offset[:, None] - block.offset)
    distance = np.hypot(apart, drift)
    likeness = ((1 + distance) * np.exp(-distance)).prod(-1) * np.outer(block.gain, block.gain)
    modes = np.linalg.eigh(likeness)[1][..., ::-1].astype(np.float32)
    views = len(block.offset)
    axes = int(np.count_nonzero(np.ptp(block.offset, axis=0)))
    # The mean and the parallax along each axis, unless that leaves too few modes to show correlation.
    scene = 1 + axes if views > 3.5**axes else min(1, views - 1)
    return modes, np.digitize(np.arange(views), (scene, max(scene, min(round(0.6 * views), views - 1))))


def view_covariance(block: Block) -> np.ndarray:
    """(R, K, N, N). Views share noise at the same pixel, so those that were moved apart share none."""
    shifts = block.shifts
    together = (shifts[:, :, None] == shifts[:, None]).all(-1)
    apart = np.square(block.offset[:, None] - block.offset).sum(-1)
    return (CORRELATIONS[:, None, None] ** apart).astype(np.float32)[:, None] * together
