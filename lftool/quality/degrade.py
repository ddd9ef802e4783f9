"""Making a clean field small or noisy in a known way, to test methods on."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, overload

import numpy as np

from lftool.analysis.noise_model import NoiseModel
from lftool.colour import OPPONENT
from lftool.errors import LFToolError, UsageError
from lftool.lightfield import LightField
from lftool.quality.options import Degrading
from lftool.quality.scoring import doubt_white_of_one
from lftool.sigma import parse_sigma

LENSLET_LEVELS = np.array([2, 1, 1], np.float32) / np.sqrt(np.float32(2))
"""Chroma has half of luma's noise; the root mean square is one."""


@overload
def degrade(field: LightField, scale: int = ..., sigma: float | str = ..., **how: Any) -> LightField: ...
@overload
def degrade(field: np.ndarray, scale: int = ..., sigma: float | str = ..., **how: Any) -> np.ndarray: ...
def degrade(  # type: ignore[misc]
    field: LightField | np.ndarray,
    scale: int = 1,
    sigma: float | str = 0,
    *,
    reduction: str = "bicubic",
    noise: str = "white",
    seed: int = 0,
) -> LightField | np.ndarray:
    """`field` made `scale` times smaller and then noisy: float32 in the same units, neither clipped nor rounded.

    Rows and columns that `scale` does not divide are cut from the bottom and right. `sigma` is the noise's root mean
    square over the field, in 255ths of white or as text such as "12counts". An alpha or weight channel gets no noise.
    """
    if not isinstance(field, LightField):
        result = degrade(LightField.of(field), scale, sigma, reduction=reduction, noise=noise, seed=seed)
        return np.asarray(result)[..., 0] if np.ndim(field) == 4 else np.asarray(result)
    check_degradation(scale, sigma)
    how = Degrading(reduction, noise, int(seed))
    scale, level = int(scale), parse_sigma(sigma, field.white) or 0.0
    pixels = reduced(field, scale, reduction)
    step = {"step": "degrade", "scale": scale, **asdict(how)}
    step["sigma"] = float(f"{level * 255 / field.white:.12g}")
    signal = pixels[..., : field.signal_channels]
    if level and field.white == 1 and "count" not in str(sigma):
        doubt_white_of_one(signal, "of which --sigma is 255ths")
    if level and noise == "white":
        add_white(signal, level, seed)
    elif level and noise == "poisson":
        step["mean_light"] = add_poisson(signal, level, seed, field.black)
    elif level:
        add_lenslet(signal, level, seed, field.colour == "rgb")
    pixel_size = field.pixel_size and (field.pixel_size[0] * scale, field.pixel_size[1] * scale)
    return field.after(step, pixels).replace(dtype=pixels.dtype, pixel_size=pixel_size)


def check_degradation(scale: int, sigma: float | str) -> None:
    if not (scale >= 1 and scale % 1 == 0):
        raise UsageError(f"--scale is a whole number from 1 up, not {scale}")
    if parse_sigma(sigma, 1.0) is None:
        raise UsageError("the noise to add cannot be measured; give --sigma a level, such as 20 or 12counts")


def true_noise(degraded: LightField) -> NoiseModel:
    """The noise that `degrade` has just added to a field, as `denoise` and `sr` take it for their `sigma`."""
    step: Mapping[str, Any] = degraded.history[-1] if degraded.history else {}
    if step.get("step") != "degrade" or "sigma" not in step:
        raise UsageError("only a field that comes straight from degrade has a known noise")
    level = step["sigma"] * degraded.white / 255
    white = NoiseModel.uniform(degraded, level)
    if step["noise"] == "lenslet" and degraded.colour == "rgb":
        return NoiseModel(white.brightness, white.sigma * LENSLET_LEVELS, white.typical * LENSLET_LEVELS)
    if "mean_light" not in step:
        return white
    from lftool.quality.noise import READ_SHARE

    # Even steps of σ keep the square root between two levels nearly straight.
    brightest = max(float(np.nanmax(np.asarray(degraded))) - degraded.black, step["mean_light"]) / step["mean_light"]
    gain = np.linspace(READ_SHARE**0.5, (READ_SHARE + (1 - READ_SHARE) * brightest) ** 0.5, 32, dtype=np.float32)
    light = (gain**2 - READ_SHARE) / (1 - READ_SHARE) * step["mean_light"]
    return NoiseModel(white.brightness + degraded.black + light[:, None], white.sigma * gain[:, None], white.typical)


def reduced_shape(field: LightField, scale: int) -> tuple[int, ...]:
    if min(field.size) < scale:
        raise LFToolError(f"views of {field.size[0]}x{field.size[1]} pixels are too small to reduce {scale} times")
    return *field.grid, field.size[0] // scale, field.size[1] // scale, field.channels


def reduced(field: LightField, scale: int, reduction: str) -> np.ndarray:
    """A new float32 array, made a view at a time so that a field on disk is never loaded whole."""
    pixels = np.empty(reduced_shape(field, scale), np.float32)
    if scale == 1:
        for view in np.ndindex(field.grid):
            pixels[view] = field.pixels[view]
        return pixels
    import torch

    from lftool.quality.reduction import reduce

    for view in np.ndindex(field.grid):
        # Both passes run along the first axis, where each tap is a sum of whole rows.
        rows = reduce(torch.from_numpy(np.array(field.pixels[view], np.float32)), scale, reduction, (0,))
        pixels[view] = reduce(rows.permute(1, 0, 2).contiguous(), scale, reduction, (0,)).permute(1, 0, 2).numpy()
    return pixels


def add_white(signal: np.ndarray, level: float, seed: int) -> None:
    random = np.random.default_rng(seed)
    for view in np.ndindex(signal.shape[:2]):
        signal[view] += np.float32(level) * random.standard_normal(signal.shape[2:], np.float32)


def add_poisson(signal: np.ndarray, level: float, seed: int, black: float) -> float:
    """Returns the mean light above black, which is where the noise has `level`."""
    import torch

    from lftool.quality.noise import poisson_noise

    def light(view: tuple[int, ...]) -> torch.Tensor:
        return (torch.from_numpy(signal[view]) - black).nan_to_num_(0, 0, 0).clamp_(min=0)

    generator, views = torch.Generator().manual_seed(seed), list(np.ndindex(signal.shape[:2]))
    mean = float(np.mean([light(view).numpy().mean(dtype=np.float64) for view in views]))
    if mean == 0:
        raise LFToolError("a black field has no shot noise; use --noise white")
    for view in views:
        signal[view] += mean * poisson_noise(light(view) / mean, level / mean, generator).numpy()
    return mean


def add_lenslet(signal: np.ndarray, level: float, seed: int, rgb: bool) -> None:
    import torch

    from lftool.quality.noise import Lenslet, lenslet_noise

    generator = torch.Generator().manual_seed(seed)
    to_signal = level * (LENSLET_LEVELS[:, None] * OPPONENT if rgb else np.ones((1, 1), np.float32))
    for part in [signal] if rgb else np.split(signal, signal.shape[4], axis=4):
        # The default camera's rows are independent, so a few at a time keep the work in cache.
        for top in range(0, part.shape[2], 2):
            band = torch.from_numpy(part[:, :, top : top + 2])
            band += lenslet_noise(band, Lenslet(), generator) @ torch.from_numpy(to_signal)
