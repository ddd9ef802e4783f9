"""The evidence that a grey image is a mosaic of views, and of how many."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.sampling import binned, blurred, detail

SMALLEST = 12
"""The shortest side of a view that is looked for."""
MOST = 128
"""The most views along one side."""


@dataclass(frozen=True)
class Tiling:
    """A way to cut an image into equal columns."""

    count: int
    likeness: float
    """The correlation of each column's detail with the next one's, at the best small shift."""
    seams: float
    """The share of the cuts at which the picture breaks."""
    clear: float
    """The share of the cuts at which it breaks or is blank."""


def find_tilings(image: np.ndarray) -> list[Tiling]:
    """The numbers of columns in which the picture repeats, the largest first."""
    width = image.shape[1]
    factor = int(np.ceil(np.sqrt(image.size / 1e6)))
    small = binned(image, min(factor, len(image)), factor)
    if width < 2 * SMALLEST or small.shape[1] < 8:
        return []
    edges = np.gradient(detail(blurred(small, 1)), axis=1)
    spectrum = np.fft.rfft2(edges)
    repeats = np.fft.irfft2(spectrum.real**2 + spectrum.imag**2 + 0j, edges.shape)
    # Noise and the finest grain are alike only to themselves, and would hide how alike the views are.
    own = repeats[0, 0] if len(repeats) < 8 else np.clip(2 * repeats[3, 0], 0.3 * repeats[0, 0], repeats[0, 0])
    if not own > 0:
        return []
    rows = binned(image, min(len(image), max(4, factor)), 1)
    steps = np.abs(np.diff(rows, axis=1)).mean(0)

    found = []
    for count in range(min(MOST, width // SMALLEST), 1, -1):
        tile = width / count / factor
        across = int(0.3 * tile) + 1
        down = min(across, len(small) // 3)
        near = repeats[np.arange(-down, down + 1), round(tile) - across : round(tile) + across + 1]
        likeness = float(near.max() / own * count / (count - 1 if count > 2 else 2))
        seams, blanks = cuts(steps, count)
        offset = abs(near.max(0).argmax() - across + round(tile) - tile)
        # Without seams, only the distance at which the picture repeats tells one count from the next.
        exact = offset < max(1, 0.3 * tile / count)
        if likeness > max(0.08, 14 / np.sqrt(edges.size)) and (seams.mean() >= 0.6 or exact):
            found.append(Tiling(count, likeness, float(seams.mean()), float((seams | blanks).mean())))
    return found


def cuts(steps: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each cut into `count` columns, whether the mean `steps` between pixels peak there, and whether they rest."""
    width = len(steps) + 1
    places = np.rint(np.arange(1, count) * width / count).astype(int) - 1
    at = steps[places] if width % count == 0 else steps[places[:, None] + [-1, 0, 1]].max(1)
    around = steps[places[:, None] + [-6, -5, -4, -3, -2, 2, 3, 4, 5, 6]]
    usual = np.median(around, 1)
    spread = np.median(np.abs(around - usual[:, None]), 1)
    return at > np.maximum(1.15 * usual + 0.02 * steps.mean(), usual + 5 * spread), usual < 0.75 * steps.mean()


def is_quilt(image: np.ndarray, grid: tuple[int, int]) -> bool:
    """Whether the tiles are one line of views, in which each row goes on at the start of the row above it."""
    if min(grid) < 2:
        return False
    height, width = image.shape[0] // grid[0], image.shape[1] // grid[1]
    factor = max(1, min(height, width) // 64)

    def column(v: int) -> np.ndarray:
        tiles = image[: height * grid[0], v * width : (v + 1) * width].reshape(grid[0], height, width)
        return blurred(np.array([binned(tile, factor, factor) for tile in tiles]), 2)

    def distance(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.median(np.abs(first - second).mean((1, 2))))

    starts, ends = column(0), column(grid[1] - 1)
    others = distance(ends[:-1], starts[1:]), distance(starts[1:], starts[:-1]), distance(starts, ends)
    return distance(ends[1:], starts[:-1]) < 0.7 * min(others[: 2 + (grid[1] > 2)])
