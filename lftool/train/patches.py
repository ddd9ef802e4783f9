"""Cutting patches out of scenes, and turning them in ways that keep their parallax consistent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lftool.train.learner import Grid
from lftool.train.scenes import Scene

WIDEST_SHIFT = 12


@dataclass(frozen=True)
class Draw:
    """The chance of one batch. It depends on nothing but its key, which is why a run can be resumed exactly."""

    random: np.random.Generator
    generator: torch.Generator
    device: torch.device

    @classmethod
    def of(cls, key: Sequence[int], device: torch.device) -> "Draw":
        random = np.random.default_rng(key)
        return cls(random, torch.Generator(device).manual_seed(int(random.integers(2**63))), device)

    def chance(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return torch.randn(tuple(shape), generator=self.generator, device=self.device)

    def tensor(self, values: object) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.device, non_blocking=True)


def fits(scene: Scene, grid: Grid) -> bool:
    return grid[0] <= scene.grid[0] and grid[1] <= scene.grid[1]


def pick(scenes: Sequence[Scene], draw: Draw) -> Scene:
    """A large scene has more to teach than a small one, though not in proportion."""
    odds = np.sqrt([scene.size[0] * scene.size[1] for scene in scenes])
    return scenes[draw.random.choice(len(scenes), p=odds / odds.sum())]


def refocusing(shear: float, draw: Draw) -> int:
    """A disparity to add, in whole pixels a view: mostly small, now and then wide."""
    if draw.chance(0.16 * shear):
        return int(draw.random.integers(-WIDEST_SHIFT, WIDEST_SHIFT + 1))
    return round(draw.random.uniform(-1.8, 1.8)) * draw.chance(1.4 * shear)


def cut(scene: Scene, grid: Grid, side: int, shear: float, draw: Draw) -> list[Tensor]:
    """(U, V, side, side, C) of the first layer, refocused about the median depth, and the same part of the others."""
    skip = 2 if draw.chance(0.3 * shear) and fits(scene, (2 * grid[0] - 1, 2 * grid[1] - 1)) else 1
    widest = min((length - side) // max(views - 1, 1) for length, views in zip(scene.size, grid, strict=True))
    shift = int(np.clip(round(skip * scene.disparity) + refocusing(shear, draw), -widest, widest))
    lines = []
    for views, present, span in zip(grid, scene.grid, (scene.rows, range(scene.size[1])), strict=True):
        first, room = draw.random.integers(present - skip * (views - 1)), len(span) - side - abs(shift) * (views - 1)
        corner = span.start + np.clip(draw.random.integers(-side // 4, room + side // 4), 0, room)  # Borders often.
        lines.append([(first + skip * n, corner + shift * n - min(shift, 0) * (views - 1)) for n in range(views)])
    patches = []
    for layer in scene.layers:
        pixels, zoom = layer.mapped(), layer.shape[2] // scene.layers[0].shape[2]
        patch = np.empty((*grid, side * zoom, side * zoom, layer.shape[4]), pixels.dtype)
        for i, j in np.ndindex(grid):
            (u, y), (v, x) = lines[0][i], lines[1][j]
            patch[i, j] = pixels[u, v, y * zoom : (y + side) * zoom, x * zoom : (x + side) * zoom]
        patches.append(torch.from_numpy(patch).to(draw.device, non_blocking=True).float())
    return patches


def cut_and_turn(scene: Scene, grid: Grid, side: int, shear: float, draw: Draw) -> Tensor:
    """A patch of the first layer. Views are mirrored with their pixels, or along both axes, which negates disparity."""
    transposed = fits(scene, grid[::-1]) and (draw.chance(0.5) or not fits(scene, grid))
    patch = cut(scene, grid[::-1] if transposed else grid, side, shear, draw)[0]
    down, across, backwards = (draw.chance(0.5) for _ in range(3))
    patch = patch.flip([axis for axis, flip in enumerate((down ^ backwards, across ^ backwards, down, across)) if flip])
    return patch.permute(1, 0, 3, 2, 4) if transposed else patch


def recoloured(rgb: Tensor, channels: int, draw: Draw) -> Tensor:
    """(..., 3) now and then with red and blue exchanged, or for one channel a random mix that is luma on average."""
    if rgb.shape[-1] == 1:
        return rgb
    if channels == 3:
        return rgb.flip(-1) if draw.chance(0.2) else rgb
    mix = (draw.random.random(3) + 0.05) * (1, 2, 1)
    return (rgb @ draw.tensor(mix / mix.sum()))[..., None]
