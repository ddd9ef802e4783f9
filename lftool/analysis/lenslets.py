"""The evidence that a grey image is made of lenslets, and of which pitch."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.sampling import binned, blurred

LONGEST = 40
"""The largest pitch that is looked for."""


@dataclass(frozen=True)
class Period:
    """A pattern that repeats along the rows of an image."""

    pitch: int
    parallax: bool
    """Whether edges jump from lenslet to lenslet otherwise than they would in a photograph."""
    shaded: bool
    """Whether some views are much darker than others."""
    aligned: bool
    """Whether the first lenslet begins at the first pixel."""


def find_period(image: np.ndarray, pitch: int | None = None) -> Period | None:
    """The period of the columns of `image`, of which `pitch` may be known; None if they have none."""
    rows = image[: min(4, len(image)) * (len(image) // min(4, len(image)))]
    rows = binned(rows, min(4, len(image)), 1)
    rows = rows[:: max(1, rows.size // 3_000_000) | 1]
    steps = np.abs(np.diff(rows, axis=1)).mean(0)
    pitch = pitch or fundamental([rows.mean(0), steps])
    if not pitch or not 1 < pitch <= image.shape[1] // 4:
        return None
    levels = folded(rows.mean(0), pitch)
    contrast = (rows[:, : rows.shape[1] // pitch * pitch].reshape(len(rows), -1, pitch) - levels).std()
    shaded = bool(pitch > 2 and contrast > 0 and np.ptp(levels) > 0.25 * contrast)
    jumps = folded(steps, pitch)
    inner = np.sort(jumps[:-1])
    # One step that dwarfs all others is the rim of the lenslet.
    aligned = pitch < 3 or inner[-1] <= 1.3 * max(jumps[-1], inner[-2])
    return Period(pitch, rim_excess(rows, pitch) > 0.4, shaded, bool(aligned))


def folded(profile: np.ndarray, pitch: int) -> np.ndarray:
    """The mean of `profile` at each phase of `pitch`."""
    phases = np.arange(len(profile)) % pitch
    return np.bincount(phases, profile, pitch) / np.bincount(phases, minlength=pitch)


def fundamental(profiles: list[np.ndarray]) -> int | None:
    """The shortest period that explains all that repeats in the profiles. Harmonics may be stronger than it is."""
    pitches = range(2, min(LONGEST, len(profiles[0]) // 6) + 1)
    shares, ratios = np.zeros((2, len(profiles), LONGEST + 1))
    for share, ratio, profile in zip(shares, ratios, profiles, strict=True):
        # Differences lose the scene's slow changes, and the limit its few strong edges.
        changes = np.diff(profile.astype(np.float64))
        limit = np.quantile(np.abs(changes), 0.97) if pitches else 0
        changes = changes.clip(-limit, limit)
        if not limit or not changes.var():
            continue
        for pitch in pitches:
            left = (changes - np.resize(folded(changes, pitch), len(changes))).var() / changes.var()
            share[pitch] = 1 - left * len(changes) / (len(changes) - pitch + 1)
            ratio[pitch] = share[pitch] / (left + 1e-9) * len(changes) / (pitch + 8)
    share = shares.max(0) + shares.mean(0)
    share[ratios.max(0) < 5] = 0
    best = int(share.argmax())
    if share[best] < 0.1:
        return None
    return next(pitch for pitch in pitches if best % pitch == 0 and share[pitch] > 0.9 * share[best])


def rim_excess(rows: np.ndarray, pitch: int) -> float:
    """How much more, or less, of the scene's change happens at the rims of the lenslets than in a photograph.

    It is the root mean square of 1 + pitch * disparity over a few regions: 0 for a photograph, whatever blocks
    compression or enlargement have left in it, and 1 for a light field in focus.
    """
    count = rows.shape[1] // pitch
    cells = rows[:, : count * pitch].reshape(len(rows), count, pitch)
    line = (cells - cells.mean(1, keepdims=True)).reshape(len(rows), -1)
    middles = line[:, 1:] + line[:, :-1]
    steps = np.diff(line, axis=1)[:, pitch : (count - 2) * pitch]
    # The slope comes from the lenslets to either side, so it shares no noise with the step.
    slopes = (middles[:, 2 * pitch :] - middles[:, : -2 * pitch])[:, : steps.shape[1]]
    products = (steps * slopes).reshape(len(rows), -1, pitch)
    parts = int(np.clip(np.sqrt(products.size / pitch / 2500), 1, min(3, *products.shape[:2])))
    sums = np.array(
        [part.sum((0, 1)) for band in np.array_split(products, parts) for part in np.array_split(band, parts, 1)], float
    )
    excess = sums[:, -1] - sums[:, :-1].mean(1)
    scatter = np.square(np.diff(sums[:, :-1])).mean(1).sum() / 2 if pitch > 2 else 0
    return float(np.sqrt(max(0, np.square(excess).sum() - 3 * scatter) / (np.square(sums.sum(1)).sum() + 1e-30)))


def find_lattice(image: np.ndarray) -> np.ndarray | None:
    """(2, 2) frequencies (y, x), in cycles a pixel, of the two strongest waves of a fine and regular 2-D pattern."""
    crop = image[tuple(slice(max(0, n // 2 - 512), n // 2 + 512) for n in image.shape)]
    if min(crop.shape) < 64:
        return None
    window = np.outer(*(np.hanning(n).astype(np.float32) for n in crop.shape))
    spectrum = np.fft.fftshift(np.abs(np.fft.rfft2((crop - crop.mean()) * window)), 0)
    rows, columns = np.fft.fftshift(np.fft.fftfreq(crop.shape[0])), np.fft.rfftfreq(crop.shape[1])
    radius = np.hypot(rows[:, None], columns)
    power = blurred(spectrum**2, 1) * ((radius > max(1 / 64, 8 / min(crop.shape))) & (radius < 1 / 3.5))
    total, waves = power.sum(), []
    for _ in range(2):
        y, x = np.unravel_index(power.argmax(), power.shape)
        near = slice(max(0, y - 2), y + 3), slice(max(0, x - 2), x + 3)
        if not power[near].sum() > 0.015 * total:
            return None
        weights = spectrum[near] ** 2 / (spectrum[near] ** 2).sum()
        wave = np.array([weights.sum(1) @ rows[near[0]], weights.sum(0) @ columns[near[1]] if x else 0])
        waves.append(wave)
        power[np.abs(rows[:, None] * wave[1] - columns * wave[0]) < 0.5 * radius * np.hypot(*wave)] = 0
    return np.array(waves)


def drift(image: np.ndarray, pitch: int) -> float:
    """By how many pixels the bright and dark columns of the lenslets wander from one part of `image` to another."""
    count = image.shape[1] // pitch
    patterns = np.array(
        [
            part.mean(0)
            for band in np.array_split(image[:, : count * pitch], min(3, len(image)))
            for part in np.array_split(band.mean(0).reshape(count, pitch), 3)
        ]
    )
    spectra = np.fft.rfft(patterns - patterns.mean(1, keepdims=True))
    strength = np.square(np.abs(spectra)).sum(1)
    matches = np.fft.irfft(spectra * spectra[strength.argmax()].conj(), 8 * pitch)
    shifts = ((matches.argmax(1) + 4 * pitch) % (8 * pitch) - 4 * pitch) / 8
    return float(np.ptp(shifts[strength >= 0.05 * strength.max()]))
