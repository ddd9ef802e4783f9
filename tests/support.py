"""What many tests share."""

from functools import cache
from pathlib import Path

import numpy as np

import lftool
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene

__all__ = ["EXAMPLE", "ROOT", "degrade", "each_view_alone", "psnr", "restore", "scene"]

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/lftool-example"


@cache
def scene(grid=(5, 5), size=(48, 48), seed=1, disparity=(-0.8, 1.1), layers=3):
    """A clean RGB field as a read-only float32 array."""
    pixels = np.asarray(render_scene(grid, size, seed, disparity, layers))
    pixels.flags.writeable = False
    return pixels


def restore(method, pixels, sigma=20, **options):
    """Run a method of either task: x2, or denoising."""
    if method.task == "sr":
        return lftool.sr(pixels, 2, method=method.name, sigma=0, **options)
    return lftool.denoise(pixels, sigma, method=method.name, **options)


def each_view_alone(function, pixels):
    return np.array([[function(view[None, None])[0, 0] for view in row] for row in pixels])
