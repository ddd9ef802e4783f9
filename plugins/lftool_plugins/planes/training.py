"""How the `planes` networks start, and their loss."""

import numpy as np
from torch import Tensor, nn

from lftool import UsageError
from lftool.train.learner import Batch, Learner, Lesson, Recipe, root_mean_square
from lftool_plugins.planes.network import PlaneNet, restored

GRIDS = {(5, 5): 10, (3, 3): 1.5, (7, 7): 2, (9, 9): 3, (8, 8): 1, (2, 4): 0.4, (1, 7): 0.3, (7, 1): 0.3, (1, 1): 0.3}
"""One set of weights serves every grid."""


def learner(lesson: Lesson) -> Learner:
    if lesson.paper:
        raise UsageError("planes has no paper; --preset paper is for reslf and apa")
    net = PlaneNet(lesson.scale)
    nn.init.normal_(net.stem, std=net.stem[0].numel() ** -0.5)
    nn.init.normal_(net.body, std=(net.body[0, 0].numel() / 2) ** -0.5)
    net.body.detach()[1::2] *= 0.1
    nn.init.zeros_(net.head)

    def loss(batch: Batch, random: np.random.Generator) -> Tensor:
        return root_mean_square(restored(net, batch.pixels, batch.sigma, lambda share: None) - batch.target)

    denoiser = lesson.scale == 1
    recipe = Recipe(patch=32 if denoiser else 16, batch=4, grids=GRIDS, gpu_batch=28, batch_views=25, colour=denoiser)
    return Learner(net, [(loss, 1)], recipe, hidden=["body"])
