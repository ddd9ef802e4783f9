"""Making views smaller, for `degrade` and for training alike."""

import numpy as np
import torch
from torch import Tensor

from lftool.quality.options import point_spread


def taps(scale: int, reduction: str) -> list[float]:
    """The weights of the input pixels around one output pixel. They lie evenly about the block that it replaces."""
    if reduction == "box":
        return [1 / scale] * scale
    if spread := point_spread(reduction):
        radius = int(4 * spread + 0.5)
        blur = np.exp(-0.5 * (np.arange(-radius, radius + 1) / spread) ** 2)
        return np.convolve(blur / blur.sum(), taps(scale, "box")).tolist()
    count = 4 * scale - scale % 2
    d = np.abs(np.arange(count) - (count - 1) / 2) / scale
    cubic = np.where(d <= 1, 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2)
    return (cubic / cubic.sum()).tolist()


def reduce(pixels: Tensor, scale: int, reduction: str = "bicubic", axes: tuple[int, ...] = (-3, -2)) -> Tensor:
    """Float `pixels` of any shape, `scale` times smaller along `axes`, after cutting off what `scale` does not divide.

    "bicubic" is MATLAB's imresize, antialiased and mirrored at the border; "box" is the mean of each block; and
    "gaussian:S" is that mean after a Gaussian blur of S pixels.
    """
    weights = taps(scale, reduction)
    margin = (len(weights) - scale) // 2
    for axis in axes:
        size = pixels.shape[axis] // scale * scale
        cycle = torch.arange(-margin, size + margin, device=pixels.device) % (2 * size)
        padded = pixels.index_select(axis, torch.minimum(cycle, 2 * size - 1 - cycle))
        shifts = padded.unfold(axis, len(weights), scale).unbind(-1)
        pixels = shifts[0] * weights[0]
        for shift, weight in zip(shifts[1:], weights[1:], strict=True):
            pixels.add_(shift, alpha=weight)
    return pixels
