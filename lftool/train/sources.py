"""Where batches come from: clean scenes degraded here, real pairs, or clean scenes with a camera's own noise."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import torch
from torch import Tensor

from lftool.quality.reduction import reduce
from lftool.train.learner import Batch, Grid, Recipe
from lftool.train.noise import add_noise
from lftool.train.options import MIXED
from lftool.train.patches import Draw, cut, cut_and_turn, fits, pick, recoloured
from lftool.train.plan import Plan
from lftool.train.rendered import render_patch
from lftool.train.scenes import Scene, as_seen
from lftool.train.textures import Textures

Example = tuple[Tensor, Tensor, Tensor]
"""Degraded pixels, their σ and the target: RGB or one channel."""

COLOUR_SHARE, MOST_PATCHES = 0.55, 32


@dataclass
class Source(ABC):
    plan: Plan
    recipe: Recipe
    scenes: Sequence[Scene]

    @property
    def zoom(self) -> int:
        """How many pixels of a scene's first layer make one input pixel."""
        return 1

    @abstractmethod
    def example(self, scene: Scene | None, grid: Grid, side: int, channels: int, draw: Draw) -> Example: ...

    @property
    def beyond(self) -> float:
        """How often a grid that no scene has is rendered, as opposed to cut down to theirs."""
        return 0

    def grids(self) -> dict[Grid, float]:
        odds: dict[Grid, float] = defaultdict(float)
        for grid, often in self.recipe.grids.items():
            cuts = [(min(grid[0], scene.grid[0]), min(grid[1], scene.grid[1])) for scene in self.scenes]
            odds[grid] += often * self.beyond
            odds[max(cuts, key=prod, default=grid)] += often * (1 - self.beyond)
        return odds

    def batch(self, draw: Draw, most: int | None = None) -> Batch:
        recipe, grids = self.recipe, self.grids()
        odds = np.array(list(grids.values()))
        grid = list(grids)[draw.random.choice(len(odds), p=odds / odds.sum())]
        count = recipe.batch
        if recipe.batch_views:
            count = max(1, min(round(count * recipe.batch_views / (grid[0] * grid[1])), max(count, MOST_PATCHES)))
        able = [scene for scene in self.scenes if fits(scene, grid)]
        channels = 3 if recipe.colour and (not able or pick(able, draw).channels == 3) and self.in_colour(draw) else 1
        able = [scene for scene in able if scene.channels >= channels]
        scenes = [pick(able, draw) if able else None for _ in range(min(count, most or count))]
        side = min([recipe.patch, *(min(scene.size) // self.zoom for scene in scenes if scene)])
        side -= side % self.plan.method.block
        examples = []
        for scene in scenes:
            pixels, sigma, target = self.example(scene, grid, side, channels, draw)
            pixels, seen_sigma = as_seen(pixels, sigma, channels)
            examples.append((pixels, seen_sigma.expand_as(pixels), as_seen(target, sigma, channels)[0]))
        return Batch(*(torch.stack(parts) for parts in zip(*examples, strict=True)))

    def in_colour(self, draw: Draw) -> bool:
        return draw.chance(COLOUR_SHARE)


@dataclass
class Paired(Source):
    """Nothing is mirrored or transposed, since a real camera's blur and noise need not be symmetric."""

    def example(self, scene: Scene | None, grid: Grid, side: int, channels: int, draw: Draw) -> Example:
        assert scene
        pixels, sigma, target = cut(scene, grid, side, self.recipe.shear / 2 * (self.plan.scale > 1), draw)
        return pixels, sigma, target


@dataclass
class Simulated(Source):
    textures: Textures
    sigma: float | None
    """The noise to add to rendered scenes."""

    @property
    def zoom(self) -> int:
        return self.plan.scale

    @property
    def beyond(self) -> float:
        return self.recipe.rendered / 2

    def example(self, scene: Scene | None, grid: Grid, side: int, channels: int, draw: Draw) -> Example:
        plan = self.plan
        if draw.chance(self.recipe.rendered):
            scene = None
        clean = clean_patch(scene, grid, side * plan.scale, channels, self.recipe.shear, self.textures, draw)
        if not plan.paper and draw.chance(0.35):
            clean = clean.clamp(min=0) ** draw.random.uniform(0.65, 1.25)
        reduction = draw.random.choice(["bicubic", "box"]) if plan.reduction == MIXED else plan.reduction
        small = reduce(clean, plan.scale, reduction) if plan.scale > 1 else clean
        noisy, sigma, mean = add_noise(small, plan.noise, scene.sigma if scene else self.sigma, plan.scale > 1, draw)
        return noisy, sigma, clean if plan.scale > 1 else mean


def clean_patch(
    scene: Scene | None, grid: Grid, side: int, channels: int, shear: float, textures: Textures, draw: Draw
) -> Tensor:
    """From `scene`, or with none rendered."""
    if scene is None:
        return render_patch(grid, side, channels, shear, textures, draw).contiguous()
    return recoloured(cut_and_turn(scene, grid, side, shear, draw), channels, draw).contiguous()
