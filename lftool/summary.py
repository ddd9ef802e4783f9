"""What is known and what can be measured of a file, as plain values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lftool.analysis.geometry import measure_geometry
from lftool.analysis.noise import estimate_noise
from lftool.engine.survey import value_range
from lftool.lightfield import LightField


def summarise(frames: Sequence[LightField]) -> dict[str, Any]:
    """Of a series that was read from a file; the first frame is measured."""
    field = frames[0]
    assert field.source is not None
    values = value_range(field)
    geometry = measure_geometry(field)
    noise = estimate_noise(field, geometry).level
    lit = np.empty(field.grid, bool)
    lit[geometry.index[..., 0], geometry.index[..., 1]] = geometry.lit
    # The ends are percentiles, since a few matches are always wrong.
    disparity = np.percentile(geometry.disparities, (2, 98)).round(3).tolist() if len(geometry.disparities) else None
    return {
        "path": str(field.source.path),
        "format": field.source.format,
        "layout": field.source.layout,
        "axes": field.source.details.get("axes"),
        "frames": len(frames),
        "grid": field.grid,
        "size": field.size,
        "channels": field.channels,
        "colour": field.colour,
        "extra": field.extra,
        "dtype": field.dtype.name,
        "range": values,
        "black": field.black,
        "white": field.white,
        "pixel_size": field.pixel_size,
        "pixel_unit": field.pixel_unit,
        "view_order": geometry.order,
        "lit_views": int(lit.sum()),
        "disparity": disparity,
        "sigma": noise * 255 / field.white,
        "sigma_counts": noise,
        "history": field.history,
        "lit": lit.tolist(),
        "names": field.source.details.get("names"),
    }
