"""A result on its way into a file, as a format's writer sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from lftool.errors import LFToolError
from lftool.io.lazy import LazyArray, slices
from lftool.io.options import WriteOptions, parse_dtype
from lftool.io.record import STAMP, record_of
from lftool.lightfield import LightField, Source, default_white, is_wide_integer, to_dtype

FAR_ABOVE_WHITE = 4
"""Noise and ringing stay below this many times white. Values beyond it mean that white is wrong."""


class Output:
    """`like` has the shape, dtype, levels and history to store. `frame` gives the pixels, converted on access."""

    def __init__(self, first: LightField, path: Path, format: str, count: int, options: WriteOptions) -> None:
        self.path, self.format, self.count, self.options = path, format, count, options
        dtype = parse_dtype(options.dtype) or first.dtype
        white = first.white if dtype == first.dtype else default_white(dtype)
        self.gain, self.white = white / first.white, first.white
        pixels = np.broadcast_to(np.zeros((), dtype), first.shape)
        self.like = first.replace(pixels=pixels, dtype=dtype, white=white, black=first.black * self.gain)
        if first.source and "white" in (details := first.source.details):
            source = replace(first.source, details={**details, "white": details["white"] * self.gain})
            self.like = self.like.replace(source=source)
        self.stamp: Mapping[str, Any] | None = None
        self.frames: Sequence[LightField] = ()
        self.time, self.current = 0, [first]

    @property
    def bytes(self) -> int:
        return self.count * prod(self.like.shape) * self.like.dtype.itemsize

    @property
    def origin(self) -> Source | None:
        """The input, if it is of this format and the user has not asked for another layout."""
        source = self.like.source
        alike = source and source.format == self.format and self.options.out_layout in (None, source.layout)
        return source if alike else None

    @property
    def details(self) -> Mapping[str, Any]:
        return self.origin.details if self.origin else {}

    @property
    def original(self) -> Path | None:
        """The file whose other contents the result keeps."""
        source = self.like.source
        return source.path if source and source.format == self.format and source.path.exists() else None

    @property
    def replaced(self) -> list[str]:
        """The arrays of the input that the result takes the place of."""
        return self.like.source.details.get("keys", []) if self.like.source else []

    @property
    def scale(self) -> float:
        """The size of the views, relative to those that were read."""
        return self.like.size[1] / (self.like.source.details if self.like.source else {}).get("size", self.like.size)[1]

    def record(self, **storage: Any) -> str:
        """`storage` says how the pixels lie in the file."""
        return record_of(self.like, **storage, **({STAMP: self.stamp} if self.stamp else {}))

    def frame(self, time: int = 0) -> LazyArray:
        """(U, V, H, W, C) in the dtype to store. Frames go in order, and each ends when the next is asked for."""
        if time != self.time:
            self.current.clear()
            self.time = time
            self.current.append(self.frames[time])
            if (shape := self.current[0].shape) != self.like.shape:
                raise LFToolError(f"frame {time} has the shape {shape}, but the first has {self.like.shape}")
        return LazyArray(self.like.shape, self.like.dtype, self.fetch)

    def fetch(self, *spans: range) -> np.ndarray:
        values, dtype = np.asarray(self.current[0].pixels[slices(*spans)]), self.like.dtype
        wide = is_wide_integer(values.dtype) and values.dtype != dtype  # Their white may be that of one view.
        if dtype.kind != "f" and (values.dtype.kind == "f" or wide):
            low, high = values.min(), values.max()
            if not np.isfinite([low, high]).all():
                raise LFToolError(f"some pixels are NaN or infinite, which {dtype} cannot hold")
            wrong_white = high > self.white if wide else self.gain != 1 and high > FAR_ABOVE_WHITE * self.white
            if wrong_white and high * self.gain > np.iinfo(dtype).max:
                raise LFToolError(
                    f"values reach {high:g} but white is {self.white:g}, so {dtype} would clip them; give --white"
                )
        if self.gain != 1:
            exact = np.float64 if max(dtype.itemsize, values.itemsize) > 4 or dtype.name[-5:] == "int32" else np.float32
            values = np.divide(values, 1 / self.gain, dtype=exact)
        return to_dtype(values, dtype)

    def need_dtype(self, holder: str, *dtypes: str) -> None:
        """Refuse a dtype that is not among `dtypes`."""
        if self.like.dtype.name not in dtypes:
            raise LFToolError(
                f"{holder} cannot hold {self.like.dtype} pixels; give --dtype {dtypes[-1]} to convert them, "
                "or write .h5 or .tif to keep them"
            )

    def need_one_frame(self, holder: str) -> None:
        if self.count > 1:
            raise LFToolError(f"{holder} cannot hold a series of {self.count} frames; write .h5, .tif or .zarr")

    def layout(self, default: str = "views") -> str:
        return self.options.out_layout or (self.origin.layout if self.origin else default)
