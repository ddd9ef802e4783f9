"""What resLF and APA do beyond the contract of all methods."""

from collections import Counter

import numpy as np
import pytest
import torch
from lftool_plugins.apa.apply import windows
from lftool_plugins.reslf.apply import network_for
from lftool_plugins.reslf.network import STACK_LENGTH, ResLF
from support import degrade, psnr, save_as_authors, scene

import lftool
from lftool.colour import LUMA


@pytest.mark.parametrize(
    ("side", "counts"), [(5, (0, 0, 1, 8, 6, 6, 4)), (7, (0, 1, 8, 16, 10, 10, 4)), (9, (1, 8, 16, 24, 14, 14, 4))]
)
def test_reslf_chooses_networks_as_the_paper_does(side, counts):
    used = Counter(network_for(view, (side, side)) for view in np.ndindex(side, side))
    assert tuple(used[name] for name in ("9", "7", "5", "3", "3h", "3v", "3hv")) == counts
    assert network_for((2, 0), (side, side)) == "3h"


def test_reslf_runs_one_batch_a_network_and_only_the_view_asked_for():
    small, batches = degrade(scene(size=(32, 32)), scale=2), []

    def note(module, inputs):
        if isinstance(module, ResLF):
            batches.append(next(len(x) for x in inputs if torch.is_tensor(x)))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        lftool.sr(small, 2, method="reslf")
        assert sorted(batches) == [1, 4, 6, 6, 8]
        batches.clear()
        lftool.sr(small, 2, method="reslf", only_view="centre")
        assert batches == [1]


@pytest.mark.parametrize("scale", [2, 4])
def test_a_folder_of_the_authors_files_loads(tmp_path, scale):
    save_as_authors(tmp_path, scale, set(STACK_LENGTH) - {"7", "9"})
    small = scene(size=(12, 12))
    np.testing.assert_allclose(
        lftool.sr(small, scale, method="reslf", weights=tmp_path), lftool.sr(small, scale, method="reslf"), atol=1e-6
    )
    with pytest.raises(lftool.LFToolError, match=f"{scale}_7_bicubic.pkl, {scale}_9_bicubic.pkl"):
        lftool.sr(scene((9, 9), (8, 8)), scale, method="reslf", weights=tmp_path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_cannot_run_code(tmp_path):
    torch.save(Trap(tmp_path / "sprung"), tmp_path / "2_3hv_bicubic.pkl")
    with pytest.raises(lftool.LFToolError, match="more than weights"):
        lftool.sr(scene((2, 2), (8, 8)), 2, method="reslf", weights=tmp_path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("side", [5, 8])
def test_apa_windows_hold_each_view_once(side):
    for views in range(side, 30):
        found = list(windows(views, side))
        assert [view for _, own in found for view in own] == list(range(views))
        assert all(0 <= start <= own[0] and own[-1] < start + side <= views for start, own in found)


@pytest.mark.parametrize(("grid", "sigma"), [((5, 5), 10), ((6, 7), 4), ((9, 8), 33)])
def test_apa_beats_the_mean_view_on_any_grid_and_level(grid, sigma):
    clean = scene(grid, (40, 40), disparity=(-0.4, 0.5)) @ LUMA
    noisy = degrade(clean, sigma=sigma)
    apa, syn, mean = (psnr(lftool.denoise(noisy, sigma, method=m), clean) for m in ("apa", "apa-syn", "average"))
    assert min(apa, syn) > mean + 2
