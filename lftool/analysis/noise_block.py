"""The noise of one block of neighbouring views: its curve over brightness, and each view's share."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.noise_curve import TINY, Curve, fit_curve
from lftool.analysis.noise_energy import Energies, Reading, measure
from lftool.analysis.noise_patches import Block, Patches

LEAST_BETWEEN_VIEWS, LEAST_BETWEEN_PIXELS = 1.35, 1.08
"""Correlation is ignored if it hides less of the variance than these factors."""
NO_SUPPORT, FULL_SUPPORT = 0.03, 0.28
"""The shares of patches that bear a curve out, between which it goes from being ignored to being taken whole."""
VIEW_TOLERANCE = 0.08
"""Variances that differ between views by about this share are taken as equal."""


@dataclass(frozen=True, eq=False)
class BlockNoise:
    """In RGB's three opponent colours, or in one channel."""

    block: Block
    curve: Curve
    factors: np.ndarray
    """(C, N): what turns the curve into each view's variance, in the data's units."""
    peak: float
    """The highest value seen."""
    light: np.ndarray
    """The brightness of patches spread evenly over the first view."""

    def variance(self, light: np.ndarray) -> np.ndarray:
        """(C, N, L) at the brightnesses `light`, which are (N, L) or the same (1, L) for every view."""
        curve = self.curve.at(light)
        return np.where(curve > 2 * TINY, curve, 0) * self.factors[..., None]


def block_noise(patches: Patches, block: Block, limits: tuple[float, float] | None) -> BlockNoise:
    energies = measure(patches, block, limits)
    share = np.diagonal(energies.projector, axis1=1, axis2=2)[patches.layer].astype(np.float64)
    light = (energies.light * share).sum(1) / share.sum(1)
    curve = fit_curve(light, energies.fine, energies.usable)
    correlation = np.zeros(len(curve.variance), int)
    if len(block.index) > 1:
        curve, correlation = allow_for_correlation(curve, light, energies)
    factors = view_factors(curve, correlation, energies, patches.layer)
    by_chance = min(2 / len(light), 0.15)
    caution = np.interp(curve.support - by_chance, (NO_SUPPORT, FULL_SUPPORT), (0, 1))[:, None]
    return BlockNoise(block, curve, factors * (caution * energies.unit) ** 2, energies.peak, patches.light)


def allow_for_correlation(white: Curve, light: np.ndarray, energies: Energies) -> tuple[Curve, np.ndarray]:
    """For each colour, the curve of correlated noise if the patches bear it out as well as `white`, or else that.

    Also returns the correlation between views, as an index into CORRELATIONS.
    """
    fine, broad = energies.fine, energies.broad
    values = broad.variance.clip(TINY)
    flatness = energies.usable * (values / (values + 30 * broad.leak)) ** 4 + TINY
    expected = energies.response[:, 1] / energies.response[:, 0]
    misfit = np.abs(np.log(energies.quiet.clip(TINY) / values)[:, None] - np.log(expected.clip(1e-6)))
    correlation = (np.minimum(misfit, 0.7) * flatness[:, None]).sum(2).argmin(1)
    in_broad, in_quiet = energies.response[correlation].transpose(1, 0, 2)
    # Noise that neighbouring pixels share is weaker in fine detail.
    ratios = energies.quiet / fine.variance.clip(TINY)
    coarseness = np.quantile(ratios, 0.5, 1, weights=flatness, method="inverted_cdf").clip(1)[:, None]
    # Texture raises the broad reading first, so the fine one bounds it.
    variance = np.minimum(values / in_broad, 1.5 * coarseness * fine.variance / in_quiet.clip(1e-6))
    # Correlated squares are worth about a quarter as many independent ones.
    full = fit_curve(light, Reading(variance, broad.leak / in_broad, broad.terms // 4), energies.usable)
    hidden = np.average(1 / in_quiet.clip(0.1), 1, flatness)
    correlated = (hidden > LEAST_BETWEEN_VIEWS) | (coarseness[:, 0] > LEAST_BETWEEN_PIXELS)
    use = correlated & (full.support > np.maximum(FULL_SUPPORT, 0.95 * white.support))
    return full.where(use, white), correlation * use


def view_factors(curve: Curve, correlation: np.ndarray, energies: Energies, layer: np.ndarray) -> np.ndarray:
    """(C, N): each view's variance over the curve's; exactly 1 where the views do not clearly differ."""
    projector = energies.projector
    response = ((projector @ energies.covariance[correlation]) * projector).sum(-1)[:, layer]
    expected = (response * curve.at(energies.light)).clip(TINY**2)
    surplus = energies.by_view.sum(2) / expected.sum(2) - 1
    trust = (curve.trust / (1 + (surplus.clip(0, 100) / 0.2) ** 4))[..., None] + 1e-9

    def over_patches(values: np.ndarray) -> np.ndarray:
        return (trust * values).sum(1) / trust.sum(1)

    ratio = energies.by_view / expected
    seen = over_patches(np.minimum(ratio, 2.5 * over_patches(ratio)[:, None])) + 1e-9
    factors = seen = seen / seen.mean(1, keepdims=True)
    # Taking the scene out spreads each view's noise over the others; this gathers it back.
    blur = np.tensordot(np.bincount(layer, minlength=len(projector)), np.square(projector), 1) + 1e-9
    blur /= blur.sum(1, keepdims=True)
    for _ in range(12):
        factors = factors * seen / (factors @ blur.T)
    chance = 0.1 / trust.sum(1).clip(1e-3) + VIEW_TOLERANCE**2
    variation = np.square(np.log(seen)).mean(1, keepdims=True)
    return factors ** (1 - np.square(1.5 * chance / variation.clip(TINY))).clip(0)
