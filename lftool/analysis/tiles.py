"""The evidence that a grey image is a mosaic of views, and of how many."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.links import unit
from lftool.analysis.sampling import binned, blurred, detail

SMALLEST = 16
"""The shortest side of a view that is looked for."""
MOST = 128
"""The most views along one side."""


@dataclass(frozen=True)
class Tiling:
    """A way to cut an image into equal columns that resemble each other."""

    count: int
    likeness: float
    """The correlation of each column's detail with the next one's, at the best shift."""
    seams: float
    """The share of the cuts at which the picture breaks."""
    exact: bool
    """Whether the columns are a whole number of pixels wide, and the picture repeats at just that distance."""


def find_tilings(image: np.ndarray) -> list[Tiling]:
    """The numbers of columns in which the picture repeats, the likeliest first."""
    factor = int(np.ceil(np.sqrt(image.size / 1e6)))
    if image.shape[1] < 2 * SMALLEST * factor or len(image) < SMALLEST * factor:
        return []
    steps = np.abs(np.diff(binned(image, max(4, factor), 1), axis=1)).mean(0)
    small = binned(image, factor, factor)
    found = tilings_at(small, factor, steps)
    if max((tiling.likeness for tiling in found), default=0) < 0.4 and min(small.shape) >= 6 * SMALLEST:
        # Noise may hide the likeness of the finer detail.
        found = max(found, tilings_at(binned(small, 3, 3), 3 * factor, steps), key=lambda ts: [t.likeness for t in ts])
    return found


def tilings_at(small: np.ndarray, factor: int, steps: np.ndarray) -> list[Tiling]:
    """The tilings of an image that is `factor` times the size of `small` and has these mean `steps` between columns."""
    edges = np.gradient(detail(blurred(small, 2)), axis=1)
    spectrum = np.fft.rfft2(edges)
    repeats = np.fft.irfft2(spectrum * spectrum.conj(), edges.shape)
    if not repeats[0, 0] > 0:
        return []
    repeats /= repeats[0, 0]

    def lags(down: float, across: int) -> np.ndarray:
        """The correlation at each lag below `across`, with the best shift of up to `down` rows; zero off its peaks."""
        rows = int(min(down, len(edges) // 2))
        best = repeats[np.arange(-rows, rows + 1), : across + 1].max(0)
        return np.append(0, best[1:-1] * ((best[1:-1] >= best[:-2]) & (best[1:-1] >= best[2:])))

    found, width = [], len(steps) + 1
    for count in range(2, min(MOST, width // max(SMALLEST, 10 * factor)) + 1):
        tile = width / count / factor
        start = int(0.67 * tile)
        near = lags(0.33 * tile, int(1.33 * tile) + 1)[start:]
        offset = abs(start + int(near.argmax()) - tile)
        seams, on_time = seam_share(steps, count), offset < max(1, 0.3 * tile / count)
        # A picture that repeats as well within a column has finer columns, or a regular texture.
        first = near.max() > (1.15 if seams > 0.7 else 1.6) * lags(0.55 * tile, start)[int(0.2 * tile) + 2 :].max()
        # The correlation is circular, and the last column lies too far from the first to match it.
        likeness = float(near.max()) * (count / (count - 1) if offset > 1 else 1)
        least = max(0.1, 15 / np.sqrt(edges.size)) if seams >= 0.5 else max(0.3, 25 / np.sqrt(edges.size))
        # One or two seams may be edges of the scene, so they must lie about where the picture repeats.
        if first and likeness > least and (on_time or (seams >= 0.5 and (count > 3 or offset < 0.2 * tile))):
            found.append(Tiling(count, likeness, seams, on_time and width % count == 0))
    top = max((tiling.likeness for tiling in found), default=0)
    found = [tiling for tiling in found if tiling.likeness > 0.5 * top or (tiling.exact and tiling.seams >= 0.5)]
    return sorted(found, key=lambda tiling: (tiling.seams > 0.7, tiling.exact, tiling.count), reverse=True)


def has_seams(image: np.ndarray) -> bool:
    """Whether the picture breaks into three or more equal columns, alike or not."""
    steps = np.abs(np.diff(binned(image, min(4, len(image)), 1), axis=1)).mean(0)
    counts = range(3, min(MOST, image.shape[1] // SMALLEST) + 1)
    return any(seam_share(steps, count) > 0.7 for count in counts if image.shape[1] % count == 0)


def seam_share(steps: np.ndarray, count: int) -> float:
    """The share of the cuts into `count` columns at which the mean `steps` between pixels exceed those around."""
    width = len(steps) + 1
    places = np.rint(np.arange(1, count) * width / count).astype(int) - 1
    at = steps[places] if width % count == 0 else steps[places[:, None] + [-1, 0, 1]].max(1)
    reach = np.arange(2, min(17, width // count - 2))
    around = steps[places[:, None] + np.concatenate([-reach, reach])]
    return float(np.mean(at > 1.1 * np.sort(around, 1)[:, -2] + 0.02 * steps.mean()))


def tiles_agree(image: np.ndarray, grid: tuple[int, int]) -> bool:
    """Whether neighbouring tiles show the same picture, and not just the same pattern."""

    def likeness(tiles: np.ndarray) -> float:
        spectra = np.fft.rfft2(unit(tiles - tiles.mean((2, 3), keepdims=True)))
        pairs = (spectra[1:], spectra[:-1]), (spectra[:, 1:], spectra[:, :-1])
        scores = [np.fft.irfft2(a * b.conj(), tiles.shape[2:]).max((2, 3)) for a, b in pairs if a.size]
        return min(float(np.quantile(score, 0.7)) for score in scores)

    coarse = cut(image, grid, 32)
    means = coarse.mean((2, 3))
    changes = np.abs(np.concatenate([np.diff(means, axis=axis).ravel() for axis in (0, 1)]))
    if np.median(changes) >= np.quantile(coarse.std((2, 3)), 0.7):
        return False
    if likeness(coarse) > 0.4:
        return True
    # Over a wide baseline each depth moves its own way, and only the detail of one of them matches.
    fine = detail(cut(image, grid, 64))
    return likeness(fine) > max(0.15, 10 / np.sqrt(fine[0, 0].size))


def cut(image: np.ndarray, grid: tuple[int, int], side: int) -> np.ndarray:
    """(U, V, h, w): the tiles without their edges, shrunk to not much more than `side` pixels."""
    height, width = image.shape[0] // grid[0], image.shape[1] // grid[1]
    tops, lefts = (np.arange(count) * n // count for count, n in zip(grid, image.shape, strict=True))
    factor = max(1, min(height, width) // side)
    return np.array(
        [[binned(image[y + 2 : y + height - 2, x + 2 : x + width - 2], factor, factor) for x in lefts] for y in tops]
    )


def is_quilt(image: np.ndarray, grid: tuple[int, int]) -> bool:
    """Whether the tiles are one line of views, in which each row goes on at the start of the row above it."""
    if min(grid) < 2:
        return False

    def distance(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.median(np.abs(first - second).mean((1, 2))))

    starts, ends = blurred(cut(image, grid, 64)[:, [0, -1]], 2).swapaxes(0, 1)
    others = distance(ends[:-1], starts[1:]), distance(starts[1:], starts[:-1]), distance(starts, ends)
    return distance(ends[1:], starts[:-1]) < 0.7 * min(others[: 2 + (grid[1] > 2)])
