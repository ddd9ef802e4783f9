"""The way in for scripts, the command line and napari."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from lftool.engine.job import Job, Sigma, View, scale_or_trained
from lftool.engine.options import RunOptions
from lftool.errors import UsageError
from lftool.io.axes import check_usual_axes
from lftool.io.files import read, read_series, write
from lftool.io.options import options_of
from lftool.lightfield import LightField, as_array, is_tensor, to_dtype

__all__ = ["denoise", "read", "read_series", "sr", "write"]

Field = TypeVar("Field", LightField, np.ndarray)
Progress = Callable[[float], None]


def sr(
    field: Field,
    scale: int | None = None,
    *,
    degradation: str = "auto",
    sigma: Sigma = "auto",
    method: str | None = None,
    only_view: View | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **running: Any,
) -> Field:
    """Enlarge every view `scale` times (2, 3, 4 or 8), removing noise on the way if the method can.

    The other arguments and the result are those of `denoise`. A `sigma` of 0 says that the field is clean.
    `degradation` chooses among the shipped weights: "bicubic", "box", or "auto" for what the field's history records.
    With no record, "auto" takes weights that were trained on both.
    `weights` from `lftool train` bring their own method, scale and options.
    """
    run = options_of(RunOptions, running)
    if (scale := scale_or_trained(scale, run.weights)) is None:
        raise UsageError("say how many times to enlarge, as in: lftool.sr(field, 4)")
    return apply(Job("sr", scale, sigma, method, only_view, options, run, degradation=degradation), field, progress)


def denoise(
    field: Field,
    sigma: Sigma = "auto",
    *,
    method: str | None = None,
    only_view: View | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **running: Any,
) -> Field:
    """Remove the noise from every view.

    Args:
        field: A `LightField`, or an array or torch tensor (U, V, H, W) or (U, V, H, W, C).
        sigma: "auto" to measure the noise, its level in 255ths of white, text such as "12counts", or a `NoiseModel`.
        method: A name that `lftool methods` lists.
        only_view: "centre" or (u, v), to get just that view as a 1x1 grid.
        options: The method's own options.
        progress: Called often with the share of the work that is done. It may raise `Cancelled` to stop the work.
        running: `device`, `precision`, `weights`, `memory` and `ensemble`, as on the command line.

    Returns:
        For a `LightField` another, in the same units and as unrounded float32. For an array another, with the same
        axes and dtype.
    """
    run = options_of(RunOptions, running)
    return apply(Job("denoise", 1, sigma, method, only_view, options, run), field, progress)


def apply(job: Job, field: Any, progress: Progress | None) -> Any:
    if isinstance(field, LightField):
        return job(field, progress)
    array = field if isinstance(getattr(field, "dtype", None), np.dtype) else as_array(field)
    check_usual_axes(tuple(array.shape))
    result = job(LightField.of(array), progress)
    pixels = np.asarray(result)
    if pixels.dtype != result.dtype:
        pixels, floats = np.empty(result.shape, result.dtype), pixels
        for view in np.ndindex(result.grid):
            pixels[view] = to_dtype(floats[view], result.dtype)
    pixels = pixels if len(array.shape) == 5 else pixels[..., 0]
    return field.new_tensor(pixels) if is_tensor(field) else pixels
