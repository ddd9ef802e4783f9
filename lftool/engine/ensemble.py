"""Averaging a network over the eight flips and transpositions that keep parallax consistent."""

from itertools import product

import torch
from torch import Tensor

from lftool.method import Network, Tile


def ensembled(network: Network) -> Network:
    def run(tile: Tile) -> Tensor:
        total = torch.zeros((), device=tile.pixels.device)
        for done, (flips, transposed) in enumerate(product(((), (0, 2), (1, 3), (0, 1, 2, 3)), (False, True))):
            pixels, sigma = (
                transpose(x.flip(flips), transposed) if x.ndim == 5 else x for x in (tile.pixels, tile.sigma)
            )
            result = network(Tile(pixels, sigma, pulse=tile.part(done / 8, (done + 1) / 8)))
            total = total + transpose(result, transposed).flip(flips)
        return total.div_(8)

    return run


def transpose(views: Tensor, wanted: bool) -> Tensor:
    return views.permute(1, 0, 3, 2, 4) if wanted else views
