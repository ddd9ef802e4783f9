"""Camera noise for tensors of the shape (..., U, V, H, W, C), for `degrade` and for training alike."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

READ_SHARE = 0.1
"""The part of Poisson-Gaussian noise's variance that does not depend on the light."""


@dataclass(frozen=True)
class Lenslet:
    """How decoding a lenslet image spreads its sensor's noise. A tensor (B, 1, 1, 1, 1, 1) gives one value a field.

    The defaults give the correlations of decoded Lytro shots: 0.52 with the next view in luma and 0.76 in chroma,
    and 0.36 with the next pixel of the row. With all of them zero the noise is white.
    """

    luma_spread: float | Tensor = 0.65
    """Demosaicing spreads a sensor pixel over the neighbouring views: a Gaussian's width, in views."""
    chroma_spread: float | Tensor = 0.96
    along_row: float | Tensor = 0.194
    """Squaring the hexagonal grid of lenses mixes in this much of each neighbouring pixel."""
    along_column: float | Tensor = 0.0
    hot: float | Tensor = 3e-4
    """The share of sensor pixels that are hot."""


def lenslet_noise(like: Tensor, camera: Lenslet, generator: Generator | None = None) -> Tensor:
    """Noise of variance one, apart from its hot pixels. The first channel is luma and any others are chroma."""
    device = like.device
    noise, tint = torch.randn((2, *like.shape), generator=generator, device=device)
    chance, heat = torch.rand((2, *like.shape[:-1], 1), generator=generator, device=device)
    chroma = torch.arange(like.shape[-1], device=device) > 0
    noise = noise + (chance < camera.hot) * 30 * heat * torch.where(chroma, tint, 1.0)
    spread = (chroma * camera.chroma_spread + ~chroma * camera.luma_spread).clamp(min=0.01)
    spread = spread.reshape(*spread.shape[:-5], -1, 1, 1)
    for axis, product in ((-5, "...cpu,...uvhwc->...pvhwc"), (-4, "...cqv,...uvhwc->...uqhwc")):
        view = torch.arange(like.shape[axis], device=device)
        mixing = F.normalize(torch.exp(-0.5 * ((view[:, None] - view) / spread) ** 2), dim=-1)
        noise = torch.einsum(product, mixing, noise)
    for axis, side in ((-3, camera.along_column), (-2, camera.along_row)):
        if like.shape[axis] > 2:
            noise = (noise + side * (noise.roll(1, axis) + noise.roll(-1, axis))) / (1 + 2 * side**2) ** 0.5
    return noise


def poisson_noise(light: Tensor, sigma: float | Tensor, generator: Generator | None = None) -> Tensor:
    """Shot noise plus Gaussian read noise, whose standard deviation is `sigma` where `light` is one.

    `light` is the signal above black divided by its mean, and `sigma` is in the same units.
    """
    # Past a million photons the distribution no longer changes, and float32 could not count them.
    photons = (light / ((1 - READ_SHARE) * sigma**2 + 1e-30)).clamp(1e-20, 1e6)
    shot = (torch.poisson(photons, generator) - photons) * ((1 - READ_SHARE) * light.clamp(min=0) / photons).sqrt()
    return sigma * (shot + READ_SHARE**0.5 * torch.randn(light.shape, generator=generator, device=light.device))
