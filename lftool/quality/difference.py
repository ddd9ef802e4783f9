"""One light field minus another. The pixels are computed on access."""

import numpy as np

from lftool.io.lazy import LazyArray, slices
from lftool.lightfield import LightField
from lftool.quality.scoring import Pair, Scoring


def difference(first: LightField, second: LightField) -> LightField:
    """The signal of `first` minus that of `second`, in the units of `first`."""
    whites = Pair(first, second, Scoring()).whites
    return as_floats(first, "difference", subtracted(first, second, whites[0] / whites[1]))


def residual_of(noisy: LightField, clean: LightField) -> LightField:
    """What denoising removed."""
    return as_floats(clean, "residual", subtracted(noisy, clean, 1))


def subtracted(first: LightField, second: LightField, gain: float) -> LazyArray:
    exact = np.result_type(first.pixels.dtype, second.pixels.dtype, np.float32)

    def fetch(*spans: range) -> np.ndarray:
        return first.pixels[slices(*spans)] - np.multiply(second.pixels[slices(*spans)], gain, dtype=exact)

    return LazyArray((*first.shape[:4], first.signal_channels), np.dtype(np.float32), fetch)


def as_floats(origin: LightField, step: str, pixels: LazyArray) -> LightField:
    return origin.after({"step": step}, pixels).replace(dtype=pixels.dtype, extra=None, black=0.0, source=None)
