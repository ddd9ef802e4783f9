"""What many tests share."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

import lftool
from lftool import registry
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene

__all__ = ["EXAMPLE", "ROOT", "degrade", "each_view_alone", "psnr", "restore", "save_as_authors", "scene"]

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


def save_as_authors(folder, scale, names, reduction="bicubic"):
    ours = load_file(registry.get_method("sr", "reslf").weights[scale])
    for name in names:
        layers = {"head.0": f"stems.{name}", "central_head.0": "centre", "body.4": "merge.4", "tail.1": "out"}
        layers |= {f"tail.0.{2 * i}": f"upsample.{i}" for i in range(scale // 2)}
        for theirs, part in (("midbody", "branch"), ("body", "merge")):
            layers |= {f"{theirs}.{i}.body.{j}": f"{part}.{i}.{j}" for i in range(4) for j in (0, 2)}
        state = {f"{a}.{kind}": ours[f"{b}.{kind}"].float() for a, b in layers.items() for kind in ("weight", "bias")}
        torch.save(state, folder / f"{scale}_{name}_{reduction}.pkl", _use_new_zipfile_serialization=False)
