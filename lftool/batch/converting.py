"""`convert` as the change that a batch makes: none, the corrected order of views, or a refocused picture."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lftool import explore
from lftool.analysis.geometry import Geometry, measure_geometry
from lftool.analysis.view_order import AS_IS
from lftool.batch.change import Progress
from lftool.batch.series import typical_frame
from lftool.io.gif import display_range, for_display
from lftool.io.lazy import LazyArray, slices
from lftool.io.pictures import KINDS, objection
from lftool.lightfield import LightField

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Converting:
    reorder: bool = False
    disparity: float | None = None
    aperture: float = 1.0
    for_display: bool = True
    """Whether a refocused picture is reduced to 8 bits if its format cannot hold it."""
    memory: int | None = None
    tag, enlargement, costly = "", 1, False

    def settings(self) -> dict[str, Any]:
        return {"command": "convert", "reorder": self.reorder, "refocus": self.disparity, "aperture": self.aperture}

    def on_worker(self, memory: int | None, gpu: int | None) -> "Converting":
        return replace(self, memory=self.memory or memory)

    def view_in(self, field: LightField) -> None:
        return None

    def outline(self, field: LightField, target: Path) -> LightField:
        if self.disparity is None:
            return field
        return self.picture(field, np.zeros((*field.size, field.signal_channels), np.float32), target)

    def measure(self, frames: Sequence[LightField]) -> Geometry | None:
        if not self.reorder and self.disparity is None:
            return None
        geometry = measure_geometry(typical_frame(frames))
        if self.disparity is None:
            log.info("view order: %s%s", geometry.order, "; writing the corrected grid" * (geometry.order != AS_IS))
        return geometry

    def apply(self, field: LightField, found: Any, target: Path, progress: Progress) -> LightField:
        if self.disparity is not None:
            return self.picture(field, explore.refocus(field, self.disparity, self.aperture, found), target)
        return reordered(field, found) if self.reorder else field

    def picture(self, field: LightField, image: np.ndarray, target: Path) -> LightField:
        pixels = image[None, None, ..., : field.signal_channels]
        # The picture keeps nothing of the input file, which it still must not replace.
        source = field.source and replace(field.source, format="", layout="views")
        picture = field.after({"step": "refocus", "disparity": self.disparity, "aperture": self.aperture}, pixels)
        picture = picture.replace(extra=None, view_order=AS_IS, source=source)
        kind = KINDS.get(target.suffix.lower())
        if self.for_display and kind and objection(kind, picture, picture.size):
            shown = for_display(pixels, picture, display_range(picture, float(pixels.max()), float(pixels.min())))
            return LightField.of(shown, source=source, history=picture.history)
        return picture


def reordered(field: LightField, geometry: Geometry) -> LightField:
    """`field` with its views in the corrected order, and its pixels still unread."""
    if geometry.order == AS_IS:
        return field.replace(view_order=AS_IS)

    def fetch(us: range, vs: range, *within: range) -> np.ndarray:
        return np.array([[field.pixels[*geometry.index[u, v].tolist(), *slices(*within)] for v in vs] for u in us])

    pixels = LazyArray((*geometry.lit.shape, *field.shape[2:]), field.pixels.dtype, fetch)
    return field.after({"step": "reorder", "view_order": geometry.order}, pixels).replace(view_order=AS_IS)
