"""Which views go through a network together, and how they are shifted, given what is known of their geometry."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from lftool.analysis.geometry import Geometry
from lftool.engine.window import Window
from lftool.method import Method

log = logging.getLogger(__name__)

REACH = {"sr": 1, "denoise": 3}
"""The whole pixels of disparity that networks follow. Beyond that, other views do more harm than good."""
SLACK = 0.6
"""The fraction of a pixel that they follow on top."""
WORTH_SHIFTING = {False: 0.6, True: 1.7}
"""The least fall in the mean square disparity for which clean and noisy views are shifted. A shift costs a little at
the borders, and it scatters a lenslet camera's noise, which networks expect at the same pixel of neighbouring views."""
MUCH = 0.15
"""The share of a scene that is worth a further pass."""
MOST_SHIFTS = 3


@dataclass(frozen=True)
class Alignment:
    shifts: tuple[int, ...]
    """One pass is made at each of these disparities, the most common first."""
    blended: bool
    """Whether each view is first restored by itself, and the passes count only where the views agree."""


def arrange(geometry: Geometry, method: Method, size: tuple[int, int], noisy: bool) -> list[Window]:
    """The windows that make up a result, in the order in which they must run."""
    views = geometry.index.reshape(-1, 2)
    if not method.uses_views or len(views) == 1:
        return [Window.alone(view) for view in views]
    alignment = align(geometry, method, size, noisy) if method.aligned else Alignment((0,), False)
    if not alignment.shifts:
        log.info("the views are too far apart to help each other: restoring each by itself")
    elif any(alignment.shifts):
        log.info("taking out a disparity of %s pixels a view", " and of ".join(map(str, alignment.shifts)))
    lit = geometry.lit if geometry.lit.any() else ~geometry.lit
    together = lit_window(geometry, lit, method.min_grid)
    windows = [Window.alone(view) for view in (views if alignment.blended else geometry.index[~lit])]
    return windows + [replace(together, shift=shift, blended=alignment.blended) for shift in alignment.shifts[::-1]]


def align(geometry: Geometry, method: Method, size: tuple[int, int], noisy: bool) -> Alignment:
    disparities, reach = geometry.disparities, REACH[method.task] + SLACK
    can_go_alone = method.min_grid == (1, 1)
    if not len(disparities):
        # Noise explains why nothing could be matched. In a clean field, the views may have little in common.
        return Alignment((0,), can_go_alone and not noisy)
    first = best_shift(disparities, reach, noisy)
    beyond = abs(disparities - first) > reach
    # A shift leaves a strip along two borders, and a few pixels along all, that neighbours do not show alike.
    borders = sum((abs(first) + 3) / n for n, views in zip(size, geometry.lit.shape, strict=True) if views > 1)
    lost = beyond.mean() + (borders / REACH[method.task] if first else 0)
    # Views that differ by whole pixels hold no detail that one of them lacks.
    copies = method.task == "sr" and not noisy and np.mean(abs(disparities - disparities.round()) < 0.01) > 0.5
    if not can_go_alone or (lost < MUCH and not copies):
        return Alignment((first,), False)
    shifts, left = [], disparities
    while len(left) and len(shifts) < MOST_SHIFTS:
        shift = best_shift(left, reach, noisy)
        near = abs(left - shift) <= reach
        if near.sum() < MUCH * len(disparities):
            break
        shifts.append(shift)
        left = left[~near]
    return Alignment(tuple(shifts), True)


def best_shift(disparities: np.ndarray, reach: float, noisy: bool) -> int:
    shifts = np.arange(np.floor(min(disparities.min(), 0)), np.ceil(max(disparities.max(), 0)) + 1)
    cost = np.minimum(np.square(disparities - shifts[:, None]), reach**2).mean(1)
    return int(shifts[np.argmin(cost + WORTH_SHIFTING[noisy] * (shifts != 0))])


def lit_window(geometry: Geometry, lit: np.ndarray, min_grid: tuple[int, int]) -> Window:
    """The smallest rectangle of views around the lit ones. In it the nearest lit view stands in for a dark one."""
    places = np.argwhere(lit)
    box = tuple(covering(places[:, axis], min_grid[axis], lit.shape[axis]) for axis in (0, 1))
    nearest = np.moveaxis(np.indices(lit.shape), 0, -1)
    for place in np.argwhere(~lit):
        nearest[tuple(place)] = places[np.square(places - place).sum(1).argmin()]
    chosen = tuple(np.moveaxis(nearest[box], -1, 0))
    return Window(geometry.index[chosen], lit[box], geometry.gain[chosen])


def covering(places: np.ndarray, least: int, count: int) -> slice:
    start = max(0, min(int(places.min()), count - least))
    return slice(start, max(int(places.max()) + 1, start + least))
