"""Measures a field's noise from the field alone. docs/noise.md explains how."""

import numpy as np

from lftool.analysis.geometry import Geometry
from lftool.analysis.noise_block import BlockNoise, block_noise
from lftool.analysis.noise_clipping import clip_limits
from lftool.analysis.noise_model import NoiseModel
from lftool.analysis.noise_patches import blocks, sample
from lftool.analysis.sampling import central_first
from lftool.colour import OPPONENT
from lftool.lightfield import LightField

__all__ = ["clip_limits", "estimate_noise", "without_unshared_texture"]

LEVELS = 16
"""Of brightness, in the model's tables."""
CRAMPED, UNSEEN = 6, 16
"""Views share too little if they are under so many disparities across; with none measured, take this one."""


def estimate_noise(field: LightField, geometry: Geometry) -> NoiseModel:
    """The noise of each view, colour and brightness, as it was before any clipping. Reads only a sample."""
    limits = clip_limits(field)
    found = [
        [block_noise(patches, block, limits) for patches in sample(field, block, field.channel_groups)]
        for block in blocks(geometry, field.size)
    ]
    tables = [tabulate(parts, field.grid, geometry.floor) for parts in zip(*found, strict=True)]
    brightness, sigma, typical = (np.concatenate(parts, -1) for parts in zip(*tables, strict=True))
    for u, v in geometry.index[~geometry.lit].tolist():
        sigma[u, v] = lone_view_noise(field, u, v)
    if (sigma == sigma[:, :, :1]).all():
        brightness, sigma = brightness[:1], sigma[:, :, :1]
    return NoiseModel(brightness, sigma.astype(np.float32), typical.astype(np.float32))


def without_unshared_texture(noise: NoiseModel, field: LightField, geometry: Geometry) -> NoiseModel:
    """Texture that cramped views do not share passes for noise. This takes their single views' word, if far lower."""
    widest = np.abs(geometry.disparities).max() if len(geometry.disparities) else UNSEEN
    if min(field.size) >= CRAMPED * widest:
        return noise
    views = (geometry.index[place].tolist() for place in central_first(geometry.lit)[:5])
    ones = [field.replace(pixels=np.asarray(field.pixels[u : u + 1, v : v + 1])) for u, v in views]
    alone = float(np.median([estimate_noise(one, Geometry.plain(one)).level for one in ones]))
    if 2 * alone >= noise.level:
        return noise
    return NoiseModel(noise.brightness, noise.sigma * (alone / noise.level), noise.typical * (alone / noise.level))


def tabulate(parts: tuple[BlockNoise, ...], grid: tuple[int, int], floor: float) -> tuple[np.ndarray, ...]:
    """A `NoiseModel`'s fields for one set of channels."""
    low = min(part.curve.knots[0] for part in parts)
    high = max(max(part.peak, part.curve.knots[-1]) for part in parts)
    # Shot noise bends most in the shadows.
    levels = low + (high - low) * np.linspace(0, 1, LEVELS) ** 2
    colours = len(parts[0].factors)
    variance, means = np.zeros((*grid, LEVELS, colours)), []
    for part in parts:
        variance[tuple(part.block.index.T)] = part.variance(levels[None]).transpose(1, 2, 0)
        light = np.sort(part.light)[np.linspace(0, len(part.light) - 1, 129).astype(int)[1::2]]
        means.append(part.variance(floor + np.outer(part.block.gain / part.block.gain[0], light - floor)).mean(2))
    return np.tile(levels[:, None], colours), np.sqrt(variance), np.sqrt(np.concatenate(means, 1).mean(1))


def lone_view_noise(field: LightField, u: int, v: int) -> np.ndarray:
    """(C,): the noise of a view that has no scene to share with the others, from the finest detail in its middle."""
    if min(field.size) < 2:
        return np.zeros(field.signal_channels)
    rows, columns = (slice(max(0, n // 2 - 32), n // 2 + 32) for n in field.size)
    view = np.nan_to_num(np.asarray(field.pixels[u, v, rows, columns], np.float64), posinf=0, neginf=0)
    view = view[..., :3] @ OPPONENT.T if field.colour == "rgb" else view[..., : field.signal_channels]
    by_row = np.square(np.diff(np.diff(view, axis=0), axis=1) / 2).mean(1)
    return np.sqrt(np.median(by_row, 0))
