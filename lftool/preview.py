"""Restoring a region of one view from the views around it, to try settings before a whole run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lftool.analysis.geometry import Geometry
from lftool.engine.job import Job
from lftool.engine.survey import Survey
from lftool.errors import UsageError
from lftool.lightfield import LightField

VIEWS = 5
"""Along each axis of the grid, unless the method needs more."""
LEAST_MARGIN = 8


def preview(
    job: Job,
    field: LightField,
    view: tuple[int, int],
    region: tuple[range, range],
    found: Survey,
    progress: Callable[[float], None] | None = None,
) -> LightField:
    """The rows and columns `region` of `view`, restored, as a 1x1 grid. `found` is the survey of the whole field."""
    replace(job, view=view).check(field)
    if not all(span and span.start >= 0 and span.stop <= n for span, n in zip(region, field.size, strict=True)):
        raise UsageError(f"the region to preview is empty or leaves views of {field.size[0]}x{field.size[1]}")
    method, geometry = job.method, found.geometry
    place = np.argwhere((geometry.index == view).all(-1))[0].tolist()
    counts = [max(VIEWS, *method.min_grid) if method.uses_views else 1] * 2
    near = tuple(map(around, place, counts, geometry.lit.shape))
    index = geometry.index[near]

    reach = method.reach(float(found.noise.typical.max()) / found.span) if callable(method.reach) else method.reach
    shift = abs(float(np.median(geometry.disparities))) if len(geometry.disparities) else 0
    margin = max(reach, LEAST_MARGIN) + round(shift) * (counts[0] - 1)
    # Starting on a block of the whole field's gives the network the pixels that a whole run would.
    box = [slice(max(span.start - margin, 0) // method.block * method.block, span.stop + margin) for span in region]
    pixels = np.array([[field.pixels[(u, v, *box)] for u, v in row] for row in index.tolist()])
    part = field.replace(pixels=pixels, view_order="as-is")

    geometry = replace(
        geometry,
        order="as-is",
        index=Geometry.plain(part).index,
        lit=geometry.lit[near],
        gain=geometry.gain[near],
    )
    noise = replace(found.noise, sigma=found.noise.sigma[index[..., 0], index[..., 1]])
    one_view = replace(job, view=(place[0] - near[0].start, place[1] - near[1].start))
    result = one_view(part, progress, replace(found, geometry=geometry, noise=noise))
    kept = [
        slice((span.start - edge.start) * job.scale, (span.stop - edge.start) * job.scale)
        for span, edge in zip(region, box, strict=True)
    ]
    return result.replace(pixels=result.pixels[:, :, *kept])


def around(place: int, count: int, length: int) -> slice:
    start = max(0, min(place - count // 2, length - count))
    return slice(start, start + count)
