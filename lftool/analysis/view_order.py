"""The ways in which a grid of views can be out of order, and their undoing.

An order is "as-is" or a comma-separated list of WORDS. Whatever their sequence in the list, they are undone in the
sequence of WORDS, so rows, columns, u and v are always those of the field as it was read.
"""

import numpy as np

from lftool.errors import UsageError

AUTO, AS_IS = "auto", "as-is"
WORDS = ("serpentine-rows", "serpentine-columns", "mirror-u", "mirror-v", "swap")


def check_order(text: str) -> str:
    """`text` as a view order in its usual spelling. Raises UsageError if it is none."""
    words = [word.strip().lower() for word in text.split(",")]
    if words in ([AUTO], [AS_IS]):
        return words[0]
    if not set(words) <= set(WORDS) or len(set(words)) < len(words):
        raise UsageError(
            f"{text!r} is not a view order; --view-order takes {AUTO}, {AS_IS}, "
            f"or any of {', '.join(WORDS)}, each once, joined by commas"
        )
    if set(WORDS[:2]) <= set(words):
        raise UsageError("--view-order takes serpentine-rows or serpentine-columns, not both")
    return ",".join(word for word in WORDS if word in words)


def order_index(grid: tuple[int, int], order: str) -> np.ndarray:
    """For each place in the corrected grid, the row and column of its view in a `grid` that is in `order`."""
    words = order.split(",")
    index = np.dstack([*np.indices(grid)])
    if "serpentine-rows" in words:
        index[1::2] = index[1::2, ::-1]
    if "serpentine-columns" in words:
        index[:, 1::2] = index[::-1, 1::2]
    if "mirror-u" in words:
        index = index[::-1]
    if "mirror-v" in words:
        index = index[:, ::-1]
    return np.ascontiguousarray(index.swapaxes(0, 1) if "swap" in words else index)
