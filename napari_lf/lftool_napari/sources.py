"""Where layers come from: files, other layers' arrays and the demo scene. None of this touches the window."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from lftool import LightField
from lftool.io.files import read_series
from lftool.io.formats import HDF5
from lftool.io.in_memory import read_array
from lftool.io.naming import split_name
from lftool.io.options import ReadOptions
from lftool_napari.command_line import flags
from lftool_napari.layers import LayerData, new_layer
from lftool_napari.shown import Shown

LARGE = 256 << 20
"""A field of more bytes stays on disk, if its format allows."""


def from_file(path: str | Path, options: ReadOptions) -> list[LayerData]:
    """One layer, or two of a file that holds a field at a high and at a low resolution."""
    file = Path(path).expanduser().absolute()
    words = [str(file), *flags(options)]
    whole = Shown(loaded(read_series(file, lazy=True, **asdict(options))), {"sr": words, "denoise": words})
    source = whole.first.source
    assert source
    name = split_name(file.resolve(), source)[0]
    if source.format == HDF5.name:
        uncropped = asdict(replace(options, crop=None))
        small, large = (read_series(file, lazy=True, low_resolution=low, **uncropped) for low in (True, False))
        if small[0].size != large[0].size:
            # `lftool sr` reads the small one.
            whole.inputs = {"denoise": words}
            if options.crop is None:
                low = Shown(loaded(small), {"sr": words})
                return [
                    new_layer(whole, name),
                    new_layer(low, f"{name}_small", whole.first.size[1] / low.first.size[1]),
                ]
    return [new_layer(whole, name)]


def from_array(array: Any, name: str, rgb: bool, stated: Mapping[str, Any], options: ReadOptions) -> LayerData:
    given = asdict(options) | {"channels": options.channels or ("rgb" if rgb else None)}
    return new_layer(Shown(loaded(read_array(array, name, stated, **given))), f"{name}_views")


def loaded(frames: Sequence[LightField]) -> Sequence[LightField]:
    if len(frames) > 1:
        return frames
    field = frames[0]
    large = prod(field.shape) * field.pixels.dtype.itemsize > LARGE
    return [field if large else field.replace(pixels=np.asarray(field))]


def demo() -> list[LayerData]:
    """The scene, and the small and the noisy copy that `lftool demo` restores."""
    from lftool.demo import SCALE, SIGMA, demo_scene
    from lftool.quality.degrade import degrade

    scene = demo_scene()
    return [
        new_layer(Shown([scene]), "demo"),
        new_layer(Shown([degrade(scene, scale=SCALE)]), "demo_small", SCALE),
        new_layer(Shown([degrade(scene, sigma=SIGMA)]), "demo_noisy"),
    ]
