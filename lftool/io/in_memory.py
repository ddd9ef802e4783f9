"""Reading an array that is already at hand as if it lay in a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lftool.io import limits
from lftool.io.arrays import frames_of
from lftool.io.lazy import Frames, LazyArray, slices
from lftool.io.options import ReadOptions, Request, options_of, parse_axes, parse_grid
from lftool.io.selection import select
from lftool.lightfield import LightField, Pixels, Source


def read_array(
    array: Pixels, name: str = "array", stated: Mapping[str, Any] | None = None, **options: Any
) -> Sequence[LightField]:
    """As `read_series` with `lazy`, for a lenslet image, a mosaic, a stack or an array with any order of axes.

    `stated` is what a file might say of it; see `frames_of`.
    """
    asked, source = options_of(ReadOptions, options), Source(Path(name), "array", "views")
    request = Request(asked.layout, parse_grid(asked.grid), parse_axes(asked.axes))
    plain = LazyArray(tuple(array.shape), np.dtype(array.dtype), lambda *spans: np.asarray(array[slices(*spans)]))
    frames = frames_of(plain, source, request, stated or {})
    limits.check_field(frames[0].shape)
    return Frames(len(frames), lambda time: select(frames[time], asked, source).replace(source=None))
