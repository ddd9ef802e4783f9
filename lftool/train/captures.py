"""Learning a camera's noise from noisy captures alone: it is lifted off them and laid on clean scenes.

What the default denoiser removes, when told to be thorough, is the noise and a little detail. The detail is mostly
the same in all views and the noise mostly is not, so the mean over the views is taken out of what was removed, and
noise from elsewhere is put in its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import torch
import torch.nn.functional as F
from torch import Tensor

from lftool import registry
from lftool.colour import OPPONENT
from lftool.engine.colour import mixed
from lftool.engine.device import pick_device, pick_dtype
from lftool.engine.networks import get_network
from lftool.engine.restorer import Stage
from lftool.errors import LFToolError
from lftool.lightfield import LightField
from lftool.method import Tile
from lftool.quality.reduction import reduce
from lftool.train.learner import Grid
from lftool.train.options import Effort
from lftool.train.patches import Draw, cut, fits, pick
from lftool.train.scenes import SMALLEST, Scene, Views, check_size
from lftool.train.sources import Example, Source, clean_patch
from lftool.train.store import Store, Stored
from lftool.train.textures import Textures

TILE_PIXELS = 25 * 160**2
"""Over all the views of one tile of noise."""
FEWEST_VIEWS, WIDEST_GRID = 4, 9


def noise_scenes(
    name: str, field: LightField, tiles: int, effort: Effort, store: Store
) -> tuple[list[Scene], list[Stored]]:
    """Tiles of a capture's noise with the σ that is measured of it, and small clean pictures of what they show."""
    check_size(field, 4 * SMALLEST)
    method, device = registry.get_method("denoise"), pick_device(effort.device)
    network = get_network(
        method, 1, device, pick_dtype(effort.precision, device), method.weights[1], method.settings({})
    )
    views = Views(field, method, "auto")
    grid = min(views.grid[0], WIDEST_GRID), min(views.grid[1], WIDEST_GRID)
    if prod(grid) < FEWEST_VIEWS:
        raise LFToolError(f"telling noise from the scene takes {FEWEST_VIEWS} lit views, and it has {prod(grid)}")
    side = min(int((TILE_PIXELS / prod(grid)) ** 0.5), *field.size) // 2 * 2
    tiles = max(1, min(tiles // len(field.channel_groups), 2 * prod(field.size) // side**2))
    scenes, pictures = [], []
    for channels in field.channel_groups:
        layers = store.add(views.grid, views.pixels(channels)), store.add(views.grid, views.sigma_maps(channels))
        capture = Scene(name, layers, range(field.size[0]), views.disparity, None)
        for number in range(tiles):
            noisy, sigma = cut(capture, grid, side, 0, Draw.of([3, number], device))
            with torch.no_grad():
                removed = noisy - Stage(method, network, 1).in_colour(Tile(noisy, thorough(noisy, sigma)))
            varying = removed - removed.mean((0, 1))
            noise = varying + common_part(varying)
            layers = store.add(grid, noise.flatten(0, 1).cpu()), store.add(grid, sigma.flatten(0, 1).cpu())
            scenes.append(Scene(name, layers, range(side), 0, float(quiet_level(noise))))
            pictures.append(store.add((), [reduce((noisy - varying)[grid[0] // 2, grid[1] // 2], 2, "box").cpu()]))
    return scenes, pictures


def quiet_level(values: Tensor) -> Tensor:
    """The root mean square of (U, V, H, W, C) in its quieter parts, where little of the scene is mixed in."""
    blocks = F.avg_pool2d(values.square().mean((0, 1, 4))[None], 16, ceil_mode=True)
    return torch.where(blocks > 0, blocks, torch.nan).nanquantile(0.3).nan_to_num().sqrt()


def thorough(noisy: Tensor, sigma: Tensor) -> Tensor:
    """The measured `sigma`, raised as far as twice what the views differ by if that shows noise of an unknown kind."""
    differences = noisy
    for axis in (0, 1):
        if noisy.shape[axis] > 1:
            differences = differences.diff(dim=axis) / 2**0.5
    seen, measured = quiet_level(differences), quiet_level(sigma).clamp(min=1e-9)
    level = torch.maximum(seen, measured) * (1 + 5 * (seen / measured - 1)).clamp(1.1, 2)
    return torch.sqrt(sigma**2 + level**2 - measured**2)


def common_part(varying: Tensor) -> Tensor:
    """(H, W, C) noise to stand for the mean over the views, which is larger where neighbouring views share noise.

    Opposite corners of the grid share none, so their difference shows the whole variance.
    """
    rgb = varying.shape[-1] == 3
    parts = (mixed(varying, OPPONENT) if rgb else varying).split(1, -1)
    common = []
    for part in parts:
        corners = torch.stack([part[0, 0] - part[-1, -1], part[0, -1] - part[-1, 0]])[None] / 2**0.5
        missing = (quiet_level(corners) / quiet_level(part).clamp(min=1e-9)) ** 2 - 1
        donor = part[0, 0].roll((part.shape[2] // 2, part.shape[3] // 2), (0, 1))
        common.append(donor * missing.clamp(1 / (part.shape[:2].numel() - 1), 1).sqrt())
    return mixed(torch.cat(common, -1), OPPONENT.T) if rgb else common[0]


@dataclass
class Transplanted(Source):
    """Its `scenes` are tiles of noise. The patches that get it are rendered, unless there are `clean` scenes."""

    textures: Textures
    clean: Sequence[Scene] = ()

    def in_colour(self, draw: Draw) -> bool:
        return True

    def example(self, scene: Scene | None, grid: Grid, side: int, channels: int, draw: Draw) -> Example:
        assert scene and scene.sigma is not None
        noise, sigma = cut(scene, grid, side, 0, draw)
        # What is measured of an unknown noise varies with the scene, so the network must not lean on it.
        unmeasured = (scene.sigma - quiet_level(sigma)).clamp(min=0)
        sigma = (sigma + draw.random.uniform(-0.3, 1) * unmeasured).clamp(min=0)
        gain = draw.random.uniform(0.75, 1.3)
        able = [
            one for one in self.clean if fits(one, grid) and one.channels >= scene.channels and min(one.size) >= side
        ]
        source = pick(able, draw) if able else None
        clean = clean_patch(source, grid, side, scene.channels, self.recipe.shear, self.textures, draw)
        return clean + gain * noise, gain * sigma, clean
