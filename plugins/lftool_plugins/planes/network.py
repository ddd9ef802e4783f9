"""The `planes` networks.

Features are contiguous (B, V, U, H, W, C). In that order the image plane and both epipolar planes are each one
channels-last convolution on a view of the tensor, with no copy, and with rows short enough to stay in cache.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lftool import Setup
from lftool.checkpoint import fill, read_tensors
from lftool.engine.images import box_mean, enlarge, per_view
from lftool.engine.layers import blank, conv, fresh
from lftool.method import Network

CYCLE = (("hw", "vw"), ("hw", "uh"), ("vw", "uh"), ("uh", "vw"))
WIDTH, BLOCKS = 64, 16


def plane_conv(x: Tensor, weight: Tensor, plane: str, relu: bool = False, onto: Tensor | None = None) -> Tensor:
    """Convolve over one plane with a zero-padded 3x3 kernel stored as (out, 3, 3, in)."""
    b, v, u, h, w, _ = x.shape
    depth = {"vw": 1, "uh": 2}.get(plane)
    if depth and x.shape[depth] == 2 and weight.requires_grad:
        # At a depth of two, oneDNN's bfloat16 gradient of a 3-D kernel reads memory that it has not set.
        y = plane_conv(F.pad(x, (0,) * (11 - 2 * depth) + (1,)), weight, plane).narrow(depth, 0, 2).contiguous()
        y = y if onto is None else y + onto
        return y.relu() if relu else y
    shape, kernel, padding = {
        "vw": ((b, v, u * h, w), weight[:, :, None], (1, 0, 1)),
        "uh": ((b * v, u, h, w), weight[:, :, :, None], (1, 1, 0)),
        "hw": ((b * v * u, h, w), weight, (1, 1)),
    }[plane]
    onto = None if onto is None else onto.view(*shape, -1).movedim(-1, 1)
    y = conv(x.view(*shape, -1).movedim(-1, 1), kernel.movedim(-1, 1), padding=padding, relu=relu, onto=onto)
    return y.movedim(1, -1).contiguous().view(b, v, u, h, w, -1)


class PlaneNet(nn.Module):
    """Residual blocks of two plane convolutions. There is no bias anywhere, so f(a x) = a f(x)."""

    def __init__(self, scale: int) -> None:
        """An enlarger, or with a `scale` of 1 the denoiser."""
        super().__init__()
        self.scale = scale
        inputs, outputs = (2, scale**2) if scale > 1 else (15, 12)
        self.stem = nn.Parameter(torch.empty(WIDTH, 3, 3, inputs))
        self.body = nn.Parameter(torch.empty(2 * BLOCKS, WIDTH, 3, 3, WIDTH))
        self.head = nn.Parameter(torch.empty(outputs, 3, 3, WIDTH))

    def forward(self, x: Tensor, pulse: Callable[[float], None]) -> Tensor:
        """The channels of `x` are filled up with zeros to a multiple of 8, as matrix units want them."""
        spare_in, spare_out = -self.stem.shape[-1] % 8, -len(self.head) % 8
        x, hidden = plane_conv(x, F.pad(self.stem, (0, spare_in)), "hw"), None
        body = self.body.unbind()
        for block in range(BLOCKS):
            pulse(block / BLOCKS)
            first, second = CYCLE[block % len(CYCLE)]
            hidden = plane_conv(x, body[2 * block], first, relu=True, onto=blank(hidden))
            x = plane_conv(hidden, body[2 * block + 1], second, onto=x)
        del hidden
        return plane_conv(x, F.pad(self.head, (0, 0, 0, 0, 0, 0, 0, spare_out)), "hw")[..., : len(self.head)]


def enlarged(net: PlaneNet, luma: Tensor, sigma: Tensor, pulse: Callable[[float], None]) -> Tensor:
    """The network sees (B, U, V, H, W, 1) luma less its local mean, and σ, and gives what to add to bicubic."""
    b, u, v, h, w, _ = luma.shape
    features = fresh(luma, (b, v, u, h, w, 8), net.stem.dtype).zero_()
    features.transpose(1, 2)[..., :1], features.transpose(1, 2)[..., 1:2] = luma - local_mean(luma), sigma
    smooth = enlarge(luma.flatten(0, 1), net.scale).unflatten(0, luma.shape[:2])
    return add_blocks(smooth, net(features, pulse), net.scale)


def denoised(net: PlaneNet, noisy: Tensor, sigma: Tensor, pulse: Callable[[float], None]) -> Tensor:
    """The network sees 2x2 blocks of (B, U, V, H, W, C) opponent colours, and a σ for each. Grey is (grey, 0, 0)."""
    b, u, v, h, w, c = noisy.shape
    mean = local_mean(noisy.mean((1, 2), keepdim=True))[:, 0]
    features = fresh(noisy, (b, v, u, h // 2, w // 2, 16), net.stem.dtype).zero_()
    for row in range(u):
        blocks(features[..., :12], 2)[:, row, ..., :c] = (noisy[:, row] - mean).view(b, v, h // 2, 2, w // 2, 2, c)
    features[..., 12 : 12 + c] = sigma.expand_as(noisy)[..., ::2, ::2, :].transpose(1, 2)
    return add_blocks(noisy, net(features, pulse), 2)


def load(setup: Setup) -> Network:
    with torch.device("meta"):
        net = PlaneNet(setup.scale)
    fill(net, read_tensors(setup.weights), setup.weights)
    net.to(setup.device, setup.dtype)
    return lambda tile: restored(net, tile.pixels[None], tile.sigma, tile.pulse)[0]


def restored(net: PlaneNet, pixels: Tensor, sigma: Tensor, pulse: Callable[[float], None]) -> Tensor:
    return (enlarged if net.scale > 1 else denoised)(net, pixels, sigma, pulse)


def local_mean(fields: Tensor) -> Tensor:
    return per_view(fields.flatten(0, 1), lambda images: box_mean(images, 2)).unflatten(0, fields.shape[:2])


def blocks(features: Tensor, side: int) -> Tensor:
    """(B, V, U, H, W, side * side * C) seen as (B, U, V, H, side, W, side, C)."""
    return features.unflatten(-1, (side, side, -1)).permute(0, 2, 1, 3, 5, 4, 6, 7)


def add_blocks(views: Tensor, features: Tensor, side: int) -> Tensor:
    """The sum, in float32, of (B, U, V, H, W, C) views and the network's output for each block of their pixels."""
    detail = blocks(features, side)[..., : views.shape[-1]]
    return fresh(views, views.shape).view(detail.shape).copy_(detail).view(views.shape).add_(views)
