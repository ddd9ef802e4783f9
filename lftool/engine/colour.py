"""Running a network on RGB in the colour space that its method asks for."""

from dataclasses import replace
from math import gcd

import numpy as np
import torch
from torch import Tensor

from lftool.colour import LUMA, OPPONENT
from lftool.engine.images import box_mean, enlarge
from lftool.engine.layers import fresh
from lftool.method import Network, Tile

# Luma, and red and blue less luma.
SPLIT = np.stack([LUMA, np.eye(3)[0] - LUMA, np.eye(3)[2] - LUMA]).astype(np.float32)
JOIN = np.linalg.inv(SPLIT)
GUIDE_RADIUS = 2
GUIDE_DAMPING = 3e-3
CHROMA_REACH = GUIDE_RADIUS + 3
PIECE = 1 << 18
"""Chroma is enlarged for a few views at a time, of about so many pixels, so that its temporaries stay in cache."""


def mixed(pixels: Tensor, matrix: np.ndarray) -> Tensor:
    """Each row of `matrix` weighs the last axis. Four pixels are taken at once, since a thinner product is slow."""
    group, result = gcd(pixels.shape[:-1].numel(), 4), fresh(pixels, (*pixels.shape[:-1], len(matrix)))
    wide = torch.from_numpy(np.kron(np.eye(group, dtype=matrix.dtype), matrix.T)).to(pixels.device)
    torch.mm(pixels.reshape(-1, len(wide)), wide, out=result.view(-1, wide.shape[1]))
    return result


def mixed_sigma(sigma: Tensor, colours: np.ndarray) -> Tensor:
    """The noise in other `colours` (rows of weights for R, G and B), from that in the opponent colours."""
    return mixed(sigma.square().expand(*sigma.shape[:-1], 3), np.square(colours @ OPPONENT.T)).sqrt_()


def in_opponent_colours(network: Network, tile: Tile) -> Tensor:
    return mixed(network(replace(tile, pixels=mixed(tile.pixels, OPPONENT))), OPPONENT.T)


def channel_by_channel(network: Network, tile: Tile) -> Tensor:
    sigma = mixed_sigma(tile.sigma, np.eye(3, dtype=np.float32))
    tiles = (
        Tile(tile.pixels[..., c, None], sigma[..., c, None], tile.view, tile.part(c / 3, (c + 1) / 3)) for c in range(3)
    )
    return torch.cat([network(one) for one in tiles], -1)


def luma_alone(network: Network, tile: Tile, clean: Tensor | None = None) -> Tensor:
    """Luma by the network, and chroma from the `clean` pixels, or else the tile's, enlarged to match."""
    luma = network(replace(tile, pixels=mixed(tile.pixels, LUMA[None]), sigma=mixed_sigma(tile.sigma, LUMA[None])))
    small = tile.pixels if clean is None else clean
    if tile.view and luma.shape[:2] == (1, 1):
        small = small[tile.view][None, None]
    result = fresh(luma, (*luma.shape[:4], 3))
    join = torch.from_numpy(JOIN.T).to(luma.device)
    views = int(np.clip(PIECE // luma.shape[2:].numel(), 1, luma.shape[1])) if luma.is_cpu else luma.shape[1]
    for some, sharp, out in zip(*(x.flatten(0, 1).split(views) for x in (small, luma[..., 0], result)), strict=True):
        planes = mixed(some, SPLIT).movedim(-1, 1).contiguous()
        chroma = following(planes[:, :1], planes[:, 1:], sharp[:, None])
        torch.matmul(torch.stack([sharp, *chroma.unbind(1)]).flatten(1).T, join, out=out.view(-1, 3))
    return result


def following(luma: Tensor, chroma: Tensor, sharp: Tensor) -> Tensor:
    """(N, 2, H, W) chroma at the size of `sharp`, with as much of its detail as chroma follows at the small size."""
    luma_detail, chroma_detail = (x - box_mean(x, 1) for x in (luma, chroma))
    energy = box_mean(luma_detail.square(), GUIDE_RADIUS)
    slope = box_mean(chroma_detail * luma_detail, GUIDE_RADIUS) / (energy + GUIDE_DAMPING**2)
    parts = torch.cat([chroma - slope * luma, slope], 1)
    rest, slope = enlarge(parts[..., None], sharp.shape[-1] // luma.shape[-1])[..., 0].split(2, 1)
    return rest.addcmul_(slope, sharp)
