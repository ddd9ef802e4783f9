"""Which views go through a network together, given what is known of their geometry."""

import logging

import numpy as np

from lftool.analysis.geometry import Geometry
from lftool.engine.window import Window
from lftool.method import Method

log = logging.getLogger(__name__)


def arrange(geometry: Geometry, method: Method, zoom: int = 1) -> tuple[Window | None, list[Window]]:
    """The window of views that help each other, if any do, and a window for each view that must go alone.

    `zoom` says how many times larger the views have become since `geometry` was measured.
    """
    lit = geometry.lit if geometry.lit.any() else ~geometry.lit
    shift, hopeless = plan_shift(geometry.disparities * zoom, method) if method.aligned else (0, False)
    if hopeless and method.min_grid == (1, 1):
        log.info("the depths spread too far for the views to help each other: restoring each by itself")
        return None, [Window.alone(view) for view in geometry.index.reshape(-1, 2)]
    if shift:
        log.info("wide baseline: taking out a disparity of %d pixels a view", shift)
    places = np.argwhere(lit)
    box = tuple(covering(places[:, axis], method.min_grid[axis], lit.shape[axis]) for axis in (0, 1))
    # A dark view inside the box is stood in for by the nearest lit one.
    distances = np.square(np.indices(lit.shape)[..., None] - places.T[:, None, None]).sum(0)
    nearest = tuple(np.moveaxis(places[distances.argmin(-1)][box], -1, 0))
    together = Window(geometry.index[nearest], lit[box], geometry.gain[nearest], shift)
    return together, [Window.alone(view) for view in geometry.index[~lit]]


def covering(places: np.ndarray, least: int, count: int) -> slice:
    start = min(int(places.min()), count - least)
    return slice(start, max(int(places.max()) + 1, start + least))


def plan_shift(disparities: np.ndarray, method: Method) -> tuple[int, bool]:
    if not len(disparities):
        return 0, False
    return int(np.round(np.median(disparities))), False
