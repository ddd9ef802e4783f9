"""What happens to one tile on the device: noise, brightness and colour around a method's network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from lftool.engine import colour
from lftool.engine.images import reduce_to
from lftool.engine.noise import prepare, unclip
from lftool.engine.survey import Survey
from lftool.engine.window import Window
from lftool.errors import LFToolError
from lftool.method import Method, Network, Tile

NOISE_REACH = 4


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
        """`stage` is reduced to `scale` if it enlarges further. `cleaner` denoises what an enlarger leaves noisy."""
        self.stage, self.scale, self.cleaner = stage, scale, cleaner
        noise, low, span = survey.noise, survey.low, survey.span
        self.brightness = ((noise.brightness[:, channels] - low) / span).astype(np.float32)
        self.sigma = (noise.sigma[window.index[..., 0], window.index[..., 1]][..., channels] / span).astype(np.float32)
        self.typical = (noise.typical[channels] / span).astype(np.float32)
        self.limits = survey.limits and ((survey.limits[0] - low) / span, (survey.limits[1] - low) / span)
        self.gain = None if (window.gain == 1).all() else window.gain.astype(np.float32)
        self.floor = (survey.geometry.floor - low) / span
        u, v = np.argwhere(window.wanted)[0].tolist()
        self.view = (u, v) if one_view else None

        stages, count = [stage, cleaner] if cleaner else [stage], len(self.typical)
        by_luma = count == 3 and stage.method.colour == "luma"
        reaches = [each.reach(float(self.typical.max())) for each in stages]
        self.margin = max(sum(reaches), colour.CHROMA_REACH * by_luma, 3 * (scale != stage.scale))
        self.margin = max(self.margin, NOISE_REACH * bool(self.typical.any()))
        self.block = int(np.lcm.reduce([each.method.block for each in stages]))
        self.passes = 3 if count == 3 and stage.method.colour == "each" else 1

    def bytes_per_pixel(self, dtype: torch.dtype) -> float:
        """The peak for each input pixel of each view: the network's own, and the copies of the tile around it."""
        method, count = self.stage.method, len(self.typical)
        network = method.bytes_per_pixel * (0.6 if method.bfloat16 and dtype == torch.bfloat16 else 1)
        return network + 4 * count * (8 + 3 * self.stage.scale**2)

    def __call__(self, pixels: Tensor, pulse: Callable[[float], None]) -> Tensor:
        """The restored tile, or just the one view that is wanted as a 1x1 grid."""
        size = pixels.shape[2] * self.scale, pixels.shape[3] * self.scale
        tile = Tile(pixels, torch.from_numpy(self.typical).to(pixels.device), self.view, pulse)
        if self.stage.method.noise == "map" and self.typical.any():
            pixels, sigma = prepare(pixels, self.brightness, self.sigma, self.limits)
            tile = replace(tile, pixels=pixels, sigma=sigma[(None,) * (5 - sigma.ndim)])
        clean = None
        if self.cleaner:
            clean = self.evenly(self.cleaner, replace(tile, view=None, pulse=tile.part(0, 0.2)))
            tile = replace(tile, pulse=tile.part(0.2, 1))
        result = self.evenly(self.stage, tile, clean)
        return result if result.shape[2:4] == size else reduce_to(result, size)

    def evenly(self, stage: Stage, tile: Tile, clean: Tensor | None = None) -> Tensor:
        """Run `stage` on views of equal brightness, and give each result its view's own brightness back."""
        chosen = tuple(slice(i, i + 1) for i in tile.view or ())
        if self.gain is not None:
            gain = torch.from_numpy(self.gain).to(tile.pixels.device)[..., None, None, None]
            sigma = tile.sigma / gain if stage.method.noise == "map" else tile.sigma
            tile = replace(tile, pixels=(tile.pixels - self.floor).div_(gain).add_(self.floor), sigma=sigma)
            clean = None if clean is None else (clean - self.floor).div_(gain).add_(self.floor)
        result = stage.in_colour(tile, clean)
        if result.shape[:2] != (1, 1):
            result = result[chosen]
        if self.gain is not None:
            result = (result - self.floor).mul_(gain[chosen]).add_(self.floor)
        if self.limits and stage.method.task == "denoise":
            result = unclip(result, self.brightness, self.sigma[chosen], self.limits)
        return result
