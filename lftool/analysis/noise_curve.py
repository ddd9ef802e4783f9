"""Fits variance against brightness to readings that texture can only have raised."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.noise_energy import Reading

KNOTS = 5
STIFFNESS = 30.0
TINY = 1e-14
"""A variance that counts as none, where the data spans 0..1."""


@dataclass(frozen=True, eq=False)
class Curve:
    knots: np.ndarray
    """(KNOTS,) brightness."""
    variance: np.ndarray
    """(C, KNOTS)"""
    trust: np.ndarray
    """(C, P) in 0..1: how far each patch was taken to show noise alone."""
    support: np.ndarray
    """(C,): the mean of `trust`. Noise is in every patch, so a curve that few patches bear out is the scene's."""

    def at(self, light: np.ndarray) -> np.ndarray:
        """(C, ...). Beyond the brightest patch a rising curve goes on as shot noise does."""
        slope = ((self.variance[:, -1] - self.variance[:, 0]) / np.ptp(self.knots)).clip(0)
        inside = np.stack([np.interp(light, self.knots, row) for row in self.variance])
        return inside + np.multiply.outer(slope, (light - self.knots[-1]).clip(0))

    def where(self, chosen: np.ndarray, other: "Curve") -> "Curve":
        """This curve in the `chosen` colours, and `other`, a fit to the same patches, in the rest."""
        variance = np.where(chosen[:, None], self.variance, other.variance)
        trust = np.where(chosen[:, None], self.trust, other.trust)
        return Curve(self.knots, variance, trust, np.where(chosen, self.support, other.support))


def fit_curve(light: np.ndarray, reading: Reading, usable: np.ndarray) -> Curve:
    """The curve through the lowest cluster of readings: a constant, unless they clearly say otherwise."""
    seen = light[usable.any(0)] if usable.any() else light
    low, span = seen.min(), np.ptp(seen) or max(abs(seen.min()), 1.0)
    place = ((light - low) / span).clip(0, 1) * (KNOTS - 1)
    hats = (1 - np.abs(place[:, None] - np.arange(KNOTS))).clip(0)
    products = (hats[:, :, None] * hats[:, None]).reshape(len(hats), -1)
    bends, steps = np.diff(np.eye(KNOTS), 2, axis=0), np.diff(np.eye(KNOTS), axis=0)
    penalty = STIFFNESS * bends.T @ bends + 0.02 * steps.T @ steps + 1e-9 * np.eye(KNOTS)
    values, doubt = (reading.variance - reading.leak).clip(0), np.square(2 * reading.leak)
    # Of a mean of squares, and of real noise from place to place.
    scatter = 2 / max(reading.terms, 1) + 0.08**2

    def weigh(fitted: np.ndarray, settled: bool) -> tuple[np.ndarray, np.ndarray]:
        spread = scatter * np.square(fitted) + doubt
        z = (values - fitted) / np.sqrt(spread)
        # A low quantile finds the cluster; once there, the readings within it are averaged.
        if settled:
            return usable / (1 + np.square(np.square(z / np.where(z > 0, 2.5, 4)))), spread
        return usable * np.where(z > 0, 0.3, 0.7) / np.maximum(np.abs(z), 0.7), spread

    start = [np.quantile(v[u], 0.3) if u.any() else 0 for v, u in zip(reading.variance, usable, strict=True)]
    fitted = np.maximum(start, TINY)[:, None]
    for step in range(12):
        trust, spread = weigh(fitted, step >= 7)
        weight = trust / spread
        scale = np.square(fitted.mean(1))[:, None, None]
        normal = (weight @ products).reshape(-1, KNOTS, KNOTS) + penalty / scale
        knots = np.linalg.solve(normal, ((weight * values) @ hats)[..., None])[..., 0]
        knots = np.maximum(knots, np.maximum(1e-3 * knots.max(1, keepdims=True), TINY))
        fitted = knots @ hats.T

    def pooled(table: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return (weight * table).sum(1, keepdims=True) / np.maximum(weight.sum(1, keepdims=True), TINY)

    flat = np.maximum(pooled(fitted, weight), TINY)
    departure = np.square(fitted - flat)
    level = ((weight * departure).sum(1, keepdims=True) < 16) | (pooled(departure, trust) < np.square(0.1 * flat))
    knots = np.where(level, flat, knots)
    fitted = knots @ hats.T
    trust, spread = weigh(fitted, True)
    trust *= scatter * np.square(fitted) / spread
    return Curve(low + span * np.linspace(0, 1, KNOTS), knots, trust, trust.sum(1) / usable.sum(1).clip(1))
