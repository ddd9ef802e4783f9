"""The structural similarity index of Wang et al. (2004), with its windows applied as small matrix products."""

import threading
from functools import lru_cache
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Window = tuple[float, ...]
"""The weights along one axis of a square window."""
BLOCK = 8


class Scratch(threading.local):
    """Two buffers for each thread, handed out by turns. Fresh arrays would spend a third of the time on page faults."""

    def __init__(self) -> None:
        self.buffers = [np.empty(0, np.float32)] * 2

    def take(self, *shape: int) -> np.ndarray:
        self.buffers.reverse()
        if self.buffers[0].size < prod(shape):
            self.buffers[0] = np.empty(prod(shape), np.float32)
        return self.buffers[0][: prod(shape)].reshape(shape)


scratch = Scratch()


def gaussian_window(side: int) -> Window:
    weights = np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) / 1.5) ** 2)
    return tuple(weights / weights.sum())


def uniform_window(side: int) -> Window:
    return (1 / side,) * side


@lru_cache(64)
def band_matrix(window: Window, outputs: int) -> np.ndarray:
    return np.array([np.pad(window, (i, outputs - 1 - i)) for i in range(outputs)], np.float32)


def local_means(maps: np.ndarray, window: Window, axis: int) -> np.ndarray:
    """The mean under each place of the window along `axis` that lies wholly inside float32 `maps`."""
    count, extra = maps.shape[axis] - len(window) + 1, len(window) - 1
    means = scratch.take(*maps.shape[:axis], count, *maps.shape[axis + 1 :])
    before = prod(maps.shape[:axis])
    after = () if axis == maps.ndim - 1 else (-1,)
    source, target = maps.reshape(before, count + extra, *after), means.reshape(before, count, *after)
    block = min(BLOCK, count)
    matrix, whole = band_matrix(window, block), count // block * block
    # Whole blocks first, then one more that ends at the edge.
    for start, stop in {(0, whole), (count - block if whole < count else 0, count)}:
        spans = sliding_window_view(source[:, start : stop + extra], block + extra, axis=1)[:, ::block]
        into = target[:, start:stop].reshape(before, -1, block, *target.shape[2:])
        if source.ndim == 2:
            np.matmul(spans.swapaxes(0, 1), matrix.T.copy(), out=into.swapaxes(0, 1))
        else:
            np.matmul(matrix, spans.swapaxes(2, 3), out=into)
    return means


def ssim_map(
    a: np.ndarray, b: np.ndarray, window: Window, axes: tuple[int, int], data_range: float = 1, sample: bool = False
) -> np.ndarray:
    """SSIM wherever the window, lying over two `axes` (counted from 0), fits. `sample` takes sample covariances.

    The result lasts until the thread's next call.
    """
    # In terms of a + b and a - b four maps do for five, and equal pictures score exactly one.
    maps = scratch.take(4, *a.shape)
    np.add(a, b, out=maps[0])
    np.subtract(a, b, out=maps[1])
    offset = maps[0].ravel()[::17].mean()  # float32 would lose a small variance beside a large mean
    maps[0] -= offset
    np.square(maps[:2], out=maps[2:])
    for axis in axes:
        maps = local_means(maps, window, axis + 1)
    means, variances = maps[:2], maps[2:]
    spare = scratch.take(*means.shape)
    variances -= np.square(means, out=spare)
    means[0] += offset
    np.square(means, out=means)
    count = len(window) ** 2
    means[0] += 2 * (0.01 * data_range) ** 2
    variances[0] += 2 * (0.03 * data_range) ** 2 * ((count - 1) / count if sample and count > 1 else 1)
    index = np.subtract(maps[::2], maps[1::2], out=spare)
    maps[::2] += maps[1::2]
    index /= maps[::2]
    return np.multiply(index[0], index[1], out=index[0])
