"""APA on any grid, noise level and number of channels, from networks that know one of each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from math import ceil, log, prod

import numpy as np
import torch
from torch import Tensor, nn

from lftool import LFToolError, Setup, Tile
from lftool.checkpoint import fill, read_tensors
from lftool.method import Network
from lftool_plugins.apa.network import APA

FAINTEST = 0.25 / 255
"""Less noise than this is left alone: the picture would be scaled far beyond any that the networks have seen."""


def windows(views: int, side: int) -> Iterator[tuple[int, list[int]]]:
    """Along one axis: where each window starts, and the views that are nearer to its centre than to another's."""
    starts = np.linspace(0, views - side, ceil((views - side) / max(side - 2, 1)) + 1).round().astype(int)
    nearest = abs(np.arange(views)[:, None] - starts - (side - 1) / 2).argmin(1)
    for number, start in enumerate(starts):
        yield int(start), np.flatnonzero(nearest == number).tolist()


def pairs_in(names: Iterable[str]) -> list[APA]:
    """An empty pair of networks for each that the tensors of these `names` belong to."""
    found = {
        match.groups() for name in names if (match := re.match(r"([1-9]\d{0,2})x([1-9]\d{0,2})_([1-9]\d{0,3})\.", name))
    }
    with torch.device("meta"):
        return [APA((int(rows), int(columns)), int(level)) for rows, columns, level in sorted(found)]


def best_suited(pairs: Sequence[APA], grid: Sequence[int], sigma: float) -> APA | None:
    """Of those with the largest grid that fits in `grid`, the pair whose level is nearest."""
    able = [pair for pair in pairs if pair.grid[0] <= grid[0] and pair.grid[1] <= grid[1]]
    return min(able, key=lambda pair: (-prod(pair.grid), abs(log(pair.level / 255 / sigma))), default=None)


def denoise(pairs: Sequence[APA], both_stages: bool, tile: Tile) -> Tensor:
    rows, columns, _, _, channels = tile.pixels.shape
    result, done = tile.pixels.clone(), 0
    for channel, sigma in enumerate(tile.sigma.tolist()):
        if sigma < FAINTEST:
            continue
        if not (net := best_suited(pairs, (rows, columns), sigma)):
            raise LFToolError(
                f"these apa weights are for larger grids than {rows}x{columns}; lftool train makes others"
            )
        gain, (down, across) = net.level / 255 / sigma, net.grid
        for (top, us), (left, vs) in product(windows(rows, down), windows(columns, across)):
            views = [view for view in product(us, vs) if tile.view in (None, view)]
            if not views:
                continue
            noisy = tile.pixels[None, top : top + down, left : left + across, ..., channel] * gain
            mean, parallax = net.synthesise(noisy)
            for u, v in views:
                tile.pulse((done := done + 1) / (rows * columns * channels))
                at = slice(None), u - top, v - left
                clean = net.compensate(mean, parallax[at], noisy[at]) if both_stages else mean + parallax[at]
                result[u, v, ..., channel] = clean[0] / gain
    return result


def load(setup: Setup, both_stages: bool = True) -> Network:
    tensors = read_tensors(setup.weights)
    pairs = pairs_in(tensors)
    nets = nn.ModuleDict({pair.name: pair for pair in pairs})
    fill(nets, tensors, setup.weights)
    nets.to(setup.device, setup.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return partial(denoise, pairs, both_stages)


def load_synthesis(setup: Setup) -> Network:
    return load(setup, both_stages=False)
