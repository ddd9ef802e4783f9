"""What every registered method must do. Registering a method enrols it here."""

import numpy as np
import pytest
import torch
from support import degrade, psnr, restore, scene
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import lftool
from lftool import registry
from lftool.engine import run as engine
from lftool.engine.job import Job
from lftool.engine.options import RunOptions
from lftool.engine.runner import Runner

pytestmark = pytest.mark.parametrize("method", registry.methods(), ids=lambda method: f"{method.task}-{method.name}")


def spoiled(method, clean):
    return degrade(clean, scale=2) if method.task == "sr" else degrade(clean, sigma=20)


@pytest.mark.parametrize("channels", [3, 1])
def test_improves_on_doing_nothing(method, channels):
    clean = scene(disparity=(-0.2, 0.3))[..., :channels]
    given = spoiled(method, clean)
    nothing = given.repeat(2, 2).repeat(2, 3) if method.task == "sr" else given
    assert psnr(restore(method, given), clean) > psnr(nothing, clean) + 1


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 1, 1, 1), "uint8"),
        ((1, 6, 7, 2, 3), "uint16"),
        ((2, 2, 1, 9, 3), "float32"),
        ((6, 5, 5, 3, 2), "float64"),
        ((5, 10, 4, 7, 3), "uint8"),
        ((17, 17, 3, 4, 1), "float16"),
    ],
)
def test_any_grid_size_and_dtype(method, shape, dtype):
    white = 1 if "float" in dtype else np.iinfo(dtype).max
    given = np.full(shape, 0.6 * white).astype(dtype)
    if shape[0] < method.min_grid[0] or shape[1] < method.min_grid[1]:
        with pytest.raises(lftool.LFToolError, match=f"{shape[0]}x{shape[1]}; --method planes"):
            restore(method, given)
        return
    result, scale = restore(method, given, sigma=5), 2 if method.task == "sr" else 1
    assert (result.shape, result.dtype) == ((*shape[:2], shape[2] * scale, shape[3] * scale, *shape[4:]), given.dtype)
    np.testing.assert_allclose(result, given.flat[0], rtol=0.04)


def test_tiles_match_the_whole_with_no_seam(method, monkeypatch):
    given = spoiled(method, scene(size=(32, 250), disparity=(-0.6, 0.7)))
    given = given if method.name.startswith("planes") else given[..., 0]
    whole = restore(method, given, precision="float32")
    tiles, run_tile = [], Runner.run_tile
    monkeypatch.setattr(Runner, "most_pixels", lambda self, part: 0.8 * given.shape[2] * given.shape[3])
    monkeypatch.setattr(Runner, "run_tile", lambda *args: (tiles.append(args[1]), run_tile(*args)))
    tiled = restore(method, given, precision="float32")
    assert tiles.count(tiles[0]) > 1
    worst_column = np.square(tiled - whole).swapaxes(0, 3).reshape(whole.shape[3], -1).mean(1).max()
    assert worst_column < 10 ** (-60 / 10)


def test_only_view_is_that_view_of_the_whole(method):
    given = spoiled(method, scene((5, 6), (20, 24)))
    whole = restore(method, given, precision="float32")
    for name, (u, v) in {"centre": (2, 2), "0,4": (0, 4)}.items():
        one = restore(method, given, precision="float32", only_view=name)
        np.testing.assert_allclose(one, whole[u : u + 1, v : v + 1], atol=1e-4)


def test_separate_channels_do_not_leak_and_alpha_is_carried(method):
    bright = spoiled(method, scene(size=(24, 24)))[..., 0]
    alpha = np.broadcast_to(np.arange(bright.shape[3]) > 5, bright.shape)
    pixels = np.stack([bright, 0 * bright + 0.5, bright[::-1, ::-1], alpha], -1)
    result = np.asarray(restore(method, lftool.LightField.of(pixels, colour="separate", extra="alpha")))
    flat = result[..., 1]
    assert abs(np.corrcoef(flat.ravel() + 1e-9 * np.arange(flat.size), result[..., 0].ravel())[0, 1]) < 0.2
    assert abs(flat - 0.5).mean() < 0.005
    assert (result[..., :5, 3] == 0).all() and (result[..., -5:, 3] == 1).all() and result[..., 3].max() == 1


class NoStrayTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        devices = {x.device.type for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.ndim}
        assert len(devices) <= 1, f"{function} mixes devices"
        reads = function is torch.ops.aten._local_scalar_dense.default
        copies = function is torch.ops.aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        if (reads or copies) and args[0].is_meta and args[0].numel() <= 3:  # A method may ask for σ as numbers.
            return 0.06 if reads else torch.full(args[0].shape, 0.06)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("channels", [3, 1])
def test_a_tile_stays_on_its_device(method, channels):
    vignette = np.linspace(0.6, 1, 5, dtype=np.float32)[:, None, None, None, None]
    noisy = degrade(scene(size=(32, 32), disparity=(0, 6)) * vignette, sigma=15, noise="poisson").clip(0, 1)
    field = lftool.LightField.of(noisy[..., :channels])
    running = RunOptions(precision="bfloat16", ensemble=not method.weights)
    job = Job(method.task, 3 if method.task == "sr" else 1, "auto", method.name, running=running)
    part = engine.Run(job, field, job.survey(field), torch.device("meta")).parts(job.steps[0], 1)[-1]
    tile = torch.empty(*part.canvas.window.wanted.shape, 32, 32, channels, device="meta")
    with torch.no_grad(), NoStrayTensors():
        result = part.function(tile, lambda share: None)
        opacity = part.function.opacity(tile, 0.5)
    assert (result.device.type, result.dtype, result.shape[2]) == ("meta", torch.float32, 32 * job.scale)
    assert opacity.shape[:4] == result.shape[:4]
