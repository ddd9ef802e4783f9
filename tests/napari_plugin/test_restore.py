import gc
import shlex
import threading
import time
import weakref

import numpy as np
import pytest

import lftool
from lftool import LightField, Option, registry
from lftool.io.files import read_series
from lftool.quality.metrics import psnr


def run_command(cli, layer, monkeypatch, tmp_path):
    """The frames that a result's own command line writes."""
    monkeypatch.chdir(tmp_path)
    words = [word.strip('"') for word in shlex.split(layer.metadata["command"], posix="\\" not in str(tmp_path))]
    assert cli(*words[1:]).exit_code == 0
    return np.array([np.asarray(frame) for frame in read_series(words[-1])])


def test_from_a_folder_to_a_saved_result(user, folder, clean, cli, monkeypatch, tmp_path):
    viewer, source, denoise = user.viewer, user.open(folder), user.widget("Denoise")
    assert float(denoise.noise.text().split()[-1]) == pytest.approx(20, rel=0.15)

    viewer.dims.set_current_step((0, 1), (1, 3))
    user.zoom((0, 0), 3)
    user.click(denoise.preview_button)
    user.zoom((20, 24), 1)
    user.click(denoise.preview_button)
    _, preview = viewer.layers
    (u, v, top, left), (height, width) = preview.translate.astype(int), preview.data.shape[2:4]
    assert (u, v) == (1, 3) and 0 < left < 24 < left + width < 48

    user.click(denoise.run_button)
    _, _, result = viewer.layers
    assert not preview.visible
    assert result.name == "my scene_denoised" and denoise.source.layer is source
    assert psnr(np.asarray(result.data), clean) > psnr(source.data, clean) + 5
    region = result.data[u, v, top : top + height, left : left + width]
    assert np.abs(region.astype(int) - preview.data[0, 0]).mean() < 0.5

    np.testing.assert_array_equal(run_command(cli, result, monkeypatch, tmp_path)[0], result.data, strict=True)
    result.save(tmp_path / "saved.tif", plugin="lftool")
    np.testing.assert_array_equal(user.open(tmp_path / "saved.tif").data, result.data, strict=True)


def test_an_enlarged_layer_lies_on_its_source(user, folder, cli, monkeypatch, tmp_path):
    source, sr = user.open(folder), user.widget("Super-resolve")
    source.scale, source.translate, source.rotate = (1, 1, 0.5, 2), (0, 0, 7, -3), 30
    source.affine, source.units = np.diag([1, 1, 3, 1, 1]), ("pixel", "pixel", "mm", "mm")
    source.contrast_limits, source.gamma = (10, 200), 0.7
    sr.scale.setCurrentText("2 times")
    sr.sigma.setText("18")
    sr.degradation.setCurrentText("bicubic")
    user.click(sr.run_button)
    result = user.viewer.layers["my scene_x2"]
    for y, x in (0, 0), (40, 0), (40, 48):
        corner = source.data_to_world((1, 2, y - 0.5, x - 0.5))
        assert result.data_to_world((1, 2, 2 * y - 0.5, 2 * x - 0.5)) == pytest.approx(corner)
    assert (result.contrast_limits, result.gamma, result.units) == ([10, 200], 0.7, source.units)
    np.testing.assert_array_equal(run_command(cli, result, monkeypatch, tmp_path)[0], result.data, strict=True)


def test_a_chain_of_widgets_rounds_once(user, folder, noisy):
    user.open(folder)
    tools = user.widget("All tools")
    tools.denoise.method.setCurrentText("gaussian")
    user.click(tools.denoise.run_button)
    tools.sr.method.setCurrentText("bicubic")
    user.click(tools.sr.run_button)
    floats = lftool.sr(lftool.denoise(noisy, method="gaussian"), 4, method="bicubic")
    np.testing.assert_array_equal(user.viewer.layers[-1].data, np.rint(floats).clip(0, 255))


def test_a_series_of_channels_is_previewed_and_restored(user, noisy, cli, monkeypatch, tmp_path):
    frames = [LightField.of(noisy.pixels[:3, :3, :, :, :2].astype(np.uint16) * gain) for gain in (4, 5)]
    lftool.write(frames, tmp_path / "a.h5")
    user.open(tmp_path / "a.h5")
    denoise = user.widget("Denoise")
    user.viewer.dims.set_current_step(0, 1)
    user.zoom((20, 24), 0.5)
    user.click(denoise.preview_button)
    preview = user.viewer.layers[-1]
    user.click(denoise.run_button)
    result = user.viewer.layers[-1]
    assert tuple(preview.translate) == (1, 0, 1, 1, 0, 0)
    np.testing.assert_allclose(preview.data[0, :, 0, 0], result.data[1, :, 1, 1], atol=4)
    np.testing.assert_array_equal(run_command(cli, result, monkeypatch, tmp_path), np.moveaxis(result.data, 1, -1))


