"""The evidence that a grey image is made of lenslets, and of which pitch."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.geometry import measure_geometry
from lftool.analysis.sampling import binned
from lftool.analysis.view_order import AS_IS
from lftool.lightfield import LightField
from lftool.packings import unpack

LONGEST = 40
"""The largest pitch that is looked for."""
JPEG = 8
"""The side of a JPEG block."""


@dataclass(frozen=True)
class Period:
    """A pattern that repeats along the rows of an image."""

    pitch: int
    rim: bool
    """Whether the step from one lenslet to the next differs clearly from the steps within one."""
    aligned: bool
    """False if that step stands out elsewhere, so that the first lenslet does not begin at the first pixel."""


def find_period(image: np.ndarray, pitch: int | None = None) -> Period | None:
    """The period of the columns of `image`, of which `pitch` may be known; None if they have none."""
    rows = binned(image, min(4, len(image)), 1)
    rows = rows[:: max(1, rows.size // 3_000_000) | 1]
    if rows.shape[1] < 8:
        return None
    steps = np.abs(np.diff(rows, axis=1)).mean(0)
    if not pitch:
        # Differences lose the scene's slow changes.
        changes = [np.diff(profile.astype(np.float64)) for profile in (rows.mean(0), steps)]
        pitch = fundamental([change - np.resize(folded(change, JPEG), len(change)) for change in changes])
        pitch = without_overtones(steps, pitch or fundamental(changes))
    if not 1 < pitch <= image.shape[1] // 4:
        return None
    # The seams of a mosaic are too few to count.
    steps = np.minimum(steps, np.quantile(steps, 1 - 0.4 / pitch))
    jumps = folded(steps, pitch)
    excess = np.abs(jumps - np.median(jumps[:-1]))
    error = np.median(np.abs(steps[pitch:] - steps[:-pitch])) * np.sqrt(pitch / len(steps))
    nearest = min(abs(jumps[-1] - jumps[0]), abs(jumps[-1] - jumps[-2]))
    rim = nearest > max(0.03 * jumps.mean(), 3 * error, 2 * np.abs(np.diff(jumps[:-1])).max(initial=0))
    return Period(pitch, bool(rim), bool(pitch < 3 or excess[:-1].max() <= 3 * np.sort(excess)[-2] + 3 * error))


def folded(profile: np.ndarray, pitch: int) -> np.ndarray:
    """The mean of `profile` at each phase of `pitch`."""
    phases = np.arange(len(profile)) % pitch
    return np.bincount(phases, profile, pitch) / np.bincount(phases, minlength=pitch).clip(1)


def fundamental(profiles: list[np.ndarray]) -> int:
    """The shortest period that explains all that repeats in the profiles, though a harmonic be stronger; 0 if none."""
    shares, ratios = np.zeros((2, len(profiles), LONGEST + 1))
    for share, ratio, profile in zip(shares, ratios, profiles, strict=True):
        limit = np.quantile(np.abs(profile), 0.97)
        profile = profile.clip(-limit, limit)
        if profile.var() < 1e-12:
            continue
        for pitch in range(2, min(LONGEST, len(profile) // 6) + 1):
            left = (profile - np.resize(folded(profile, pitch), len(profile))).var() / profile.var()
            share[pitch] = 1 - left * len(profile) / (len(profile) - pitch + 1)
            ratio[pitch] = share[pitch] / (left + 1e-9) * len(profile) / (pitch + 8)
    share = np.where(ratios.max(0) > 4, shares.max(0) + shares.mean(0), 0)
    best = int(share.argmax())
    if share[best] < 0.1:
        return 0
    return next(pitch for pitch in range(2, best + 1) if best % pitch == 0 and share[pitch] > 0.9 * share[best])


def without_overtones(steps: np.ndarray, pitch: int) -> int:
    """`pitch`, or a divisor if each of its parts has a rim, as when the views have a faint pattern of their own."""
    for part in range(2, pitch // 2 + 1):
        if pitch % part == 0:
            jumps = folded(steps, pitch).reshape(-1, part)
            rims = jumps[:, -1] - jumps[:, :-1].max(1)
            if rims.min() > 0.5 * rims.max() > 0:
                return part
    return pitch


def shows_parallax(image: np.ndarray, pitch: tuple[int, int]) -> bool:
    """Whether the views of lenslets of `pitch` move as those of no single picture do.

    Cut into such views, a picture moves by -1 / pitch pixels a view, or less where it was enlarged or compressed.
    """
    sides = [(n // step, min(n // step, 200), step) for n, step in zip(image.shape, pitch, strict=True)]
    crop = image[tuple(slice((n - kept) // 2 * step, ((n - kept) // 2 + kept) * step) for n, kept, step in sides)]
    if not crop.size:
        return False
    geometry = measure_geometry(LightField.of(unpack(crop[..., None], "lenslet", pitch)))
    shortest = min(step for step in pitch if step > 1)
    margin = 0.25 if shortest >= JPEG else 0.12
    beyond = (geometry.disparities > margin) | (geometry.disparities < -1.4 / shortest - margin)
    return geometry.order != AS_IS or bool(beyond.sum() >= max(5, 0.15 * len(beyond)))
