"""Operations on each view of a (U, V, H, W, C) tensor by itself."""

from collections.abc import Callable
from functools import cache
from math import ceil

import torch
import torch.nn.functional as F
from torch import Tensor

BAND = 8


def per_view(views: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function of (N, 1, H, W) images to every channel of every view."""
    u, v, h, w, c = views.shape
    images = function(views.movedim(-1, 2).reshape(-1, 1, h, w))
    return images.reshape(u, v, c, *images.shape[2:]).movedim(2, -1)


def enlarge(views: Tensor, scale: int, mode: str = "bicubic") -> Tensor:
    """With pixel centres aligned and edges repeated. The networks were trained to add to this bicubic (a = -0.75)."""
    if scale == 1:
        return views
    return filtered(views, enlarging_taps(scale, mode).to(views))


@cache
def enlarging_taps(scale: int, mode: str) -> Tensor:
    """(BAND * scale, BAND + 4): how a band of the result follows from its rows and two more on each side."""
    impulses = torch.eye(BAND + 4)[None, None]
    spread = F.interpolate(impulses, ((BAND + 4) * scale, BAND + 4), mode=mode, align_corners=False)
    return spread[0, 0, 2 * scale : -2 * scale]


def filtered(views: Tensor, taps: Tensor) -> Tensor:
    """Both axes of (..., H, W, C) under `taps`, which make one band of the result from a band and its surroundings.

    Edges are repeated. On a CPU these matrix products are several times as fast as `interpolate` or a convolution.
    """
    *lead, height, width, channels = views.shape
    scale, seen, edge = len(taps) // BAND, taps.shape[1], (taps.shape[1] - BAND) // 2
    images = views.reshape(-1, height, width, channels).movedim(-1, 1)
    padded = F.pad(images, (edge, edge + -width % BAND, edge, edge + -height % BAND), mode="replicate")
    rows = padded.movedim(1, -1).flatten(2).unfold(-1, seen * channels, BAND * channels).contiguous()
    across = torch.kron(taps.contiguous(), torch.eye(channels).to(taps))
    wide = (rows @ across.T).flatten(-2)[..., : width * scale * channels]
    tall = (taps @ wide.unfold(-2, seen, BAND).mT).flatten(-3, -2)[..., : height * scale, :]
    return tall.view(*lead, height * scale, width * scale, channels)


def reduce_to(views: Tensor, size: tuple[int, int]) -> Tensor:
    return per_view(views, lambda x: F.interpolate(x, size, mode="bicubic", align_corners=False, antialias=True))


def box_mean(images: Tensor, radius: int) -> Tensor:
    """The mean of (..., H, W) over a square window that is cut at the border."""
    for axis in (-1, -2):
        n = images.shape[axis]
        total = images.clone()
        for step in range(1, min(radius, n - 1) + 1):
            total.narrow(axis, step, n - step).add_(images.narrow(axis, 0, n - step))
            total.narrow(axis, 0, n - step).add_(images.narrow(axis, step, n - step))
        place = torch.arange(n, device=images.device)
        count = 1 + place.clamp(max=radius) + (n - 1 - place).clamp(max=radius)
        images = total.div_(count if axis == -1 else count[:, None])
    return images


def gaussian_radius(std: float) -> int:
    return ceil(2 * std - 1e-4)


def gaussian_blur(images: Tensor, std: float) -> Tensor:
    """(..., H, W, C) under a Gaussian that is cut at two standard deviations, with edges repeated."""
    radius = gaussian_radius(std)
    if radius == 0:
        return images
    distance = torch.arange(-radius, BAND + radius) - torch.arange(BAND)[:, None]
    taps = distance.div(std).square().mul(-0.5).masked_fill(distance.abs() > radius, -torch.inf).softmax(1)
    return filtered(images, taps.to(images))
