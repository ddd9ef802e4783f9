"""Applies a noise model to tiles: the σ map that a network is given, and the bias that clipping leaves.

Tiles are (U, V, H, W, C), RGB if C is 3 and otherwise one channel. `brightness` (B, C) and `sigma` (U, V, B, C) are
a `NoiseModel`'s tables in the tile's view order and units. Nothing here looks further than one pixel.
"""

import math
from collections.abc import Callable
from functools import wraps

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lftool.colour import OPPONENT
from lftool.engine.colour import mixed, mixed_sigma
from lftool.engine.layers import fresh

Limits = tuple[float, float]

BIAS_AT_LIMIT = 1 / math.sqrt(2 * math.pi)
BIAS_DECAY = 2.32
"""Clipped Gaussian noise whose mean lies r σ inside the limit has moved it inwards by
BIAS_AT_LIMIT * exp(BIAS_DECAY * (BIAS_AT_LIMIT - r)) σ, to within 0.003 σ."""


def row_by_row(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Work on one row of views at a time, so that the temporaries are small and their memory is reused."""

    @wraps(function)
    def whole(pixels: Tensor, brightness: np.ndarray, sigma: np.ndarray, limits: Limits | None) -> Tensor:
        uniform = limits is None and (sigma == sigma[:, :, :1]).all()
        result = fresh(pixels, (*pixels.shape[:2], 1, 1, pixels.shape[4]) if uniform else pixels.shape)
        for u in range(len(pixels)):
            result[u] = function(pixels[u, None], brightness, sigma[u, None], limits)[0]
        return result

    return whole


@row_by_row
def sigma_left(pixels: Tensor, brightness: np.ndarray, sigma: np.ndarray, limits: Limits | None) -> Tensor:
    """The σ map to give a network, which is lower where clipping has taken part of the noise."""
    whole = sigma_map(pixels, brightness, sigma)
    if limits is None:
        return whole
    mean, spread = local_mean(pixels), in_channels(whole)
    low, high = limits
    if math.isfinite(low) and math.isfinite(high):
        room = mean.sub_((low + high) / 2).abs_().neg_().add_((high - low) / 2)
    else:
        room = mean.sub_(low) if math.isfinite(low) else mean.neg_().add_(high)
    room = room.div_(spread).clamp_(0.1, 6)
    # The variance left of Gaussian noise whose clipped mean is `room` σ from the limit, to within 0.005.
    left = room.mul(-0.35).sub_(0.9).mul_(room).exp_().neg_().add_(1)
    if pixels.shape[-1] == 3:
        left = mixed(left, OPPONENT**2)
    return left.sqrt_().mul_(whole)


def sigma_map(pixels: Tensor, brightness: np.ndarray, sigma: np.ndarray) -> Tensor:
    """σ of each opponent colour or channel: (U, V, H, W, C), or (U, V, 1, 1, C) if brightness does not matter."""
    if (sigma == sigma[:, :, :1]).all():
        return like(pixels, sigma[:, :, :1, None])
    levels = brightness[:, 0]
    steps = np.diff(levels)[:, None]
    slopes = np.divide(np.diff(sigma, axis=2), steps, out=np.zeros(sigma[:, :, 1:].shape), where=steps > 0)
    light = local_mean(pixels.mean(-1, keepdim=True))[..., 0].clamp(float(levels[0]), float(levels[-1]))
    segment = torch.bucketize(light, like(pixels, levels[1:-1]))
    above = light - like(pixels, levels)[segment]
    first = torch.arange(math.prod(sigma.shape[:2]), device=pixels.device) * len(steps)
    row = segment + first.view(*sigma.shape[:2], 1, 1)
    start, slope = (F.embedding(row, like(pixels, table).flatten(0, 2)) for table in (sigma[:, :, :-1], slopes))
    return start.addcmul_(slope, above[..., None])


@row_by_row
def unclip(denoised: Tensor, brightness: np.ndarray, sigma: np.ndarray, limits: Limits) -> Tensor:
    """The signal whose noisy, clipped values have the mean `denoised`."""
    spread = in_channels(sigma_map(denoised, brightness, sigma))
    result = denoised.clone()
    for limit, inwards in zip(limits, (1, -1), strict=True):
        if math.isfinite(limit):
            inside = (denoised - limit).div_(spread).mul_(-inwards * BIAS_DECAY).clamp_(-30, 0).exp_()
            result.addcmul_(inside, spread, value=-inwards * BIAS_AT_LIMIT * math.exp(BIAS_DECAY * BIAS_AT_LIMIT))
    # The limits were judged from a sample, so what already lies well beyond them stays.
    return result.clamp_(*limits).clamp_(denoised - spread, denoised + spread)


def in_channels(sigma: Tensor) -> Tensor:
    """σ of red, green and blue from that of the opponent colours; never quite zero."""
    if sigma.shape[-1] == 3:
        sigma = mixed_sigma(sigma, np.eye(3, dtype=np.float32))
    return sigma.clamp(min=1e-12)


def local_mean(pixels: Tensor) -> Tensor:
    """The mean over 3x3 pixels, with the border repeated."""
    for axis in (2, 3):
        size = pixels.shape[axis]
        padded = torch.cat([pixels.narrow(axis, 0, 1), pixels, pixels.narrow(axis, size - 1, 1)], axis)
        pixels = (padded.narrow(axis, 0, size) + padded.narrow(axis, 2, size)).add_(pixels)
    return pixels.div_(9)


def like(pixels: Tensor, table: np.ndarray) -> Tensor:
    return torch.from_numpy(np.array(table, np.float32, order="C")).to(pixels.device)
