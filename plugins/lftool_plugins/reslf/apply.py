"""resLF on a whole grid: each view by the network for its place."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lftool import LFToolError, Setup, Tile
from lftool.checkpoint import fill, read_tensors
from lftool.colour import STUDIO_BLACK, STUDIO_SPAN
from lftool.method import Network
from lftool_plugins.reslf.authors import file_name, load_authors
from lftool_plugins.reslf.network import STACK_LENGTH, ResLF

STAR = ((0, 1), (1, 0), (1, 1), (1, -1))
DIRECTIONS = {"star": STAR, "cross": STAR[:2] * 2, "horizontal": STAR[:1] * 4, "vertical": STAR[1:2] * 4}
"""The step from view to view in each of the four stacks. All but the star are the paper's ablations."""


def network_for(view: tuple[int, ...], grid: tuple[int, ...]) -> str:
    to_top, to_side = (min(i, n - 1 - i) for i, n in zip(view, grid, strict=True))
    radius = min(to_top, to_side, 4)
    return str(2 * radius + 1) if radius else "3" + "h" * (to_side == 0) + "v" * (to_top == 0)


def in_ring(luma: Tensor) -> Tensor:
    """(..., U, V, H, W) in studio range, inside one ring of views that are zero, which is darker than studio black."""
    return F.pad(STUDIO_BLACK + STUDIO_SPAN * luma, (0, 0, 0, 0, 1, 1, 1, 1))


def stacks_of(padded: Tensor, views: Sequence[tuple[int, ...]], name: str, directions: str) -> Tensor:
    """(B, 4, n, H, W), which the network `name` takes for B `views` of a grid from `in_ring`."""
    d = np.arange(STACK_LENGTH[name]) - STACK_LENGTH[name] // 2
    places = 1 + np.array(views)[:, None, None] + np.array(DIRECTIONS[directions])[:, None] * d[:, None]
    return padded[torch.from_numpy(places).to(padded.device).unbind(-1)]


def load(setup: Setup) -> Network:
    if setup.weights is not None and setup.weights.is_dir():
        nets = load_authors(setup.weights, setup.scale, setup.options["reduction"])
    else:
        with torch.device("meta"):
            shared = ResLF(setup.scale)
        fill(shared, read_tensors(setup.weights), setup.weights)
        nets = dict.fromkeys(STACK_LENGTH, shared)
    nets = {name: net.place(setup.device, setup.dtype) for name, net in nets.items()}

    def run(tile: Tile) -> Tensor:
        grid, size = tile.pixels.shape[:2], tile.pixels.shape[2:4]
        wanted = [tile.view] if tile.view else list(np.ndindex(*grid))
        batches = defaultdict(list)
        for number, view in enumerate(wanted):
            batches[network_for(view, grid)].append(number)
        if missing := sorted(batches.keys() - nets.keys()):
            names = ", ".join(file_name(name, setup.scale, setup.options["reduction"]) for name in missing)
            raise LFToolError(f"{setup.weights} lacks networks that a {grid[0]}x{grid[1]} grid needs: {names}")
        padded = in_ring(tile.pixels[..., 0])
        result, done = padded.new_empty(len(wanted), size[0] * setup.scale, size[1] * setup.scale), 0
        for name, numbers in batches.items():
            stacks = stacks_of(padded, [wanted[n] for n in numbers], name, setup.options["stacks"])
            pulse = tile.part(done / len(wanted), (done := done + len(numbers)) / len(wanted))
            result[torch.tensor(numbers).to(setup.device)] = nets[name](name, stacks, pulse)
        return result.sub_(STUDIO_BLACK).div_(STUDIO_SPAN).unflatten(0, (1, 1) if tile.view else grid)[..., None]

    return run
