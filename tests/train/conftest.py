import numpy as np
import pytest
import torch
from torch import nn

from lftool import Method, registry
from lftool.checkpoint import fill, read_tensors
from lftool.engine.images import enlarge, per_view
from lftool.render import render_scene
from lftool.train.learner import Learner, Recipe, root_mean_square


def restored(net, views, scale):
    views = enlarge(views, scale)
    return views + per_view(views, net)


def load(setup):
    with torch.device("meta"):
        net = nn.Conv2d(1, 1, 5, padding=2, padding_mode="replicate", bias=False)
    fill(net, read_tensors(setup.weights), setup.weights)
    return lambda tile: restored(net, tile.pixels, setup.scale)


def learner(lesson):
    net = nn.Conv2d(1, 1, 5, padding=2, padding_mode="replicate", bias=False)
    nn.init.normal_(net.weight, std=1e-4)

    def loss(batch, random):
        return root_mean_square(restored(net, batch.pixels.flatten(0, 1), lesson.scale) - batch.target.flatten(0, 1))

    return Learner(net, [(loss, 1)], Recipe(patch=12, batch=1, grids={(3, 3): 1}, adam_rate=0.01, rendered=0))


@pytest.fixture
def tiny(monkeypatch):
    """A plugin's method of one convolution, so that the loop can be tested in moments."""
    for task, scale in ("sr", 2), ("denoise", 1):
        method = Method("tiny", task, "", load, (scale,), reach=4, train=learner, weights={scale: None})
        monkeypatch.setitem(registry.installed().methods, (task, "tiny"), method)
    return {"method": "tiny", "start": "scratch", "device": "cpu"}


@pytest.fixture(scope="session")
def scene():
    return np.asarray(render_scene((5, 5), (64, 48), seed=3))
