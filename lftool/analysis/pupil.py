"""The round, dark-cornered spots that real lenslets cast, and whether they lie on the pixel grid."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.sampling import binned, blurred

SLACK = 1.5
"""How far, in pixels, rectified lenslets may seem to lie from their places."""
FINE = 4
"""Places within a lenslet are found to this fraction of a pixel."""


@dataclass(frozen=True)
class Pupil:
    """The mean lenslet of an image in which some views are much darker than others."""

    deep: bool
    """Whether it varies more than the scene does."""
    centred: bool
    """Whether it is darkest at its corners."""
    adrift: bool
    """Whether it wanders across the image, or is made of several lenslets of a fractional pitch."""


def find_pupil(image: np.ndarray, pitch: tuple[int, int]) -> Pupil | None:
    """The pupil of a grey image with lenslets of `pitch`; None if all views are about equally bright."""
    rows, columns = image.shape[0] // pitch[0], image.shape[1] // pitch[1]
    if min(pitch) < 3 or min(rows, columns) < 3:
        return None
    cells = image[: rows * pitch[0], : columns * pitch[1]].reshape(rows, pitch[0], columns, pitch[1])
    bands = (band.mean(0) for band in np.array_split(cells, 3))
    patterns = np.array([part.mean(1) for band in bands for part in np.array_split(band, 3, 1)], np.float64)
    depth, contrast = np.ptp(patterns.mean(0)), binned(image, *pitch).std()
    if depth <= 0.4 * contrast:
        return None

    spectra = np.fft.fft2(patterns - patterns.mean((1, 2), keepdims=True))
    down, across = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in pitch), indexing="ij")

    def peak(spectrum: np.ndarray) -> tuple[np.ndarray, float]:
        """Where the function with this spectrum is highest, as the offset from the first pixel, and how high."""
        places = [np.arange(-n * FINE // 2, n * FINE // 2) / FINE for n in pitch]
        first, second = (
            np.exp(2j * np.pi * np.outer(at, np.fft.fftfreq(n))) for at, n in zip(places, pitch, strict=True)
        )
        values = (first @ spectrum @ second.T).real
        y, x = np.unravel_index(values.argmax(), values.shape)
        return np.array([places[0][y], places[1][x]]), float(values.max())

    mean = spectra.mean(0)
    darkest, _ = peak(-mean * np.exp(-0.2 * (down**2 + across**2)))
    power = np.abs(mean) ** 2
    several = any(power[(down % n == 0) & (across % n == 0)].sum() > 0.93 * power.sum() for n in range(2, 8))
    # A specimen out of focus moves the bright part of the lenslets too, but changes their shape as it does.
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-30
    moves = [shift for shift, height in (peak(other * spectra[4].conj()) for other in spectra) if height > 0.9]
    wanders = len(moves) >= 5 and np.ptp(moves, axis=0).max() > SLACK
    centred = (np.abs(darkest + 0.5) <= np.minimum(SLACK, np.array(pitch) / 6)).all()
    return Pupil(bool(depth > contrast), bool(centred), bool(several or wanders))


def find_lattice(image: np.ndarray) -> np.ndarray | None:
    """(2, 2): the frequencies (y, x), in cycles a pixel, of the two strongest waves of a fine and regular pattern."""
    crop = image[tuple(slice(max(0, n // 2 - 512), n // 2 + 512) for n in image.shape)]
    if min(crop.shape) < 64:
        return None
    window = np.outer(*(np.hanning(n).astype(np.float32) for n in crop.shape))
    spectrum = np.square(np.fft.fftshift(np.abs(np.fft.fft2((crop - crop.mean()) * window))))
    rows, columns = (np.fft.fftshift(np.fft.fftfreq(n)) for n in crop.shape)
    radius = np.hypot(rows[:, None], columns)
    smooth = blurred(spectrum, 1)
    power = smooth * ((radius > max(1 / 64, 8 / min(crop.shape))) & (radius < 1 / 3.5))
    total, waves = power.sum(), []
    for _ in range(2):
        y, x = np.unravel_index(power.argmax(), power.shape)
        near = slice(y - 2, y + 3), slice(x - 2, x + 3)
        ring = np.median(smooth[np.abs(radius / max(radius[y, x], 1e-9) - 1) < 0.15]) if total > 0 else 0
        if not (power[near].sum() > 0.01 * total and power[y, x] > 100 * ring):
            return None
        weights = spectrum[near] / spectrum[near].sum()
        down, across = weights.sum(1) @ rows[near[0]], weights.sum(0) @ columns[near[1]]
        waves.append((down, across))
        power[np.abs(rows[:, None] * across - columns * down) < 0.5 * radius * np.hypot(down, across)] = 0
    return np.array(waves) if abs(np.hypot(*waves[0]) / np.hypot(*waves[1]) - 1) < 0.05 else None
