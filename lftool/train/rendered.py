"""Patches of layered scenes, each rendered anew on the training device."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lftool.train.learner import Grid
from lftool.train.patches import Draw, recoloured, refocusing
from lftool.train.textures import Textures

MARGIN = 48
"""How much larger than the patch a layer is. Beyond that it is mirrored."""


def render_patch(grid: Grid, side: int, channels: int, shear: float, textures: Textures, draw: Draw) -> Tensor:
    """(U, V, side, side, C): two to five textured, curved layers that hide each other, or beads that glow on black."""
    random = draw.random
    du, dv = (draw.tensor(np.arange(views) - (views - 1) / 2) for views in grid)
    du, dv = du.view(-1, 1, 1, 1), dv.view(1, -1, 1, 1)
    y = draw.tensor(np.arange(side) - (side - 1) / 2)[:, None]
    reach = math.exp(random.uniform(math.log(0.3), math.log(5))) * random.choice((-1, 1))
    softness, focus = random.uniform(1, 1.7) if draw.chance(0.25) else 1, refocusing(shear, draw)
    glowing, scene = draw.chance(0.04), None
    for depth in np.sort(random.uniform(-1, 1, random.integers(2, 6))):
        picture = beads(side + MARGIN, draw) if glowing else textures.piece(side + MARGIN, draw)
        canvas = recoloured(picture, channels, draw).expand(-1, -1, channels).movedim(-1, 0)
        if scene is not None and not glowing:
            canvas = torch.cat([canvas, mask(canvas.shape[1:], draw)[None]])
        tilt = (random.normal(0, 0.4) * y + random.normal(0, 0.4) * y.T) / 192
        disparity = focus + reach * (depth + tilt + random.uniform(0, 0.1) * hills((side, side), 24, 64, draw))
        layer = seen(canvas, y + du * disparity, y.T + dv * disparity, random.uniform(0.85, 1.05) / softness, draw)
        colour, alpha = layer[:channels], layer[channels:].clamp(0, 1)
        if draw.chance(0.3):  # Shading that changes with the view.
            colour = colour * (1 + 0.01 * sum(d * hills((side, side), 20, 30, draw) for d in (du, dv)))
        if draw.chance(0.08):  # A reflection, or a pane of glass.
            alpha = alpha * random.uniform(0.15, 0.6)
        scene = colour if scene is None else scene + colour if glowing else torch.lerp(scene, colour, alpha)
    assert scene is not None
    if draw.chance(0.3):  # Vignetting.
        scene = scene * (1 - random.uniform(0, 0.5) * ((du**2 + dv**2) / 32).clamp(max=1) ** 2)
    return scene.clamp(0, 1).movedim(0, -1)


def seen(canvas: Tensor, y: Tensor, x: Tensor, step: float, draw: Draw) -> Tensor:
    """(C, U, V, H, W): a (C, ., .) canvas, turned by some angle, at places that count pixels from its middle."""
    angle = draw.random.choice([0, draw.random.normal(0, 0.1), draw.random.uniform(0, 2 * math.pi)])
    cos, sin = 2 * step * math.cos(angle), 2 * step * math.sin(angle)
    height, width = canvas.shape[1:]
    y, x = y + draw.random.random(), x + draw.random.random()
    places = torch.stack([cos / width * x - sin / width * y, sin / height * x + cos / height * y], -1)
    # One item of the batch for each view, since a CPU's threads share out only that axis.
    canvases = canvas.contiguous().expand(places.shape[:2].numel(), -1, -1, -1)
    layer = F.grid_sample(canvases, places.flatten(0, 1), "bicubic", "reflection", False)
    return layer.unflatten(0, places.shape[:2]).movedim(2, 0)


def hills(size: tuple[int, ...], finest: float, coarsest: float, draw: Draw) -> Tensor:
    """Smooth noise whose features are some number of pixels between `finest` and `coarsest` across."""
    cell = draw.random.uniform(finest, coarsest)
    coarse = draw.normal((1, 1, *(int(length / cell) + 2 for length in size)))
    return F.interpolate(coarse, size, mode="bicubic")[0, 0]


def mask(size: tuple[int, ...], draw: Draw) -> Tensor:
    """Blobs, thin strands, a convex polygon or a lattice, with edges about a pixel wide."""
    random, kind = draw.random, draw.random.random()
    y, x = (torch.arange(length, device=draw.device) - length / 2 for length in size)

    def ramp() -> Tensor:
        angle = random.uniform(0, 2 * math.pi)
        return math.cos(angle) * y[:, None] + math.sin(angle) * x

    if kind < 0.5:
        height = hills(size, 36, 107, draw) + random.uniform(0, 0.25) * hills(size, 7, 27, draw)
        height = height - random.uniform(0.2, 0.9) if kind < 0.38 else random.uniform(0.03, 0.15) - height.abs()
    elif kind < 0.92:
        height = torch.stack([random.uniform(-0.1, 0.4) * len(y) - ramp() for _ in range(random.integers(2, 6))]).amin(
            0
        )
    else:
        height = torch.sin(ramp() * random.uniform(0.09, 0.44)) - random.uniform(0.5, 0.95)
    slope = torch.hypot(*torch.gradient(F.pad(height[None], (1, 1, 1, 1), "replicate")[0]))[1:-1, 1:-1] + 1e-6
    return (height / slope / random.uniform(1, 2) + 0.5).clamp(0, 1)


def beads(side: int, draw: Draw) -> Tensor:
    """(side, side, 1): sparse bright spots on black, as under a fluorescence microscope."""
    count = draw.random.integers(4, side // 2)
    centres, widths = draw.random.uniform(0, side, (2, count, 1)), draw.random.uniform(0.7, 3, (count, 1))
    down, across = draw.tensor(np.exp(-0.5 * np.minimum(((np.arange(side) - centres) / widths) ** 2, 60)))
    return ((down * draw.tensor(draw.random.uniform(0.1, 0.9, (count, 1)))).T @ across)[..., None]
