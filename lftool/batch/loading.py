"""Bringing a field's pixels to where tiles and analysis, which read them many times, get them quickly."""

from math import prod

import numpy as np

from lftool.engine import memory
from lftool.io.scratch import ALLOWANCE, SMALL, DiskArray
from lftool.lightfield import LightField


def bytes_in(field: LightField) -> int:
    return prod(field.shape) * field.pixels.dtype.itemsize


def loaded(field: LightField) -> LightField:
    """In memory if that leaves most of it to the tiles; else in its file, unless a view is scattered all over that."""
    allowance, size = ALLOWANCE.get(), bytes_in(field)
    if size <= SMALL / 4 or size <= memory.room(allowance.memory) / 4:
        return field.replace(pixels=np.ascontiguousarray(field.pixels[:]))
    if not is_interleaved(field):
        return field
    copy = DiskArray(field.shape, allowance.folder, field.pixels.dtype)
    step = max(1, SMALL * field.size[0] // size)
    for top in range(0, field.size[0], step):
        copy[:, :, top : top + step] = field.pixels[:, :, top : top + step]
    return field.replace(pixels=copy)


def is_interleaved(field: LightField) -> bool:
    if not field.source:
        return False
    axes = field.source.details.get("axes", "hw").rstrip("ct")
    return field.source.layout == "lenslet" or field.source.format == "matlab" or axes[-1] in "uvn"