def test_a_strangers_method_gets_its_options_and_weights(user, folder, register, cli, monkeypatch, tmp_path):
    def load(setup):
        gain = float(setup.weights.read_text()) * setup.options["gain"]
        return lambda tile: tile.pixels * gain * (setup.options["mode"] == "b") * setup.options["on"]

    options = Option("gain", 1.0, "", maximum=2), Option("mode", "a", "", ("a", "b")), Option("on", False, "")
    for name, factor in ("shipped", "1"), ("mine", "4"):
        (tmp_path / name).write_text(factor)
    register("stranger", load, options=options, weights={1: tmp_path / "shipped"})
    source, denoise = user.open(folder), user.widget("Denoise")
    denoise.method.setCurrentText("stranger")
    controls = denoise.options.controls
    controls["gain"].setText("3")
    user.click(denoise.run_button)
    assert "lies between" in denoise.error.text()
    controls["gain"].setText("0.25")
    controls["mode"].setCurrentText("b")
    controls["on"].setChecked(True)
    denoise.running.controls["weights"].setText(str(tmp_path / "mine"))
    denoise.running.controls["device"].setCurrentText("cpu")
    user.click(denoise.run_button)
    result = user.viewer.layers["my scene_denoised_stranger"]
    assert "--device cpu" in result.metadata["command"]
    np.testing.assert_array_equal(result.data, source.data)
    np.testing.assert_array_equal(run_command(cli, result, monkeypatch, tmp_path)[0], source.data)


def test_the_example_plugin_s_format_and_method_are_offered(user, example_plugin, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (2, 2, 12, 12, 3), np.uint8)
    lftool.write(pixels, tmp_path / "a.lf.json")
    files = user.widget("Open and save")
    files.path.setText(str(tmp_path / "a.lf.json"))
    user.click(files.open_button)
    sr = user.widget("Super-resolve")
    sr.method.setCurrentText("unsharp")
    sr.options.controls["amount"].setText("1")
    user.click(sr.run_button)
    expected = lftool.sr(pixels, sr.job().scale, method="unsharp", options={"amount": 1})
    np.testing.assert_array_equal(user.viewer.layers[-1].data, expected)


def test_chosen_weights_set_the_method_and_scale(user, monkeypatch):
    path = str(registry.get_method("sr", "reslf").weights[2])
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getOpenFileName", lambda *_: (path, ""))
    sr = user.widget("Super-resolve")
    sr.choose_weights()
    job = sr.job()
    assert (job.method.name, job.scale, job.running.weights) == ("reslf", 2, path)


def test_cancel_stops_the_work_and_frees_its_memory(user, folder, register):
    held, threads = [], []

    def endless(tile):
        scratch = np.zeros(1000)
        held.append(weakref.ref(scratch))
        threads.append(threading.current_thread())
        for _ in range(6000):
            tile.pulse(0.9)
            time.sleep(0.01)

    register("endless", lambda setup: endless)
    user.open(folder)
    denoise = user.widget("Denoise")
    denoise.method.setCurrentText("endless")
    gc.disable()
    try:
        denoise.run_button.click()
        user.wait(lambda: denoise.bar.value() > 0)
        assert not denoise.run_button.isEnabled() and held[0]() is not None
        user.click(denoise.cancel_button)
        assert len(held) == 1 and held[0]() is None
    finally:
        gc.enable()
    assert threads != [threading.main_thread()]
    assert denoise.message.text() == "Cancelled." and len(user.viewer.layers) == 1
    assert denoise.run_button.isEnabled() and not denoise.cancel_button.isVisible()


@pytest.mark.parametrize("button", ["run_button", "preview_button"])
def test_each_failure_is_shown_and_leaves_the_widget_usable(user, noisy, register, button):
    import torch

    def raising(error):
        def network(tile):
            raise error

        return lambda setup: network

    def greedy(setup):
        return np.empty(1 << 60, np.uint8)

    register("full", raising(torch.OutOfMemoryError("CUDA out of memory")))
    register("greedy", greedy)
    register("broken", raising(RuntimeError("<b>shapes</b> differ")))
    denoise = user.widget("Denoise")
    user.click(getattr(denoise, button))
    assert "no light field is chosen" in denoise.error.text()
    user.viewer.add_image(noisy.pixels[:3, :3], rgb=True)
    user.zoom((20, 24), 1)
    complaints = {"apa": "is 3x3", "full": "out of memory", "greedy": "out of memory", "broken": "<b>shapes</b> differ"}
    for method, complaint in complaints.items():
        denoise.method.setCurrentText(method)
        user.click(getattr(denoise, button))
        assert denoise.error.isVisible() and complaint in denoise.error.text() and len(user.viewer.layers) == 1
    denoise.method.setCurrentText("gaussian")
    user.click(getattr(denoise, button))
    assert not denoise.error.isVisible() and len(user.viewer.layers) == 2


def test_a_source_deleted_during_the_run_still_gives_its_result(user, folder):
    user.open(folder)
    denoise = user.widget("Denoise")
    denoise.method.setCurrentText("gaussian")
    denoise.run_button.click()
    user.viewer.layers.clear()
    user.settle()
    assert [layer.name for layer in user.viewer.layers] == ["my scene_denoised_gaussian"]


def test_deleting_a_result_frees_it(user, folder):
    user.open(folder)
    tools = user.widget("All tools")
    tools.sr.method.setCurrentText("bicubic")
    user.click(tools.sr.run_button)
    pixels = weakref.ref(user.viewer.layers[-1].metadata["lftool"].first.pixels)
    user.viewer.layers.pop()
    user.settle()
    gc.collect()
    assert pixels() is None
