"""Devices, memory, progress and cancelling."""

import logging
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import degrade, psnr, restore, scene

import lftool
from lftool import Method, registry
from lftool.engine import device, memory, networks
from lftool.engine import run as engine


def method_of(network, **declared):
    return Method("trial", "denoise", "", lambda setup: network, **declared)


def test_tiles_shrink_after_memory_runs_out(add_method, caplog):
    def choosy(tile):
        if tile.pixels.shape[2:4].numel() > 600:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return tile.pixels * 2

    add_method(method_of(choosy, reach=2))
    with caplog.at_level(logging.INFO):
        np.testing.assert_allclose(lftool.denoise(scene()[..., 0], method="trial"), scene()[..., 0] * 2, atol=1e-6)
    assert "smaller tiles" in caplog.text


def test_a_real_allocation_failure_ends_in_one_clear_error(add_method):
    add_method(method_of(lambda tile: torch.empty(2**60, dtype=torch.uint8)))
    with pytest.raises(lftool.LFToolError, match="even with the smallest tiles"):
        lftool.denoise(scene(), method="trial")


def test_the_cpu_takes_over_from_a_device_that_lacks_an_operation(add_method, monkeypatch, caplog):
    # The meta device has no way of giving a value back.
    add_method(method_of(lambda tile: tile.pixels[tile.pixels > -1].view_as(tile.pixels)))
    monkeypatch.setattr(engine, "pick_device", lambda name: torch.device("meta"))
    result = lftool.denoise(lftool.LightField.of(scene()), method="trial")
    assert result.history[-1]["device"] == "cpu" and "using the CPU" in caplog.text
    with pytest.raises(lftool.LFToolError, match="use --device cpu"):
        lftool.denoise(scene(), method="trial", device="mps")


def test_auto_prefers_cuda_then_mps(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert device.pick_device("auto").type == "mps"
    with pytest.raises(lftool.LFToolError, match="no device cuda:0"):
        device.pick_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert device.pick_device("auto") == torch.device("cuda:0")


@pytest.mark.parametrize(("native", "allowed"), [(True, True), (True, False), (False, True)])
def test_bfloat16_needs_both_the_hardware_and_the_method(add_method, monkeypatch, native, allowed):
    seen = []

    def load(setup):
        return lambda tile: seen.append((setup.dtype, tile.pixels.dtype)) or tile.pixels

    add_method(Method("trial", "denoise", "", load, bfloat16=allowed))
    monkeypatch.setattr(device, "has_bfloat16", lambda _: native)
    lftool.denoise(scene(), method="trial", device="cpu")
    assert set(seen) == {(torch.bfloat16 if native and allowed else torch.float32, torch.float32)}


@pytest.mark.parametrize(
    ("network", "cause"), [(lambda tile: tile.pixels / 0, "NaN"), (lambda tile: tile.pixels[:, :, 1:], "in place of")]
)
def test_a_faulty_method_gives_no_result(add_method, network, cause):
    add_method(method_of(network))
    with pytest.raises(lftool.LFToolError, match=cause):
        lftool.denoise(scene(), method="trial")


def test_progress_rises_to_one_and_can_cancel():
    shares, small = [], scene(size=(12, 12))
    lftool.sr(small, 8, progress=shares.append)
    assert len(shares) > 30 and (np.diff(shares) > -1e-9).all() and shares[-1] == pytest.approx(1)

    def cancel(share):
        if share > 0.3:
            raise lftool.Cancelled

    with pytest.raises(lftool.Cancelled):
        lftool.sr(small, 2, progress=cancel)


def test_too_little_memory_is_refused_with_what_would_do():
    with pytest.raises(lftool.LFToolError, match=r"at least \d+M"):
        lftool.sr(scene(), 2, memory="50M")


def test_a_result_too_large_for_memory_goes_to_disk(monkeypatch):
    expected = lftool.sr(scene(), 8, method="bicubic")
    monkeypatch.setattr(memory, "room", lambda limit: 20 * memory.MB)
    result = lftool.sr(lftool.LightField.of(scene()), 8, method="bicubic")
    assert isinstance(result.pixels, memory.DiskArray)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_peak_stays_under_the_limit(tmp_path):
    np.save(tmp_path / "in.npy", np.tile(scene(size=(64, 64)), (1, 1, 3, 4, 1)))
    script = (
        "import atexit, re; from lftool.cli.app import main;"
        "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])); main()"
    )
    words = [sys.executable, "-c", script, "sr", tmp_path / "in.npy", "--scale", "4", "--device", "cpu", "--memory"]
    baseline = subprocess.run([*words, "1M"], capture_output=True, text=True)
    limit = int(baseline.stdout.split()[-1]) // 1024 + 400  # The whole field at once takes over 700 M more.
    done = subprocess.run([*words, f"{limit}M"], capture_output=True, text=True, check=True)
    assert int(done.stdout.split()[-1]) / 1024 < limit


def global_state():
    flags = torch.is_grad_enabled(), torch.backends.mkldnn.enabled, torch.get_float32_matmul_precision()
    defaults = torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads(), np.geterr()
    randoms = torch.get_rng_state().tolist(), pickle.dumps(np.random.get_state()), random.getstate()  # noqa: NPY002
    return flags, defaults, randoms, dict(os.environ)


def every_method(noisy, each=map):
    return list(each(lambda method: restore(method, noisy), registry.methods() * 2))


def test_threads_agree_and_nothing_global_changes():
    noisy = degrade(scene(size=(16, 16)), sigma=20)
    networks.loaded.cache_clear()
    kept, state = noisy.copy(), global_state()
    with ThreadPoolExecutor(4) as pool:
        together = every_method(noisy, pool.map)
    assert all(psnr(*pair) > 70 for pair in zip(together, every_method(noisy), strict=True))
    assert global_state() == state
    np.testing.assert_array_equal(noisy, kept)


def test_the_caller_s_torch_settings_change_no_result(request):
    noisy = degrade(scene(size=(16, 16)), sigma=20).clip(0, 1)
    expected = [*every_method(noisy), lftool.sr(noisy, 3)]
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    with torch.autocast("cpu"):
        found = [*every_method(noisy), lftool.sr(noisy, 3)]
    assert all(psnr(*pair) > 70 for pair in zip(found, expected, strict=True))
