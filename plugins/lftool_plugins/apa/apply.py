"""APA on any grid, noise level and number of channels, from networks that know one of each."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import ceil, log

import numpy as np
import torch
from torch import Tensor, nn

from lftool import Setup, Tile
from lftool.checkpoint import fill, read_tensors
from lftool.method import Network
from lftool_plugins.apa.network import APA

SIDES, LEVELS = (5, 8), (10, 20, 50)
FAINTEST = 0.25 / 255
"""Less noise than this is left alone: the picture would be scaled far beyond any that the networks have seen."""


def windows(views: int, side: int) -> Iterator[tuple[int, list[int]]]:
    """Along one axis: where each window starts, and the views that are nearer to its centre than to another's."""
    starts = np.linspace(0, views - side, ceil((views - side) / (side - 2)) + 1).round().astype(int)
    nearest = abs(np.arange(views)[:, None] - starts - (side - 1) / 2).argmin(1)
    for number, start in enumerate(starts):
        yield int(start), np.flatnonzero(nearest == number).tolist()


def denoise(nets: nn.ModuleDict, both_stages: bool, tile: Tile) -> Tensor:
    rows, columns, _, _, channels = tile.pixels.shape
    side = max(side for side in SIDES if side <= min(rows, columns))
    result, done = tile.pixels.clone(), 0
    for channel, sigma in enumerate(tile.sigma.tolist()):
        if sigma < FAINTEST:
            continue
        level = min(LEVELS, key=lambda level: abs(log(level / 255 / sigma)))
        net, gain = nets[f"{side}x{side}_{level}"], level / 255 / sigma
        assert isinstance(net, APA)
        for (top, us), (left, vs) in product(windows(rows, side), windows(columns, side)):
            views = [view for view in product(us, vs) if tile.view in (None, view)]
            if not views:
                continue
            noisy = tile.pixels[top : top + side, left : left + side, ..., channel] * gain
            mean, parallax = net.synthesise(noisy)
            for u, v in views:
                tile.pulse((done := done + 1) / (rows * columns * channels))
                at = u - top, v - left
                clean = net.compensate(mean, parallax[at], noisy[at]) if both_stages else mean + parallax[at]
                result[u, v, ..., channel] = clean / gain
    return result


def load(setup: Setup, both_stages: bool = True) -> Network:
    with torch.device("meta"):
        nets = nn.ModuleDict({f"{side}x{side}_{level}": APA(side, level) for side, level in product(SIDES, LEVELS)})
    fill(nets, read_tensors(setup.weights), setup.weights)
    nets.to(setup.device, setup.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return partial(denoise, nets, both_stages)


def load_synthesis(setup: Setup) -> Network:
    return load(setup, both_stages=False)
