"""Picks flat patches of every brightness from a block of neighbouring views, and lines them up across the views."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lftool.analysis.geometry import Geometry
from lftool.lightfield import LightField

SIDE = 8
"""Of a patch, in pixels."""
WHOLE, WINDOW = 640, 160
"""An axis longer than WHOLE is read as three windows."""
COUNTS = 48, 400
"""The fewest and most patches for a block of 25 views; a smaller block gets more."""
SCANNED = 6
"""Patches looked at for each one kept."""
STRATA = 8
LAYERS = 8
"""The most disparities tried."""
MEAN, COARSE, MIDDLE, FINE = range(4)
"""Bands of spatial frequency."""


@dataclass(frozen=True, eq=False)
class Block:
    """N neighbouring views, the one nearest their middle first."""

    index: np.ndarray
    """(N, 2): their rows and columns in the field."""
    offset: np.ndarray
    """(N, 2): their places in the corrected grid, from the first."""
    gain: np.ndarray
    """(N,)"""
    disparities: np.ndarray
    """(K,): those worth trying, each of which moves the views by other whole pixels."""

    @property
    def shifts(self) -> np.ndarray:
        """(K, N, 2) whole pixels."""
        return np.rint(self.disparities[:, None, None] * self.offset).astype(int)


@dataclass(frozen=True, eq=False)
class Patches:
    raw: np.ndarray
    """(P, N, h, w, C) as stored."""
    layer: np.ndarray
    """(P,): which of the block's disparities lined each up."""
    light: np.ndarray
    """The brightness of patches spread evenly over the first view."""


