"""Registering a method or a format enrols it here."""

import numpy as np
import pytest
import torch
from support import restore

import lftool
from lftool import Method, registry
from lftool.testing import checks

NAMES = [each.name for each in registry.methods() + registry.formats() if each.name != "gif"]


@pytest.mark.parametrize("check", checks(*NAMES), ids=str)
def test_conformance(check):
    check()


@pytest.mark.parametrize("method", [m for m in registry.methods() if m.min_grid != (1, 1)], ids=lambda m: m.name)
def test_too_small_a_grid_is_refused_with_the_way_out(method):
    with pytest.raises(lftool.LFToolError, match="1x6; --method planes"):
        restore(method, np.zeros((1, 6, 7, 2, 3), np.uint8))


def doing(network):
    return Method("faulty", "denoise", "", lambda setup: network)


@pytest.mark.parametrize(
    ("method", "check"),
    [
        (doing(lambda tile: tile.pixels), "improves_on_doing_nothing"),
        (doing(lambda tile: tile.pixels * 0.9), "takes_any_grid_size_and_dtype"),
        (doing(lambda tile: tile.pixels * 0.9), "keeps_channels_apart"),
        (doing(lambda tile: tile.pixels.roll(1, 3)), "tiles_leave_no_seam"),
        (doing(lambda tile: tile.pixels[:1, :1] if tile.view else tile.pixels), "one_view_is_that_of_the_whole"),
        (doing(lambda tile: tile.pixels + 0 * torch.rand(1)), "leaves_its_input_and_the_random_state"),
        (doing(lambda tile: tile.pixels * torch.ones(1)), "stays_on_its_device"),
    ],
)
def test_each_check_finds_its_fault(add_method, method, check):
    add_method(method)
    (chosen,) = (each for each in checks("faulty") if str(each).endswith(check))
    with pytest.raises(AssertionError):
        chosen()


def test_a_misspelt_name_is_not_taken_for_a_pass():
    with pytest.raises(lftool.UsageError, match="plains"):
        checks("plains")
