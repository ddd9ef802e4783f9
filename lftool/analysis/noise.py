"""Measures a field's noise from the field alone. docs/noise.md explains how."""

from dataclasses import dataclass, replace

import numpy as np

from lftool.analysis.geometry import Geometry
from lftool.analysis.noise_clipping import clip_limits
from lftool.analysis.noise_curve import TINY, Curve, fit_curve
from lftool.analysis.noise_energy import Energies, Reading, measure
from lftool.analysis.noise_model import NoiseModel
from lftool.analysis.noise_patches import SIDE, Block, Patches, blocks, sample
from lftool.colour import OPPONENT
from lftool.lightfield import LightField

__all__ = ["clip_limits", "estimate_noise"]

LEVELS = 16
"""Of brightness, in the model's tables."""
FEWEST, MOST = 48, 400
"""Patches in a block of 25 views."""


@dataclass(frozen=True, eq=False)
class BlockNoise:
    """The noise of one block of views, in RGB's three opponent colours or in one channel."""

    block: Block
    curve: Curve
    factors: np.ndarray
    """(C, N): what turns the curve into each view's variance, in the data's units."""
    peak: float
    light: np.ndarray
    """The brightness of patches spread evenly over the first view."""


def estimate_noise(field: LightField, geometry: Geometry) -> NoiseModel:
    """The noise of each view, colour and brightness, as it was before any clipping. Reads only a sample."""
    if not geometry.lit.any():
        geometry = Geometry.plain(field)
    limits = clip_limits(field)
    sets = [slice(0, 3)] if field.colour == "rgb" else [slice(c, c + 1) for c in range(field.signal_channels)]
    found = []
    for block in blocks(geometry, field.size):
        most = MOST * 25 // max(len(block.index), 6)
        count = int(np.clip(np.prod(field.size) / SIDE**2 / 3, FEWEST * most // MOST, most))
        found.append([block_noise(patches, block, limits) for patches in sample(field, block, sets, count)])
    tables = [tabulate(parts, field.grid, geometry.floor) for parts in zip(*found, strict=True)]
    brightness, sigma, typical = (np.concatenate(parts, -1).astype(np.float32) for parts in zip(*tables, strict=True))
    for u, v in geometry.index[~geometry.lit].tolist():
        sigma[u, v] = lone_view_noise(field, u, v)
    if (sigma == sigma[:, :, :1]).all():
        brightness, sigma = brightness[:1], sigma[:, :, :1]
    return NoiseModel(brightness, sigma, typical)


def lone_view_noise(field: LightField, u: int, v: int) -> np.ndarray:
    """(C,): the noise of a view that has no scene to share with the others, from the finest detail in its middle."""
    rows, columns = (slice(max(0, n // 2 - 32), n // 2 + 32) for n in field.size)
    view = np.nan_to_num(np.asarray(field.pixels[u, v, rows, columns], np.float64), posinf=0, neginf=0)
    view = view[..., :3] @ OPPONENT.T if field.colour == "rgb" else view[..., : field.signal_channels]
    if min(field.size) < 2:
        return np.zeros(field.signal_channels)
    by_row = np.square(np.diff(np.diff(view, axis=0), axis=1) / 2).mean(1)
    return np.sqrt(np.sort(by_row, 0)[len(by_row) // 2])


def block_noise(patches: Patches, block: Block, limits: tuple[float, float] | None) -> BlockNoise:
    energies = measure(patches, block, limits)
    share = np.diagonal(energies.projector, axis1=1, axis2=2)[patches.layer].astype(np.float64)
    light = (energies.light * share).sum(1) / share.sum(1)
    curve = fit_curve(light, energies.fine, energies.usable)
    correlation = np.zeros(len(curve.variance), int)
    if len(block.index) > 1:
        curve, correlation = allow_for_correlation(curve, light, energies)
    factors = view_factors(curve, correlation, energies, patches.layer)
    caution = np.interp(curve.support - 2 / len(light), (0.03, 0.28), (0, 1))[:, None]
    return BlockNoise(block, curve, factors * (caution * energies.unit) ** 2, energies.peak, patches.light)


def allow_for_correlation(white: Curve, light: np.ndarray, energies: Energies) -> tuple[Curve, np.ndarray]:
    """`white`, or for colours that clearly hold more noise than it shows, the curve of that; and their correlations."""
    fine, broad = energies.fine, energies.broad
    values = broad.variance.clip(TINY)
    flatness = energies.usable * (values / (values + 30 * broad.leak)) ** 4
    # (C, R, P)
    expected = energies.response[:, 1] / energies.response[:, 0]
    misfit = np.abs(np.log(energies.quiet.clip(TINY) / values)[:, None] - np.log(expected.clip(1e-6)))
    correlation = (np.minimum(misfit, 0.7) * flatness[:, None]).sum(2).argmin(1)
    in_broad, in_quiet = energies.response[correlation].transpose(1, 0, 2)
    # Noise that neighbouring pixels share is weaker in fine detail.
    coarseness = weighted_median(energies.quiet / fine.variance.clip(TINY), flatness).clip(1)[:, None]
    variance = np.minimum(values / in_broad, 1.5 * coarseness * fine.variance / in_quiet.clip(1e-6))
    full = fit_curve(light, Reading(variance, broad.leak / in_broad, broad.terms // 4), energies.usable)
    excess = (flatness * coarseness / in_quiet.clip(0.1)).sum(1) / flatness.sum(1).clip(TINY)
    use = ((excess > 1.1) & (full.support > np.maximum(0.25, 0.95 * white.support)))[:, None]
    names = "variance", "fitted", "trust"
    curve = replace(white, **{name: np.where(use, getattr(full, name), getattr(white, name)) for name in names})
    return replace(curve, support=np.where(use[:, 0], full.support, white.support)), correlation * use[:, 0]


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, 0.5, axis=1, weights=weights + TINY, method="inverted_cdf")


def view_factors(curve: Curve, correlation: np.ndarray, energies: Energies, layer: np.ndarray) -> np.ndarray:
    """(C, N): each view's variance over the curve's; exactly 1 where the views do not clearly differ."""
    projector = energies.projector
    blur = np.square(projector, dtype=np.float64)
    response = ((projector @ energies.covariance[correlation]) * projector).sum(-1)[:, layer]
    expected = response * curve.at(energies.light)
    ratio = energies.by_view / expected.clip(TINY**2)
    surplus = energies.by_view.sum(2) / expected.sum(2).clip(TINY**2) - 1
    trust = (curve.trust / (1 + (surplus.clip(0, 100) / 0.2) ** 4))[..., None] + 1e-9
    usual = (trust * ratio).sum(1, keepdims=True) / trust.sum(1, keepdims=True)
    seen = (trust * np.minimum(ratio, 2.5 * usual)).sum(1) / trust.sum(1) + 1e-9
    # Taking the scene out spreads each view's noise over the others; this gathers it back.
    blur = np.tensordot(np.bincount(layer, minlength=len(blur)), blur, 1) + 1e-9
    blur /= blur.sum(1, keepdims=True)
    factors = seen = seen / seen.mean(1, keepdims=True)
    for _ in range(4):
        factors = factors * seen / (factors @ blur.T)
    chance = 0.1 / trust.sum(1).clip(1e-3) + 0.08**2
    variation = np.square(np.log(seen)).mean(1, keepdims=True)
    return factors ** (1 - np.square(1.5 * chance / variation.clip(TINY))).clip(0)


def tabulate(parts: tuple[BlockNoise, ...], grid: tuple[int, int], floor: float) -> tuple[np.ndarray, ...]:
    """A `NoiseModel`'s fields for one set of channels."""
    low = min(part.curve.knots[0] for part in parts)
    high = max(max(part.peak, part.curve.knots[-1]) for part in parts)
    levels = low + (high - low) * np.linspace(0, 1, LEVELS) ** 2
    colours = len(parts[0].factors)
    variance, means = np.zeros((*grid, LEVELS, colours)), []
    for part in parts:
        curve = part.curve.at(levels)
        variance[tuple(part.block.index.T)] = np.where(curve > 2 * TINY, curve, 0).T * part.factors.T[:, None]
        light = np.sort(part.light)[np.linspace(0, len(part.light) - 1, 65).astype(int)[1::2]]
        light = floor + np.outer(part.block.gain / part.block.gain[0], light - floor)
        curve = part.curve.at(light)
        means.append(np.where(curve > 2 * TINY, curve, 0).mean(2) * part.factors)
    return np.tile(levels[:, None], colours), np.sqrt(variance), np.sqrt(np.concatenate(means, 1).mean(1))