def blocks(geometry: Geometry, size: tuple[int, int]) -> Iterator[Block]:
    """The lit views in blocks of about 5x5, or fewer where so many would share too little of the scene."""
    samples = geometry.disparities[np.isfinite(geometry.disparities)]
    tried = np.quantile(samples, (np.arange(LAYERS) + 0.5) / LAYERS, method="nearest") if samples.size else [-1, 0, 1]
    step = max(float(np.median(np.abs(tried))), 1e-3)
    spans = []
    for views, pixels in zip(geometry.lit.shape, size, strict=True):
        most = int(np.clip(1 + pixels / 6 / step, 3, 7 if views <= 7 else 5))
        spans.append(np.array_split(np.arange(views), -(-views // most)))
    for rows, columns in product(*spans):
        places = np.argwhere(geometry.lit[np.ix_(rows, columns)]) + np.array([rows[0], columns[0]])
        if len(places):
            places = places[np.argsort(np.square(places - places.mean(0)).sum(1), kind="stable")]
            offset, where = places - places[0], tuple(places.T)
            yield Block(geometry.index[where], offset, geometry.gain[where], distinct(np.asarray(tried), offset))


def distinct(disparities: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """One disparity for each set that moves the views by the same whole pixels."""
    alike: dict[bytes, list[float]] = {}
    for disparity in disparities:
        alike.setdefault(np.rint(disparity * offset).astype(int).tobytes(), []).append(disparity)
    return np.array([sum(group) / len(group) for group in alike.values()])


def sample(field: LightField, block: Block, channels: list[slice]) -> list[Patches]:
    """Patches for each set of `channels`: a third of the view, within bounds."""
    count = int(np.clip(np.prod(field.size) / SIDE**2 / 3, *np.array(COUNTS) * 25 / max(len(block.index), 6)))
    first, last = block.index.min(0).tolist(), (block.index.max(0) + 1).tolist()
    reach = int(np.abs(block.shifts).max())
    windows = list(product(*(spread_windows(length, reach) for length in field.size)))
    found = []
    for rows, columns in windows:
        region = np.asarray(field.pixels[first[0] : last[0], first[1] : last[1], rows, columns])
        found.append([pick(region[..., c], block.index - first, block, -(-count // len(windows))) for c in channels])
    return [Patches(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*found, strict=True)]


def spread_windows(length: int, reach: int) -> list[slice]:
    side = min(WINDOW + 2 * reach, WHOLE)
    if length <= max(WHOLE, 3 * side):
        return [slice(0, length)]
    return [slice(start, start + side) for start in (length * i // 6 - side // 2 for i in (1, 3, 5))]


def pick(region: np.ndarray, index: np.ndarray, block: Block, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Patches` for one `region` (U, V, H, W, C), in which the block's views lie at `index`."""
    shape = min(SIDE, region.shape[2]), min(SIDE, region.shape[3])
    patches = sliding_window_view(region, (*shape, region.shape[4]), (2, 3, 4))[:, :, :, :, 0]
    last, shifts = np.array(patches.shape[2:4]) - 1, block.shifts

    def gather(views: np.ndarray, corners: np.ndarray) -> np.ndarray:
        corners = corners.clip(0, last)
        return patches[index[views, 0], index[views, 1], corners[..., 0], corners[..., 1]]

    margin = np.minimum(np.abs(shifts).max(1).min(0), last // 4)
    stride = max(SIDE // 2, int(np.sqrt(np.prod(last + 1 - 2 * margin) / (SCANNED * count))))
    corners = np.mgrid[margin[0] : last[0] - margin[0] + 1 : stride, margin[1] : last[1] - margin[1] + 1 : stride]
    corners = corners.reshape(2, -1).T
    scanned = gather(np.array(0), corners)
    light, detail = outline(scanned)
    roughness = np.square(detail).sum(-1)
    blank = (scanned[:, 1:] == scanned[:, :-1]).reshape(len(scanned), -1).sum(1) > 0.7 * scanned[0, 1:].size
    chosen = flattest(light, np.where(blank, np.inf, roughness), min(count, -(-len(corners) // 2)))
    corners, layer = corners[chosen], np.zeros(len(chosen), int)
    if len(shifts) > 1:
        far = np.argsort(-np.square(block.offset).sum(1), kind="stable")[: min(4, len(index) - 1)]
        others = outline(gather(far, corners[:, None, None] + shifts[:, far]))[1]
        expected = detail[chosen, None, None] * (block.gain[far] / block.gain[0])[:, None]
        layer = np.square(others - expected).sum((2, 3)).argmin(1)
    return gather(np.arange(len(index)), corners[:, None] + shifts[layer]), layer, light


def outline(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The brightness and coarse detail of patches (..., h, w, C).

    Choices are made on these alone, and noise is measured on the finer detail, so that choosing does not bias it.
    """
    *lead, height, width, channels = patches.shape
    basis, band = cosines(height, width)
    coarse = np.repeat(basis[:, band <= COARSE], channels, 0) / (channels * np.sqrt(height * width))
    values = patches.reshape(-1, len(coarse)).astype(np.float64)
    if patches.dtype.kind == "f":
        values[~np.isfinite(values)] = 0
    found = (values @ coarse).reshape(*lead, -1)
    return found[..., 0], found[..., 1:]


def flattest(light: np.ndarray, roughness: np.ndarray, count: int) -> np.ndarray:
    """The least rough patches of each range of brightness, taken in turns."""
    stratum = np.digitize(light, np.linspace(light.min(), light.max(), STRATA + 1)[1:-1])
    order = np.lexsort((roughness, stratum))
    sizes = np.bincount(stratum, minlength=STRATA)
    turn = (np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)) / np.repeat(np.sqrt(sizes), sizes)
    return order[np.lexsort((turn, np.isinf(roughness[order])))[:count]]


@cache
def cosines(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The orthonormal cosine basis of a patch as columns, in order of band, and the band of each."""
    axes = [np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, np.arange(n))) for n in (height, width)]
    basis = np.kron(*(axis / np.linalg.norm(axis, axis=0) for axis in axes))
    down, across = (np.arange(n) / n if n > 1 else np.zeros(1) for n in (height, width))
    frequency = np.add.outer(down, across).ravel() / max(1, (height > 1) + (width > 1))
    band = np.digitize(frequency, (1e-9, 0.2, 0.49))
    order = np.argsort(band, kind="stable")
    return basis[:, order], band[order]
