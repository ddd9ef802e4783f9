"""The three ways to lay (U, V, H, W, C) views out in fewer axes.

lenslet  (H*U, W*V, C)   view (u, v) is image[u::U, v::V]
mosaic   (U*H, V*W, C)   view (u, v) is tile (u, v)
stack    (U*V, H, W, C)  view (u, v) is page u*V + v
"""

import numpy as np

ORDER = {"lenslet": (2, 0, 3, 1, 4), "mosaic": (0, 2, 1, 3, 4), "stack": (0, 1, 2, 3, 4)}


def packed_shape(shape: tuple[int, ...], layout: str) -> tuple[int, ...]:
    rows, columns, height, width, channels = shape
    if layout == "stack":
        return rows * columns, height, width, channels
    return rows * height, columns * width, channels


def pack(views: np.ndarray, layout: str) -> np.ndarray:
    return views.transpose(ORDER[layout]).reshape(packed_shape(views.shape, layout))


def unpack(packed: np.ndarray, layout: str, grid: tuple[int, int]) -> np.ndarray:
    """The inverse of `pack`, without a copy where it can. The grid must divide the image."""
    size = packed.shape[1:3] if layout == "stack" else (packed.shape[0] // grid[0], packed.shape[1] // grid[1])
    shape = (*grid, *size, packed.shape[-1])
    return packed.reshape([shape[axis] for axis in ORDER[layout]]).transpose(np.argsort(ORDER[layout]))
