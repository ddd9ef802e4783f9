"""Where neighbouring views show the same thing near enough for a network to use it."""

from functools import reduce

import torch
from torch import Tensor

from lftool.engine.images import box_mean, enlarge

RADIUS = 4
REACH = RADIUS + 5
NOISY = 3 / 255
DISAGREE = 1.15
"""Mismatch is the squared difference between views over the energy of their detail. Unrelated pictures give 2."""
COPIES = 2e-3
"""Clean views that differ by less than this are copies of each other, which do not help to enlarge them."""
FLAT = 1e-6
"""Detail with less energy than this agrees with anything and is a copy of nothing."""


def agreement(pixels: Tensor, sigma: float, disparity: int, tolerance: float, scale: int) -> Tensor:
    """From 0 to 1, at `scale` times the size: how well each view matches its neighbours within `disparity`."""
    grey = pixels.mean(-1)
    # The finest detail tells disparities apart best, unless it is mostly noise.
    inner, outer = (0, 2) if sigma < NOISY else (1, 4)
    detail = box_mean(grey, inner) - box_mean(grey, outer)
    noise = sigma**2 / pixels.shape[-1] * ((2 * inner + 1) ** -2 - (2 * outer + 1) ** -2)

    def mismatch(radius: int) -> Tensor:
        steps = range(-disparity, disparity + 1)
        least = reduce(torch.minimum, (box_mean(squared_differences(detail, step), radius) for step in steps))
        return (least - 2 * noise + FLAT * COPIES) / (box_mean(detail.square(), radius).clamp_(min=noise) + FLAT / 8)

    share = ((DISAGREE - mismatch(RADIUS)) / (DISAGREE - tolerance)).clamp_(0, 1)
    if scale > 1 and sigma == 0:
        share *= 1 - box_mean((mismatch(1) < COPIES).float(), RADIUS).mul_(5).clamp_(max=1)
    return enlarge(share[..., None], scale, "bilinear")


def squared_differences(views: Tensor, step: int) -> Tensor:
    """The mean over each view's two to four neighbours, taken to have a disparity of `step`."""
    total, count = torch.zeros_like(views), views.new_zeros(*views.shape[:2], 1, 1)
    for axis in (0, 1):
        pairs = views.shape[axis] - 1
        ahead = views.narrow(axis, 1, pairs).roll(-step, axis + 2)
        squares = (ahead - views.narrow(axis, 0, pairs)).square_()
        total.narrow(axis, 0, pairs).add_(squares)
        total.narrow(axis, 1, pairs).add_(squares.roll(step, axis + 2))
        count.narrow(axis, 0, pairs).add_(1)
        count.narrow(axis, 1, pairs).add_(1)
    return total.div_(count.clamp_(min=1))
