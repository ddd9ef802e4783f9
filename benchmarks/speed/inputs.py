"""Inputs of any size, drawn afresh for each run."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

import lftool
from lftool.lightfield import to_dtype
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene

PERIOD, SIGMA, BORDER = 144, 20, 16
"""Larger views repeat a rendered scene of this many input pixels, and are scored inside its first copy."""


@dataclass(frozen=True)
class Input:
    """An 8-bit RGB field that is noisy, or else reduced by `scale`."""

    grid: tuple[int, int]
    size: tuple[int, int]
    seed: int
    scale: int = 1

    def __str__(self) -> str:
        return "x".join(map(str, (*self.grid, *self.size)))

    @property
    def pixels(self) -> int:
        return prod((*self.grid, *self.size))

    @cached_property
    def clean(self) -> np.ndarray:
        size = min(self.size[0], PERIOD) * self.scale, min(self.size[1], PERIOD) * self.scale
        return 255 * np.asarray(render_scene(self.grid, size, self.seed, (-0.9, 1.3)))

    @cached_property
    def field(self) -> lftool.LightField:
        clean = lftool.LightField.of(self.clean, white=255)
        spoiled = degrade(clean, self.scale, SIGMA if self.scale == 1 else 0, seed=self.seed)
        period = to_dtype(np.asarray(spoiled), np.dtype(np.uint8))
        more = [(0, size - have) for size, have in zip(self.size, period.shape[2:4], strict=True)]
        return lftool.LightField.of(np.pad(period, [(0, 0), (0, 0), *more, (0, 0)], "wrap"))

    def restore(self, method: str = "planes", small: bool = False, **options: str) -> lftool.LightField:
        field = self.field.replace(pixels=self.field.pixels[:, :, :32, :32]) if small else self.field
        if self.scale > 1:
            return lftool.sr(field, self.scale, method=method, **options)
        return lftool.denoise(field, method=method, **options)

    def words(self, method: str = "planes") -> list[str]:
        return [*(["sr", "--scale", str(self.scale)] if self.scale > 1 else ["denoise"]), "--method", method]

    def score(self, result: lftool.LightField) -> float:
        inside = np.s_[:, :, BORDER : self.clean.shape[2] - BORDER, BORDER : self.clean.shape[3] - BORDER]
        return psnr(result.pixels[inside], self.clean[inside], 255)
