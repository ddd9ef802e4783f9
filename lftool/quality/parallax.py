"""The APA paper's precision-recall curve: where a view differs from the central one, does the result's differ too?"""

from dataclasses import dataclass

import numpy as np

TRUE_THRESHOLD = 5
"""A pixel of the reference shows parallax if it differs from the central view by more than this, in 255ths of white."""
STEPS = 4
"""Thresholds to a 255th of white."""
BINS = 255 * STEPS + 1
SHOWN = np.unique(np.r_[0, TRUE_THRESHOLD * STEPS, np.geomspace(1, BINS - 2, 64).astype(int)])


@dataclass(frozen=True, eq=False)
class Parallax:
    thresholds: np.ndarray
    """On the result's difference from its own central view, in 255ths of white."""
    precision: np.ndarray
    recall: np.ndarray
    area: float
    """The average precision: the area under the curve."""


def count_differences(result: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(2, BINS): how many pixels without and with true parallax have each size of difference in the result.

    The arguments are differences from the central view, with white at one.
    """
    # The slack keeps whole 8-bit steps, which fall exactly on thresholds, below them.
    found, true = (np.abs(difference) * (255 * STEPS) + 0.99 for difference in (result, reference))
    bins = np.fmin(found, BINS - 1, out=found).astype(np.int16)
    bins += (true >= TRUE_THRESHOLD * STEPS + 1) * np.int16(BINS)
    return np.bincount(bins.ravel(), minlength=2 * BINS).reshape(2, BINS)


def curve(counts: np.ndarray) -> Parallax | None:
    """None if the reference has no parallax."""
    if not counts[1].any():
        return None
    false, true = counts[:, ::-1].cumsum(1)[:, ::-1]
    precision, recall = true / np.maximum(true + false, 1), true / true[0]
    above = SHOWN[(true + false)[SHOWN + 1] > 0] + 1
    return Parallax((above - 1) / STEPS, precision[above], recall[above], float(precision @ counts[1] / true[0]))
