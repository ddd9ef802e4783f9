"""How resLF starts, its loss and the paper's recipe."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn

from lftool.colour import STUDIO_BLACK, STUDIO_SPAN
from lftool.train.learner import Batch, Learner, Lesson, Recipe
from lftool_plugins.reslf.apply import in_ring, network_for, stacks_of
from lftool_plugins.reslf.network import STACK_LENGTH, Conv, ResLF

GRIDS = {(3, 3): 4, (5, 5): 1, (7, 7): 1, (9, 9): 1}
"""A 3x3 grid trains four of the seven networks, and each larger one the network of its centre."""
FAST = Recipe(patch=32, batch=8, grids=GRIDS, adam_rate=4e-4, muon_rate=2e-3, gpu_batch=56, shear=0.3)
# The paper divides the rate by ten every 100 epochs, and does not say how many it ran.
PAPER = Recipe(35, 64, GRIDS, 1e-3, None, schedule=lambda share: 0.1 ** int(3 * share), shear=0, rendered=0)


def learner(lesson: Lesson) -> Learner:
    net = ResLF(lesson.scale)
    with torch.no_grad():
        (start_as_xavier if lesson.paper else start_as_upsampler)(net)

    def loss(batch: Batch, random: np.random.Generator) -> Tensor:
        """The mean absolute error of one view of each patch."""
        places = widest_networks(batch.pixels.shape[1:3])
        stacks, targets = defaultdict(list), defaultdict(list)
        for padded, target in zip(in_ring(batch.pixels[..., 0]), batch.target[..., 0], strict=True):
            name = list(places)[random.integers(len(places))]
            view = places[name][random.integers(len(places[name]))]
            stacks[name].append(stacks_of(padded, [view], name, lesson.options["stacks"]))
            targets[name].append(STUDIO_BLACK + STUDIO_SPAN * target[view])
        errors = [
            net(name, torch.cat(stacks[name]), lambda share: None) - torch.stack(targets[name]) for name in stacks
        ]
        return torch.cat(errors).abs().mean()

    hidden = [name for name, _ in net.named_parameters() if name.startswith(("branch", "merge")) and "weight" in name]
    return Learner(net, [(loss, 1)], PAPER if lesson.paper else FAST, hidden, place=net.place)


def widest_networks(grid: tuple[int, ...]) -> dict[str, list[tuple[int, ...]]]:
    """The networks with the longest stacks that `grid` uses, and the views that each makes."""
    places = defaultdict(list)
    for view in np.ndindex(*grid):
        places[network_for(view, grid)].append(view)
    longest = max(STACK_LENGTH[name] for name in places)
    return {name: views for name, views in places.items() if STACK_LENGTH[name] == longest}


def start_as_xavier(net: ResLF) -> None:
    for layer in net.modules():
        if isinstance(layer, Conv):
            nn.init.xavier_uniform_(layer.weight)
            layer.get_parameter("bias").zero_()


def start_as_upsampler(net: ResLF) -> None:
    """The untrained network repeats the pixels of the target view, so that it has only the detail to learn."""
    for layer, rows in [(net.centre, 1), *((layer, 4) for layer in net.upsample), (net.out, 1)]:
        weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
        weight[:rows], bias[:rows] = 0, 0
        weight[:rows, 0, 1, 1] = 1
    net.merge[-1].get_parameter("weight").mul_(0.1)
    for stem in net.stems.values():
        weight = stem.get_parameter("weight")
        weight.sub_(weight.mean((1, 2, 3), keepdim=True))
