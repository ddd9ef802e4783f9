"""What happens to one tile on the device: noise, brightness and colour around a method's network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from lftool.engine import agreement, colour
from lftool.engine.arrange import REACH
from lftool.engine.images import reduce_to
from lftool.engine.noise import sigma_left, unclip
from lftool.engine.survey import Survey
from lftool.engine.window import Window
from lftool.errors import LFToolError
from lftool.method import Method, Network, Tile

NOISE_REACH = 4
FAINT = 1 / 255
"""Denoisers change a picture a little however low σ is, so below this their work is faded out."""
KEPT, LEFT = 0.2, 0.25
"""An enlarger does best on denoised luma with this share of what was removed put back, and told this share of σ."""


@dataclass(frozen=True)
class Stage:
    """A method's network at one of its own scales."""

    method: Method
    network: Network
    scale: int

    def __call__(self, tile: Tile) -> Tensor:
        result = self.network(tile)
        u, v, h, w, c = tile.pixels.shape
        rest = h * self.scale, w * self.scale, c
        if result.shape not in ((u, v, *rest), (1, 1, *rest) if tile.view else None):
            raise LFToolError(f"the method {self.method.name} gave {tuple(result.shape)} in place of {(u, v, *rest)}")
        return result.float()

    def in_colour(self, tile: Tile, clean: Tensor | None = None) -> Tensor:
        if tile.pixels.shape[-1] == 1:
            return self(tile)
        if self.method.colour == "luma":
            return colour.luma_alone(self, tile, clean)
        return (colour.in_opponent_colours if self.method.colour == "opponent" else colour.channel_by_channel)(
            self, tile
        )

    def reach(self, sigma: float) -> int:
        return self.method.reach(sigma) if callable(self.method.reach) else self.method.reach


class Restorer:
    """Restores tiles of one window's channels: all three of RGB, or any one other."""

    def __init__(
        self,
        stage: Stage,
        scale: int,
        cleaner: Stage | None,
        survey: Survey,
        window: Window,
        channels: slice,
        one_view: bool,
    ) -> None:
        """`stage` is reduced to `scale` if it enlarges further. `cleaner` denoises before it."""
        self.stage, self.scale, self.cleaner = stage, scale, cleaner
        noise, low, span = survey.noise, survey.low, survey.span
        self.brightness = ((noise.brightness[:, channels] - low) / span).astype(np.float32)
        self.sigma = (noise.sigma[window.index[..., 0], window.index[..., 1]][..., channels] / span).astype(np.float32)
        self.typical = (noise.typical[channels] / span).astype(np.float32)
        self.limits = survey.limits and ((survey.limits[0] - low) / span, (survey.limits[1] - low) / span)
        self.gain = None if (window.gain == 1).all() else torch.from_numpy(window.gain).float()[..., None, None, None]
        self.floor = (survey.geometry.floor - low) / span
        u, v = np.argwhere(window.wanted)[0].tolist()
        self.view = (u, v) if one_view else None

        stages, count = [stage, cleaner] if cleaner else [stage], len(self.typical)
        by_luma = count == 3 and stage.method.colour == "luma"
        reaches = [each.reach(float(self.typical.max())) for each in stages]
        self.margin = max(sum(reaches), colour.CHROMA_REACH * by_luma, 3 * (scale != stage.scale))
        self.margin = max(self.margin, NOISE_REACH * bool(self.typical.any()))
        self.margin = max(self.margin, (agreement.REACH + REACH[stage.method.task]) * bool(window.tolerance))
        self.block = int(np.lcm.reduce([each.method.block for each in stages]))

    def bytes_per_pixel(self, dtype: torch.dtype) -> float:
        """The peak for each input pixel of each view: the network's own, and the copies of the tile around it."""
        method, count = self.stage.method, len(self.typical)
        network = method.bytes_per_pixel * (0.6 if method.bfloat16 and dtype == torch.bfloat16 else 1)
        area, rows = self.stage.scale**2, len(self.sigma)
        # The network's memory is free again before colour is put together, which goes row by row of views.
        results = 2.4 + 2 / rows + 1.3 * (self.scale != self.stage.scale)
        return 4 * count * 8 + max(network + 4 * area, 4 * count * area * results)

    def __call__(self, pixels: Tensor, pulse: Callable[[float], None]) -> Tensor:
        """The restored tile, or just the one view that is wanted as a 1x1 grid."""
        size = pixels.shape[2] * self.scale, pixels.shape[3] * self.scale
        tile = Tile(pixels, torch.from_numpy(self.typical).to(pixels.device), self.view, pulse)
        if self.stage.method.noise == "map" and self.typical.any():
            tile = replace(tile, sigma=sigma_left(pixels, self.brightness, self.sigma, self.limits))
        clean = None
        if self.cleaner:
            denoised = self.evenly(self.cleaner, replace(tile, view=None, pulse=tile.part(0, 0.2)))
            clean = self.unclipped(denoised, None)
            tile = Tile(clean.add(tile.pixels - denoised, alpha=KEPT), tile.sigma * LEFT, tile.view, tile.part(0.2, 1))
        result = self.evenly(self.stage, tile, clean)
        if self.stage.method.task == "denoise":
            result = self.unclipped(result, self.view)
            if self.stage.method.noise != "none" and (strength := float(self.typical.max()) / FAINT) < 1:
                result = pixels[only(self.view)].lerp(result, strength)
        return result if result.shape[2:4] == size else reduce_to(result, size)

    def opacity(self, pixels: Tensor, tolerance: float) -> Tensor:
        sigma = float(np.sqrt(np.mean(np.square(self.typical))))
        return agreement.agreement(self.equalised(pixels), sigma, REACH[self.stage.method.task], tolerance, self.scale)

    def equalised(self, pixels: Tensor) -> Tensor:
        if self.gain is None:
            return pixels
        return (pixels - self.floor).div_(self.gain.to(pixels.device)).add_(self.floor)

    def evenly(self, stage: Stage, tile: Tile, clean: Tensor | None = None) -> Tensor:
        """Run `stage` on views of equal brightness, and give each result its view's own brightness back."""
        chosen = only(tile.view)
        if self.gain is not None:
            gain = self.gain.to(tile.pixels.device)
            sigma = tile.sigma / gain if stage.method.noise == "map" else tile.sigma
            tile = replace(tile, pixels=self.equalised(tile.pixels), sigma=sigma)
            clean = None if clean is None else self.equalised(clean)
        result = stage.in_colour(tile, clean)
        if result.shape[:2] != (1, 1):
            result = result[chosen]
        if self.gain is not None:
            result = (result - self.floor).mul_(gain[chosen]).add_(self.floor)
        return result

    def unclipped(self, denoised: Tensor, view: tuple[int, int] | None) -> Tensor:
        return unclip(denoised, self.brightness, self.sigma[only(view)], self.limits) if self.limits else denoised


def only(view: tuple[int, int] | None) -> tuple[slice, ...]:
    """The index of one view as a 1x1 grid, or of all."""
    return tuple(slice(i, i + 1) for i in view or ())
