"""A light field as a layer's array, and a layer's array as a light field.

A layer's axes are ([t,] [c,] u, v, y, x), then red, green and blue if the field has them. napari lines layers up by
their last axes, so all fields share the u and v sliders. An alpha or weight channel is kept but not shown.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lftool import LightField
from lftool.io.in_memory import read_array
from lftool.io.lazy import Frames, LazyArray, slices
from lftool.lightfield import to_dtype
from lftool.method import Task

KEY = "lftool"
"""The entry of a layer's metadata that holds its `Shown`."""


@dataclass(eq=False)
class Shown:
    """The light fields behind a layer: one, or a series."""

    frames: Sequence[LightField] = field(repr=False)
    inputs: Mapping[Task, Sequence[str]] = field(default_factory=dict)
    """The words by which each task's command would read these very frames, if they lie in a file."""

    def __post_init__(self) -> None:
        self.first = self.frames[0]
        self.later = lru_cache(maxsize=2)(self.frames.__getitem__)

    def __deepcopy__(self, memo: dict) -> "Shown":
        return self

    def frame(self, time: int) -> LightField:
        return self.later(time) if time else self.first

    @property
    def rgb(self) -> bool:
        return self.first.colour == "rgb"

    @property
    def axes(self) -> str:
        """Without the axis of red, green and blue."""
        return "t" * (len(self.frames) > 1) + "c" * (not self.rgb and self.first.signal_channels > 1) + "uvyx"

    @cached_property
    def data(self) -> np.ndarray | LazyArray:
        """The pixels as a file would hold them. A result is rounded on access, and keeps its floats for more steps."""
        first, axes = self.first, self.axes + "c" * self.rgb
        names = "tuvyxc"
        order = [names.index(name) for name in axes + "".join(name for name in names if name not in axes)]
        lengths = dict(zip(names, (len(self.frames), *first.shape[:4], first.signal_channels), strict=True))
        first_of_others: Any = (..., *[0] * (len(names) - len(axes)))
        if len(self.frames) == 1 and isinstance(first.pixels, np.ndarray) and first.pixels.dtype == first.dtype:
            return first.pixels[None, ..., : first.signal_channels].transpose(order)[first_of_others]
        # Not through `self`: a cycle would keep a deleted layer's pixels until the next garbage collection.
        later = self.later

        def fetch(*spans: range) -> np.ndarray:
            times, *rest = (dict(zip(axes, spans, strict=True)).get(name, range(1)) for name in names)
            blocks = [to_dtype((later(t) if t else first).pixels[slices(*rest)], first.dtype) for t in times]
            return (np.stack(blocks) if blocks[1:] else blocks[0][None]).transpose(order)[first_of_others]

        return LazyArray(tuple(lengths[name] for name in axes), first.dtype, fetch)


def shown_in(data: Any, rgb: bool, metadata: Mapping[str, Any]) -> Shown | None:
    """The fields in a layer's full-size `data`: those that it was made from, or else what its axes suggest."""
    old = metadata.get(KEY)
    if isinstance(old, Shown) and old.data is data:
        return old
    count = len(data.shape) - rgb
    ours = isinstance(old, Shown) and (len(old.axes), old.rgb) == (count, rgb)
    if not (ours or count == 4) or np.dtype(data.dtype).kind not in "uif" or 0 in data.shape:
        return None
    axes = (old.axes if old and ours else "uvyx") + "c" * rgb
    frames = read_array(data, axes=axes, channels="rgb" if rgb else "separate")
    if not (old and ours):
        return Shown(frames)
    # The layer was duplicated or given other pixels.
    kept = ["pixel_size", "pixel_unit", "history", *["white", "black"] * (old.first.dtype == data.dtype)]
    known = {name: getattr(old.first, name) for name in kept}
    return Shown(Frames(len(frames), lambda time: frames[time].replace(**known)))
