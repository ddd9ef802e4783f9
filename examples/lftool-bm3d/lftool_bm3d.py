"""BM3D (Dabov et al. 2007) on each view, as a method for lftool."""

from collections.abc import Callable

from lftool import Method, Option, Setup, Tile, hookimpl
from lftool.method import Network

LEAST = 16
"""BM3D needs room for several of its blocks, so smaller views are padded to this."""


def load(setup: Setup) -> Network:
    # Imported here, so that listing the methods stays quick.
    import bm3d
    import numpy as np
    import torch

    def denoise(tile: Tile) -> torch.Tensor:
        views, sigma = tile.pixels.cpu().numpy(), tile.sigma.cpu().numpy()
        if not sigma.any():
            return tile.pixels
        rows, columns, height, width, _ = views.shape
        padding = (0, max(LEAST - height, 0)), (0, max(LEAST - width, 0)), (0, 0)
        result = np.empty_like(views)
        for done, view in enumerate(np.ndindex(rows, columns)):
            tile.pulse(done / (rows * columns))
            # Blocks are matched in the first channel, which for opponent colours is the brightness.
            clean = bm3d.bm3d(np.pad(views[view], padding, "symmetric"), sigma, setup.options["profile"])
            result[view] = np.atleast_3d(clean)[:height, :width]
        return torch.from_numpy(result).to(setup.device)

    return denoise


@hookimpl
def register_methods(register: Callable[[Method], None]) -> None:
    register(
        Method(
            name="bm3d",
            task="denoise",
            summary="BM3D on each view by itself",
            load=load,
            uses_views=False,
            colour="opponent",
            noise="level",
            reach=48,
            bytes_per_pixel=1024,
            options=(Option("profile", "np", "The bm3d package's profile of settings.", ("np", "high")),),
        )
    )
