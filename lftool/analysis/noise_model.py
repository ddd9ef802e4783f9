"""How strong a field's noise is, by view, brightness and colour."""

from dataclasses import dataclass

import numpy as np

from lftool.lightfield import LightField


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Standard deviations in the field's own units, as they were before any clipping.

    The C components are the opponent colours of an RGB field, and otherwise its signal channels.
    """

    brightness: np.ndarray
    """(B, C) ascending levels of the clean signal: for RGB the mean of the three, otherwise the channel itself."""
    sigma: np.ndarray
    """(U, V, B, C) in the field's own view order: linear between the levels of `brightness`, constant beyond."""
    typical: np.ndarray
    """(C,) the root mean square over the field."""

    @classmethod
    def uniform(cls, field: LightField, sigma: float) -> "NoiseModel":
        """White noise of one level everywhere."""
        levels = np.full(field.signal_channels, sigma, np.float32)
        return cls(np.zeros((1, len(levels)), np.float32), np.tile(levels, (*field.grid, 1, 1)), levels)

    @property
    def level(self) -> float:
        """One figure for the whole field."""
        return float(np.sqrt(np.mean(np.square(self.typical, dtype=np.float64))))
