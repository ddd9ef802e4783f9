"""The tuned convolution that the built-in networks are made of."""

import platform
from collections.abc import Sequence
from math import prod

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
LARGE = 8 << 20
"""From about this many bytes, the page faults of a new tensor cost more than clearing an old one."""


def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    padding: tuple[int, ...],
    relu: bool = False,
    onto: Tensor | None = None,
) -> Tensor:
    """`onto` plus the 2-D or 3-D convolution of `x`, then ReLU if asked. Keep `x` and `onto` channels-last.

    Use the value returned: `onto` may be overwritten to make it. Where oneDNN is at hand all of this is one pass with
    no allocation, which avoids the page faults of a large new tensor and torch's slow path for a batch of one.
    """
    if not is_fused(x):
        y = (F.conv2d if x.ndim == 4 else F.conv3d)(x, weight, bias, padding=padding)
        y = y if onto is None else y.add_(onto)
        return y.relu_() if relu else y
    ones = [1] * len(padding)
    if onto is None:
        sides = (n + 2 * pad - taps + 1 for n, pad, taps in zip(x.shape[2:], padding, weight.shape[2:], strict=True))
        if prod(shape := (len(x), *sides, len(weight))) * x.itemsize >= LARGE:
            onto = fresh(x, shape).zero_().movedim(-1, 1)
    convolution = x, weight, bias, list(padding), ones, ones, 1
    if onto is None:
        return torch.ops.mkldnn._convolution_pointwise(*convolution, "relu" if relu else "none", [], "")
    return torch.ops.mkldnn._convolution_pointwise_.binary(
        onto, *convolution, "add", None, "relu" if relu else None, [], None
    )


def blank(used: Tensor | None) -> Tensor | None:
    """A tensor that is no longer needed, made ready to take a convolution's result as `onto`, where that is faster."""
    return used.zero_() if used is not None and used.nbytes >= LARGE and is_fused(used) else None


def fresh(like: Tensor, shape: Sequence[int], dtype: torch.dtype | None = None) -> Tensor:
    """As `like.new_empty`. Unlike torch, NumPy asks for huge pages, which fault 512 times less."""
    dtype = dtype or like.dtype
    if (size := prod(shape) * dtype.itemsize) < LARGE or like.device.type != "cpu":
        return like.new_empty(shape, dtype=dtype)
    raw = torch.from_numpy(np.empty(size + 64, np.uint8))
    start = -raw.data_ptr() % 64  # Aligned to cache lines.
    return raw[start : start + size].view(dtype).view(shape)


def is_fused(x: Tensor) -> bool:
    if not ONEDNN or x.device.type != "cpu" or torch.is_grad_enabled():
        return False
    return x.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
