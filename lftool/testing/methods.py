"""What every method must do."""

from collections.abc import Callable
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.testing import assert_, assert_allclose, assert_array_equal, assert_equal
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lftool import api
from lftool.engine.job import Job, chains
from lftool.engine.options import RunOptions
from lftool.engine.restorer import Restorer
from lftool.engine.run import Run
from lftool.engine.runner import Runner
from lftool.lightfield import LightField, default_white
from lftool.method import Method
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene

SHAPES = {
    (1, 1, 1, 1): "uint8",
    (1, 6, 7, 2, 3): "uint16",
    (2, 2, 1, 9, 3): "float32",
    (6, 5, 5, 3, 2): "float64",
    (5, 10, 4, 7, 3): "uint8",
    (17, 17, 3, 4, 1): "float16",
}


@cache
def scene(grid: tuple[int, int], size: tuple[int, int], disparity: tuple[float, float]) -> np.ndarray:
    return np.asarray(render_scene(grid, size, 1, disparity, 3))


def clean_for(method: Method, size: tuple[int, int], disparity: tuple[float, float] = (-0.6, 0.7)) -> np.ndarray:
    return scene((max(5, method.min_grid[0]), max(5, method.min_grid[1])), size, disparity)


def scale_of(method: Method) -> int:
    return min(chains(method))


def spoiled(method: Method, clean: np.ndarray) -> np.ndarray:
    return degrade(clean, scale_of(method), 20 if method.task == "denoise" else 0)


def restore(method: Method, given: Any, sigma: float = 20, **options: Any) -> Any:
    if method.task == "sr":
        return api.sr(given, scale_of(method), method=method.name, sigma=0, **options)
    return api.denoise(given, sigma, method=method.name, **options)


def improves_on_doing_nothing(method: Method) -> None:
    for channels in 3, 1:
        clean = clean_for(method, (48, 48), (-0.2, 0.3))[..., :channels]
        given = spoiled(method, clean)
        nothing = given.repeat(scale_of(method), 2).repeat(scale_of(method), 3)
        gain = psnr(restore(method, given), clean) - psnr(nothing, clean)
        assert_(gain > 1, f"it gains only {gain:.2f} dB on {channels} channels")


def takes_any_grid_size_and_dtype(method: Method) -> None:
    scale = scale_of(method)
    for (rows, columns, height, width, *channels), dtype in SHAPES.items():
        grid = max(rows, method.min_grid[0]), max(columns, method.min_grid[1])
        given = np.full((*grid, height, width, *channels), 0.6 * default_white(np.dtype(dtype))).astype(dtype)
        result = restore(method, given, sigma=5)
        assert_equal((result.shape, result.dtype.name), ((*grid, height * scale, width * scale, *channels), dtype))
        assert_allclose(result, given.flat[0], rtol=0.04, err_msg=f"a flat field of {given.shape} changed its level")


def tiles_leave_no_seam(method: Method) -> None:
    given = spoiled(method, clean_for(method, (32, 250)))
    given = given if method.colour != "each" and method.noise == "map" else given[..., 0]
    whole = restore(method, given, precision="float32")
    with (
        patch.object(Runner, "most_pixels", return_value=0.8 * given.shape[2] * given.shape[3]),
        patch.object(Runner, "run_tile", autospec=True, side_effect=Runner.run_tile) as run_tile,
    ):
        tiled = restore(method, given, precision="float32")
    parts = [call.args[1] for call in run_tile.call_args_list]
    assert_(parts.count(parts[0]) > 1, "the field was not tiled")
    worst = np.square(tiled - whole).swapaxes(0, 3).reshape(whole.shape[3], -1).mean(1).max()
    assert_(worst < 1e-6, "a column of the tiled result is under 60 dB from the whole one; raise the method's reach")


def one_view_is_that_of_the_whole(method: Method) -> None:
    given = spoiled(method, scene((max(5, method.min_grid[0]), max(6, method.min_grid[1])), (20, 24), (-0.8, 1.1)))
    whole = restore(method, given, precision="float32")
    for u, v in (2, 2), (0, 4):
        one = restore(method, given, precision="float32", only_view=(u, v))
        assert_allclose(one, whole[u : u + 1, v : v + 1], atol=1e-4)


def keeps_channels_apart(method: Method) -> None:
    bright = spoiled(method, clean_for(method, (24, 24)))[..., 0]
    alpha = np.broadcast_to(np.arange(bright.shape[3]) >= bright.shape[3] // 2, bright.shape)
    pixels = np.stack([bright, 0 * bright + 0.5, bright[::-1, ::-1], alpha], -1)
    result = np.asarray(restore(method, LightField.of(pixels, colour="separate", extra="alpha")))
    flat = result[..., 1]
    leak = np.corrcoef(flat.ravel() + 1e-9 * np.arange(flat.size), result[..., 0].ravel())[0, 1]
    assert_(abs(leak) < 0.2 and abs(flat - 0.5).mean() < 0.005, "a flat channel did not stay flat")
    assert_((result[..., :5, 3] == 0).all() and (result[..., -5:, 3] == 1).all(), "alpha was changed")


def leaves_its_input_and_the_random_state(method: Method) -> None:
    given, state = spoiled(method, clean_for(method, (24, 24))), torch.get_rng_state()
    kept = given.copy()
    assert_array_equal(restore(method, given), restore(method, given), "two runs differ")
    assert_array_equal(given, kept, "the input was changed")
    assert_(torch.equal(state, torch.get_rng_state()), "it drew from torch's global generator")


class NoStrayTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        devices = {x.device.type for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.ndim}
        assert_(len(devices) <= 1, f"{function} mixes devices")
        reads = function is torch.ops.aten._local_scalar_dense.default
        copies = function is torch.ops.aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        if (reads or copies) and args[0].is_meta and args[0].numel() <= 3:  # A method may ask for σ as numbers.
            return 0.06 if reads else torch.full(args[0].shape, 0.06)
        return function(*args, **kwargs or {})


def stays_on_its_device(method: Method) -> None:
    """torch's `meta` device stands in for a GPU. The field takes the engine's longest way."""
    clean = clean_for(method, (32, 32), (0, 6))
    vignette = np.linspace(0.6, 1, len(clean), dtype=np.float32)[:, None, None, None, None]
    noisy = degrade(clean * vignette, sigma=15, noise="poisson").clip(0, 1)
    running = RunOptions(precision="bfloat16", ensemble=not method.weights)
    job = Job(method.task, 3 if 3 in chains(method) else scale_of(method), "auto", method.name, running=running)
    for channels in 3, 1:
        field = LightField.of(noisy[..., :channels])
        part = Run(job, field, job.survey(field), torch.device("meta")).parts(job.steps[0], 1)[-1]
        tile = torch.empty(*part.canvas.window.wanted.shape, 32, 32, channels, device="meta")
        assert isinstance(part.function, Restorer)
        with torch.no_grad(), NoStrayTensors():
            result, opacity = part.function(tile, lambda share: None), part.function.opacity(tile, 0.5)
        assert_equal((result.device.type, result.dtype, result.shape[:4]), ("meta", torch.float32, opacity.shape[:4]))


CHECKS: tuple[Callable[[Method], None], ...] = (
    improves_on_doing_nothing,
    takes_any_grid_size_and_dtype,
    tiles_leave_no_seam,
    one_view_is_that_of_the_whole,
    keeps_channels_apart,
    leaves_its_input_and_the_random_state,
    stays_on_its_device,
)
