"""Finds patches of one view again in others, along a row or a column of pixels."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lftool.analysis.sampling import Sheets, View, patches

FAINT = 1e-7
"""Variance, relative to the view's, below which a patch is flat."""


class Matcher:
    """About `count` patches of the view `origin`. Needs views of at least 4x4 pixels.

    What is constant along a shift says nothing about its size, and counts only if patches are to match as a `whole`.
    """

    def __init__(self, sheets: Sheets, origin: View, count: int, whole: bool = False) -> None:
        self.sheets, self.whole = sheets, whole
        shortest = min(sheets.shape)
        self.side = min(max(4, shortest // 3), max(8 + 4 * sheets.passes, min(24, shortest // 20)))
        self.corners = sheets.corners(self.side, count, max(2, self.side // 2))
        self.reach = max(2, min(max(sheets.shape) * 2 // 5, max(40, min(96, max(sheets.field.size) // 10))))
        """The largest disparity that is looked for."""
        cut = patches(sheets.smooth(origin), self.corners, (self.side, self.side))
        centred = (part - part.mean((1, 2) if whole else 2, keepdims=True) for part in (cut.swapaxes(1, 2), cut))
        self.templates = [
            part / np.sqrt(np.einsum("nij,nij->n", part, part) + FAINT * self.side**2)[:, None, None]
            for part in map(np.nan_to_num, centred)
        ]

    def scores(self, view: View, axis: int, reach: int, around: np.ndarray | int = 0) -> np.ndarray:
        """(N, 2 reach + 1) correlations with `view` at shifts of `around` ± `reach` along the pixel axis `axis`.

        Shifts that leave the view or its data give NaN.
        """
        image, corners, side = self.sheets.smooth(view), self.corners.copy(), self.side
        if axis == 0:
            image, corners = image.T, corners[:, ::-1]
        shifts, margin = 2 * reach + 1, reach + int(np.abs(around).max())
        corners[:, 1] += around - reach + margin
        padded = np.zeros((len(image), image.shape[1] + 2 * margin), np.float32)
        missing = np.ones_like(padded)
        holes = np.isnan(image)
        padded[:, margin:-margin], missing[:, margin:-margin] = np.where(holes, 0, image), holes
        strips = patches(padded, corners, (side, side + shifts - 1))
        strips -= strips[:, : 1 if self.whole else side, reach + side // 2, None].copy()

        products = self.templates[axis].swapaxes(1, 2) @ strips
        along, down, across = products.strides
        covariance = as_strided(products, (len(strips), side, shifts), (along, down + across, across)).sum(1)
        window = running_sum(side, shifts)
        lines = strips.sum(1) / np.float32(np.sqrt(side)) if self.whole else strips
        sums = (lines.reshape(-1, len(window)) @ window).reshape(len(strips), -1, shifts)
        squares = np.einsum("nij,nij->nj", strips, strips) @ window
        variance = squares - np.einsum("nij,nij->nj", sums, sums) / side
        scores = covariance / np.sqrt(np.maximum(variance, 1e-5 * squares) + FAINT * side**2)
        lost = patches(missing, corners, (side, side + shifts - 1))[:, :: side - 1].sum(1) @ window
        scores[lost > 0] = np.nan
        return scores


@cache
def running_sum(side: int, shifts: int) -> np.ndarray:
    offsets = np.arange(side + shifts - 1)[:, None] - np.arange(shifts)
    return ((offsets >= 0) & (offsets < side)).astype(np.float32)


def pooled(scores: np.ndarray) -> np.ndarray:
    """The mean of (P, N, K) scores over the P views that have one, a little lower where few do."""
    count = len(scores) - np.isnan(scores).sum(0, dtype=np.float32)
    return np.where(np.isnan(scores), 0, scores).sum(0) / (0.85 * count + 0.15 * len(scores))


def summit(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where (P, N, K) scores peak, to a fraction of a shift, and how high; a peak at either end has no height."""
    total = pooled(scores)
    top = total.argmax(1)
    inner = top.clip(1, total.shape[1] - 2)
    three = np.take_along_axis(scores, (inner[:, None] + [-1, 0, 1])[None], 2)
    left, middle, right = pooled(np.where(np.isnan(three).any(2, keepdims=True), np.nan, three)).T
    fraction = ((right - left) / np.maximum(4 * middle - 2 * left - 2 * right, 1e-6)).clip(-1, 1)
    return inner + fraction, np.where(top == inner, middle + fraction * (right - left) / 4, 0)


def neighbours(index: np.ndarray, lit: np.ndarray, origin: View, step: int) -> list[tuple[View, int, int]]:
    """The lit views `step` away from `origin` in the grid that `index` corrects, each with its axis and direction.

    `lit` and all views are in the field's own order.
    """
    place = np.argwhere((index == origin).all(-1))[0].tolist()
    found = []
    for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
        there = place.copy()
        there[axis] += sign * step
        if 0 <= there[axis] < index.shape[axis]:
            u, v = index[there[0], there[1]].tolist()
            if lit[u, v]:
                found.append(((u, v), axis, sign))
    return found
