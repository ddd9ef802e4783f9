"""Loading a method's network, once for each way of running it."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from lftool.errors import LFToolError
from lftool.method import Method, Network, Setup, resolved


def get_network(
    method: Method,
    scale: int,
    device: torch.device,
    dtype: torch.dtype,
    weights: Path | None,
    options: Mapping[str, Any],
) -> Network:
    files = [] if weights is None else sorted(weights.iterdir()) if weights.is_dir() else [weights]
    versions = tuple((path.resolve(), path.stat().st_mtime_ns) for path in files)
    dtype = dtype if method.bfloat16 else torch.float32
    return loaded(method, scale, device, dtype, weights, versions, tuple(options.items()))


@lru_cache(maxsize=8)
def loaded(
    method: Method,
    scale: int,
    device: torch.device,
    dtype: torch.dtype,
    weights: Path | None,
    versions: tuple,
    options: tuple[tuple[str, Any], ...],
) -> Network:
    """`versions` only keeps weights that have changed on disk from being taken for those in the cache."""
    try:
        return resolved(method.load)(Setup(scale, device, dtype, weights, dict(options)))
    except ImportError as error:
        raise LFToolError(f"the method {method.name} cannot be loaded: {error}") from error
