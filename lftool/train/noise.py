"""The noises of `lftool degrade`, added to patches, with the σ map that the engine would give a network."""

import torch
from torch import Tensor

from lftool.colour import OPPONENT
from lftool.engine.colour import mixed
from lftool.engine.noise import local_mean
from lftool.quality.degrade import LENSLET_LEVELS
from lftool.quality.noise import READ_SHARE, Lenslet, lenslet_noise, poisson_noise
from lftool.train.options import MIXED
from lftool.train.patches import Draw


def add_noise(clean: Tensor, kind: str, level: float | None, enlarging: bool, draw: Draw) -> tuple[Tensor, Tensor]:
    """A noisy (U, V, H, W, C) patch, RGB or grey, and the σ of each opponent colour. A `level` of None is any level."""
    random, rgb, varied = draw.random, clean.shape[-1] == 3, kind == MIXED
    if varied:
        kind = random.choice(["white", "poisson", "lenslet"], p=[0.45, 0.1, 0.45] if enlarging else [0.62, 0.13, 0.25])
    if level is None and enlarging:
        level = draw.chance(0.25) * 0.25 * 80 ** random.random() / 255
    elif level is None:
        level = (1 + (39 if kind == "lenslet" else 69) * random.random() ** 1.8) / 255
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
