"""One light field minus another."""

import numpy as np

from lftool.io.lazy import LazyArray, slices
from lftool.lightfield import LightField
from lftool.quality.scoring import Pair, Scoring


def difference(first: LightField, second: LightField) -> LightField:
    """The signal of `first` minus that of `second`, as float32 in the units of `first`. It is computed on access."""
    pair = Pair(first, second, Scoring())
    gain, dtype = np.float32(pair.whites[0] / pair.whites[1]), np.dtype(np.float32)

    def fetch(*spans: range) -> np.ndarray:
        return np.subtract(first.pixels[slices(*spans)], second.pixels[slices(*spans)] * gain, dtype=dtype)

    pixels = LazyArray((*first.shape[:4], first.signal_channels), dtype, fetch)
    return first.after({"step": "difference"}, pixels).replace(dtype=dtype, extra=None, black=0.0, source=None)
