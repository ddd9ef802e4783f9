"""What a method supplies in order to be trained: its network, its loss and the settings that suit them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Grid = tuple[int, int]


@dataclass(frozen=True)
class Lesson:
    """What a method's `train` is given."""

    scale: int
    grid: Grid
    """The largest grid that every scene has."""
    sigma: float | None
    """The typical noise, in the units of a batch; None if it covers a wide range."""
    options: Mapping[str, Any]
    paper: bool
    """Whether the recipe of the method's paper is wanted."""


@dataclass(frozen=True)
class Batch:
    """Float32 patches in the colours that the method asks for, from about 0 to about 1."""

    pixels: Tensor
    """(B, U, V, H, W, C)"""
    sigma: Tensor
    """The noise's standard deviation. It has six axes and broadcasts to `pixels`."""
    target: Tensor
    """(B, U, V, H * scale, W * scale, C)"""


Loss = Callable[[Batch, np.random.Generator], Tensor]
"""Any random choice is made with the generator, so that a run can be repeated."""


def warm_then_fall(share: float) -> float:
    return min(0.05 + share / 0.04, 1, (1 - share) / 0.8)


@dataclass(frozen=True)
class Recipe:
    patch: int
    """The side of a patch, in input pixels."""
    batch: int
    """Patches a step on a CPU."""
    grids: Mapping[Grid, float]
    """The grids to train on, and how often each."""
    adam_rate: float = 1e-3
    muon_rate: float | None = 5e-3
    """With None, Adam at its usual settings trains every weight, on gradients that are not normalised."""
    schedule: Callable[[float], float] = warm_then_fall
    """The factor on the rates, from the share of a phase that is done."""
    gpu_batch: int | None = None
    batch_views: int | None = None
    """If given, `batch` is for grids of this many views, and other grids get as many views a step."""
    shear: float = 0.5
    """From 0 to 0.7: how freely patches are refocused and their baseline widened."""
    rendered: float = 0.6
    """The share of patches that are rendered."""
    colour: bool = False
    """Whether batches may have three opponent colours. Otherwise they have one channel."""


@dataclass(frozen=True)
class Learner:
    """What a method's `train` returns."""

    network: nn.Module
    """Newly initialised, in float32 on the CPU. Its parameters become the checkpoint that the method's `load` reads."""
    phases: Sequence[tuple[Loss, float]]
    """The losses to minimise one after another, each with its share of the budget."""
    recipe: Recipe
    hidden: Collection[str] = ()
    """The parameters for Muon: matrices, kernels (out, ., ., .) or stacks of kernels."""
    place: Callable[[torch.device, torch.dtype], object] | None = None
    """Moves the network to a device and precision, where `network.to` is not enough."""
    inherit: Callable[[dict[str, Tensor]], dict[str, Tensor]] = lambda tensors: tensors
    """Gives the tensors of the checkpoint that training starts from the names that they have in `network`."""
    min_grid: Grid | None = None
    """The smallest grid that the trained network takes, if that is not the method's `min_grid`."""


def root_mean_square(error: Tensor) -> Tensor:
    """Taken for each patch and then averaged, so that easy patches count nearly as much as they do in PSNR."""
    return (error.square().flatten(1).mean(1) + 1e-7).sqrt().mean()
