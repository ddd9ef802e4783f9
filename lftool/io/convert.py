"""From one file to another, with the views as they are, in the corrected order, or refocused to one picture."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lftool import explore
from lftool.analysis.geometry import measure_geometry
from lftool.analysis.view_order import AS_IS, reordered
from lftool.io.files import check_write, read_series, write
from lftool.io.gif import display_range, for_display
from lftool.io.lazy import Frames
from lftool.io.options import ReadOptions, WriteOptions
from lftool.io.pictures import KINDS, objection
from lftool.lightfield import LightField

log = logging.getLogger(__name__)


def convert(
    source: str,
    target: str,
    reading: ReadOptions,
    writing: WriteOptions,
    reorder: bool = False,
    disparity: float | None = None,
    aperture: float = 1.0,
) -> None:
    frames = read_series(source, lazy=True, **vars(reading))
    first = frames[0]
    change: Callable[[LightField], LightField] | None = None
    if disparity is not None:
        change = refocuser(
            first, disparity, aperture, None if writing.dtype else KINDS.get(Path(target).suffix.lower())
        )
    elif reorder:
        check_write(first, target, frames=len(frames), **vars(writing))
        geometry = measure_geometry(first)
        log.info("view order: %s%s", geometry.order, "" if geometry.order == AS_IS else "; writing the corrected grid")

        def change(field: LightField) -> LightField:
            return reordered(field, geometry)

    def frame(time: int) -> LightField:
        field = frames[time] if time else first
        return change(field) if change else field

    write(Frames(len(frames), frame), target, **vars(writing))


def refocuser(
    first: LightField, disparity: float, aperture: float, kind: str | None
) -> Callable[[LightField], LightField]:
    """Makes 1x1 fields, in 8 bits for display if pictures of this `kind` cannot hold them."""
    geometry = measure_geometry(first)

    def refocused(field: LightField) -> LightField:
        pixels = explore.refocus(field, disparity, aperture, geometry)[None, None, ..., : field.signal_channels]
        # The picture keeps nothing of the input file, which it still must not replace.
        source = field.source and replace(field.source, format="", layout="views")
        picture = field.after({"step": "refocus", "disparity": disparity, "aperture": aperture}, pixels)
        picture = picture.replace(extra=None, view_order=AS_IS, source=source)
        if kind and objection(kind, picture, picture.size):
            shown = for_display(pixels, picture, display_range(picture, float(pixels.max()), float(pixels.min())))
            return LightField.of(shown, source=source, history=picture.history)
        return picture

    return refocused
