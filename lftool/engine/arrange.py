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
FEW = 25
"""Fewer samples than this may have missed whole layers of a wide-baseline scene."""
WARY, TRUSTING = 0.15, 0.7
"""The mismatch that still counts as full agreement: where depths spread or noise hides them, and elsewhere."""


@dataclass(frozen=True)
class Alignment:
    shifts: tuple[int, ...]
    """One pass is made at each of these disparities, the most common first."""
    tolerance: float | None = None
    """If there is one, each view is first restored by itself, and the passes count only where the views agree."""


def arrange(geometry: Geometry, method: Method, size: tuple[int, int], noisy: bool, apart: bool) -> list[Window]:
    """The windows that make up a result, in the order in which they must run."""
    views = geometry.index.reshape(-1, 2)
    if not method.uses_views or len(views) == 1:
        return [Window.alone(view) for view in views]
    alignment = align(geometry, method, size, noisy, apart) if method.aligned else Alignment((0,))
    if not alignment.shifts:
        log.info("the views are too far apart to help each other: restoring each by itself")
    elif any(alignment.shifts):
        log.info("taking out a disparity of %s pixels a view", " and of ".join(map(str, alignment.shifts)))
    lit = geometry.lit
    together = lit_window(geometry, lit, method.min_grid)
    windows = [Window.alone(view) for view in (views if alignment.tolerance else geometry.index[~lit])]
    return windows + [replace(together, shift=shift, tolerance=alignment.tolerance) for shift in alignment.shifts[::-1]]


def align(geometry: Geometry, method: Method, size: tuple[int, int], noisy: bool, apart: bool) -> Alignment:
    disparities, reach = geometry.disparities, REACH[method.task] + SLACK
    can_go_alone = method.min_grid == (1, 1)
    if not len(disparities):
        # Noise may explain why nothing could be matched. Otherwise the views may have little in common.
        return Alignment((0,), WARY if can_go_alone and (apart or not noisy) else None)

    def borders(shift: int) -> float:
        """The share of a view that a shift spoils: a strip along two borders, and a few pixels along all."""
        sides = [side for side, views in zip(size, geometry.lit.shape, strict=True) if views > 1]
        return sum((abs(shift) + 3) / side for side in sides) / REACH[method.task] if shift else 0

    first = best_shift(disparities, reach, noisy)
    delicate = method.task == "sr" and not noisy
    copies = delicate and mostly_whole(disparities)
    # Enlargers gain little from a disparity of about one pixel, and that little is lost to a shift.
    idle = np.mean(abs(disparities - first) > (0.85 if delicate and first else reach))
    unsure = apart or (abs(first) > reach and len(disparities) < FEW)
    if not can_go_alone or (idle + borders(first) < MUCH and not copies and not unsure):
        return Alignment((first,))
    shifts: list[int] = []
    left = disparities[abs(disparities - disparities.round()) > 0.15] if copies else disparities
    while len(left) and len(shifts) < MOST_SHIFTS:
        shift = best_shift(left, reach, noisy)
        near = abs(left - shift) <= reach
        if near.sum() < MUCH * (1 + copies) * len(disparities):
            break
        if borders(shift) < 0.5:
            shifts.append(shift)
        left = left[~near]
    spread = np.mean(abs(disparities - first) > reach) >= MUCH
    return Alignment(tuple(shifts), WARY if spread or noisy else TRUSTING)


def mostly_whole(disparities: np.ndarray) -> bool:
    """Whether views differ by whole pixels, and so hold no detail that one of them lacks.

    Any lenslet shot has many disparities near zero, which do add detail over several views.
    """
    off = abs(disparities - disparities.round())
    near, apart = off < 0.05, abs(disparities) > 0.5
    return bool(np.mean(off < 0.01) > 0.5 or (near.mean() > 0.35 and np.mean(near & apart) > MUCH))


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
