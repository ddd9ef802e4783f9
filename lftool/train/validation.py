"""Scoring weights on fixed patches, loaded from a file in the way that users will load them."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from lftool.method import Setup, Tile, resolved
from lftool.train.learner import root_mean_square
from lftool.train.patches import Draw
from lftool.train.sources import Source


class Validation:
    def __init__(self, source: Source, patches: int, device: torch.device, dtype: torch.dtype, folder: Path) -> None:
        self.plan, self.device = source.plan, device
        self.setup = Setup(self.plan.scale, device, dtype, folder / "candidate.safetensors", self.plan.options)
        # The key does not hold the run's seed, so that the scores of runs on the same data compare.
        self.batches = [source.batch(Draw.of([1, number], device), most=1) for number in range(patches)]

    def psnr(self, weights: Mapping[str, Tensor]) -> float:
        """In dB, of the patches' mean error; minus infinity if the weights give NaN."""
        save_file(dict(weights), str(self.setup.weights))
        network, errors = resolved(self.plan.method.load)(self.setup), []
        with torch.inference_mode():
            for batch in self.batches:
                sigma = batch.sigma[0]
                if self.plan.method.noise != "map":
                    sigma = sigma.square().mean((0, 1, 2, 3)).sqrt()
                errors.append(root_mean_square(network(Tile(batch.pixels[0], sigma))[None] - batch.target))
        error = float(torch.stack(errors).mean())
        return -20 * math.log10(error) if math.isfinite(error) else -math.inf
