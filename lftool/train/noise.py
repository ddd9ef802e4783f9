"""The noises of `lftool degrade`, added to patches, with the σ map that the engine would give a network."""

import math

import numpy as np
import torch
from torch import Tensor

from lftool.colour import OPPONENT
from lftool.engine.colour import mixed
from lftool.engine.noise import local_mean, sigma_left
from lftool.quality.degrade import LENSLET_LEVELS
from lftool.quality.noise import READ_SHARE, Lenslet, lenslet_noise, poisson_noise
from lftool.train.options import MIXED
from lftool.train.patches import Draw

KINDS = {
    True: {"white": 0.45, "poisson": 0.1, "lenslet": 0.45},
    False: {"white": 0.5, "clipped": 0.12, "poisson": 0.13, "lenslet": 0.25},
}
"""What mixed noise is made of, for enlargers and for denoisers."""
DOUBT = 0.06
"""With mixed noise a network is told σ with this relative error, as a measurement would have it."""


def add_noise(clean: Tensor, kind: str, level: float | None, enlarging: bool, draw: Draw) -> tuple[Tensor, ...]:
    """A noisy (U, V, H, W, C) patch, RGB or grey; the σ of each opponent colour; and the mean of all such patches.

    A `level` of None is any level.
    """
    varied = kind == MIXED
    if varied:
        kind = draw.random.choice(list(KINDS[enlarging]), p=list(KINDS[enlarging].values()))
    if level is None and enlarging:
        level = draw.chance(0.25) * 0.25 * 80 ** draw.random.random() / 255
    elif level is None:
        level = (1 + (39 if kind == "lenslet" else 69) * draw.random.random() ** 1.8) / 255
    if kind == "clipped":
        noisy, sigma, mean = clipped(clean, level, draw)
    else:
        (noisy, sigma), mean = unclipped(clean, kind, level, varied, draw), clean
    return noisy, sigma * math.exp(draw.random.normal(0, DOUBT * varied)), mean


def clipped(clean: Tensor, level: float, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """White noise cut at black and white. A network learns the biased mean, since the engine takes the bias out."""

    def pushed(room: Tensor) -> Tensor:
        return torch.exp(-0.5 * room.square()) / math.sqrt(2 * math.pi) - room * torch.special.ndtr(-room)

    noisy, channels = (clean + level * draw.normal(clean.shape)).clamp_(0, 1), clean.shape[-1]
    sigma = sigma_left(noisy, np.zeros((1, channels)), np.full((*clean.shape[:2], 1, channels), level), (0, 1))
    return noisy, sigma, clean + level * (pushed(clean / level) - pushed((1 - clean) / level))


def unclipped(clean: Tensor, kind: str, level: float, varied: bool, draw: Draw) -> tuple[Tensor, Tensor]:
    random, rgb = draw.random, clean.shape[-1] == 3
    sigma = clean.new_full((1, 1, 1, 1, clean.shape[-1]), level)
    if not level:
        return clean, sigma
    if varied and kind != "white" and draw.chance(0.5):  # Vignetted views that have been brightened.
        sigma = sigma * draw.tensor(random.uniform(0.7, 1.3, (*clean.shape[:2], 1, 1, 1)))
    if kind == "white":
        return clean + sigma * draw.normal(clean.shape), sigma
    if kind == "poisson":
        mean = clean.mean().clamp(min=0.02)
        noisy = clean + mean * poisson_noise(clean.clamp(min=0) / mean, sigma / mean, draw.generator)
        light = local_mean(noisy.mean(-1, keepdim=True)).clamp(min=0) / mean
        return noisy, sigma * torch.sqrt(READ_SHARE + (1 - READ_SHARE) * light)
    if rgb:
        chroma = random.uniform(0.35, 1) * random.uniform(0.85, 1.15, 2)
        sigma = sigma * draw.tensor([1, *chroma] if varied else LENSLET_LEVELS)
    noise = sigma * lenslet_noise(clean, any_camera(draw) if varied else Lenslet(), draw.generator)
    return clean + (mixed(noise, OPPONENT.T) if rgb else noise), sigma


def any_camera(draw: Draw) -> Lenslet:
    spread, wider, row, column, hot = draw.random.random(5).tolist()
    sides = (draw.chance(0.5) * 0.28 * side**0.5 for side in (row, column))
    return Lenslet(0.36 + 0.45 * spread, 0.36 + 0.45 * spread + 0.7 * wider, *sides, hot=1e-3 * hot**2)  # type: ignore[misc]
