"""resLF on a whole grid: each view by the network for its place."""

from collections import defaultdict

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


def network_for(view: tuple[int, ...], grid: tuple[int, ...]) -> str:
    to_top, to_side = (min(i, n - 1 - i) for i, n in zip(view, grid, strict=True))
    radius = min(to_top, to_side, 4)
    return str(2 * radius + 1) if radius else "3" + "h" * (to_side == 0) + "v" * (to_top == 0)


def stacks_of(padded: Tensor, views: Tensor, length: int) -> Tensor:
    """(B, 4, length, H, W) for (B, 2) `views` of a grid that has one ring of zeros around it."""
    d = torch.arange(length, device=views.device) - length // 2
    u, v = (views + 1).T[..., None, None]
    return padded[u + torch.stack([0 * d, d, d, d]), v + torch.stack([d, 0 * d, d, -d])]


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
        # A view outside the grid is zero, which is darker than studio black.
        padded = F.pad(STUDIO_BLACK + STUDIO_SPAN * tile.pixels[..., 0], (0, 0, 0, 0, 1, 1, 1, 1))
        result, done = padded.new_empty(len(wanted), size[0] * setup.scale, size[1] * setup.scale), 0
        for name, numbers in batches.items():
            stacks = stacks_of(padded, torch.tensor([wanted[n] for n in numbers]).to(setup.device), STACK_LENGTH[name])
            pulse = tile.part(done / len(wanted), (done := done + len(numbers)) / len(wanted))
            result[torch.tensor(numbers).to(setup.device)] = nets[name](name, stacks, pulse)
        return result.sub_(STUDIO_BLACK).div_(STUDIO_SPAN).unflatten(0, (1, 1) if tile.view else grid)[..., None]

    return run
