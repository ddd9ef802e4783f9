from copy import deepcopy

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

import lftool
from lftool import LightField
from lftool.io.files import read_series
from lftool.packings import pack


@pytest.mark.parametrize("name", ["a.h5", "a.tif", "a.npy", "a.npz", "a.mat", "a.zarr"])
def test_a_saved_layer_reopens_alike(user, folder, noisy, tmp_path, name):
    user.open(folder).save(tmp_path / name, plugin="lftool")
    again = user.open(tmp_path / name)
    assert again.rgb and again.name == "a"
    np.testing.assert_array_equal(again.data, noisy.pixels, strict=True)


def test_a_field_opens_on_its_central_view_beside_other_layers(user, folder):
    user.viewer.add_image(np.zeros((9, 9)))
    user.open(folder)
    assert user.viewer.dims.axis_labels[:2] == ("u", "v")
    assert user.viewer.dims.current_step[:2] == (2, 2)


def test_a_series_of_two_channels_keeps_axes_and_pixel_size(user, tmp_path):
    pixels = np.random.default_rng(0).integers(100, 900, (3, 3, 4, 10, 12, 2), np.uint16)
    lftool.write([LightField.of(each, pixel_size=(0.5, 0.25), pixel_unit="µm") for each in pixels], tmp_path / "a.h5")
    layer = user.open(tmp_path / "a.h5")
    assert layer.axis_labels == tuple("tcuvyx") and user.viewer.dims.current_step[:4] == (0, 0, 1, 1)
    assert tuple(layer.scale[-2:]) == (0.5, 0.25) and str(layer.units[-1]) == "micrometer"
    assert layer.contrast_limits[1] < 1000
    np.testing.assert_array_equal(layer.data, np.moveaxis(pixels, -1, 1))
    layer.save(tmp_path / "b.zarr", plugin="lftool")
    np.testing.assert_array_equal([np.asarray(frame) for frame in read_series(tmp_path / "b.zarr")], pixels)


@pytest.mark.parametrize("name", ["a.h5", "a.zarr"])
def test_a_large_field_stays_on_disk(user, tmp_path, monkeypatch, name):
    from lftool.io.lazy import LazyArray

    taken, read = [], LazyArray.__getitem__
    pixels = np.arange(49, dtype=np.uint8).reshape(7, 7, 1, 1).repeat(768, 2).repeat(768, 3)
    lftool.write(pixels, tmp_path / name)
    monkeypatch.setattr("lftool_napari.sources.LARGE", pixels.nbytes - 1)
    monkeypatch.setattr(LazyArray, "__getitem__", lambda *given: taken.append(read(*given)) or taken[-1])
    layer = user.open(tmp_path / name)
    user.viewer.dims.set_current_step(0, 4)
    assert max(block.size for block in taken) <= pixels.size / 3
    np.testing.assert_array_equal(layer.data[4, 1], pixels[4, 1])


def test_what_is_saved_is_what_the_layer_now_holds(user, noisy, tmp_path):
    lftool.write(noisy.replace(white=200.0), tmp_path / "a.h5")
    layer = user.open(tmp_path / "a.h5")
    layer.data = deepcopy(layer.data) // 2
    layer.save(tmp_path / "b.h5", plugin="lftool")
    saved = lftool.read(tmp_path / "b.h5")
    assert saved.white == 200
    np.testing.assert_array_equal(saved, noisy.pixels // 2)


def test_other_images_are_saved_as_without_the_plugin(user, tmp_path):
    stack = np.arange(6 * 7 * 8, dtype=np.uint16).reshape(6, 7, 8)
    user.viewer.add_image(stack).save(str(tmp_path / "a.tif"), plugin="lftool")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), stack)


def test_open_asks_for_the_grid_and_then_forgets_it(user, noisy, tmp_path):
    views = noisy.pixels[:2, :3]
    tifffile.imwrite(tmp_path / "stack.tif", pack(views, "stack"), photometric="rgb")
    files = user.widget("Open and save")
    grid = files.reading.controls["grid"]
    files.path.setText(str(tmp_path / "stack.tif"))
    for answer, complaint in ("", "give “Grid” 1x6"), ("five", "rows x columns"), ("5x5", "holds 6 pages"):
        grid.setText(answer)
        user.click(files.open_button)
        assert files.error.isVisible() and complaint in files.error.text() and not user.viewer.layers
    grid.setText("2x3")
    user.click(files.open_button)
    assert not files.error.isVisible() and not grid.text()
    np.testing.assert_array_equal(user.viewer.layers["stack"].data, views)


def test_the_dialogs_open_a_picture_and_save_it_but_never_over_itself(user, noisy, tmp_path, monkeypatch):
    Image.fromarray(pack(noisy.pixels, "lenslet")).save(source := tmp_path / "raw.png")
    before, files = source.read_bytes(), user.widget("Open and save")
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getOpenFileNames", lambda *_: ([str(source)], ""))
    files.reading.controls["layout"].setCurrentText("lenslet")
    files.reading.controls["grid"].setText("5x5")
    files.choose_file()
    user.settle()
    for target in source, tmp_path / "views":
        monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getSaveFileName", lambda *_, to=target: (str(to), ""))
        user.click(files.save_button)
        assert files.error.isVisible() == (target == source)
    assert source.read_bytes() == before
    np.testing.assert_array_equal(lftool.read(tmp_path / "views"), noisy)


@pytest.mark.parametrize("layout", ["lenslet", "mosaic", "stack"])
def test_any_image_layer_can_be_read_as_views(user, noisy, layout):
    import dask.array

    packed = dask.array.from_array(pack(noisy.pixels, layout))
    user.viewer.add_image(packed, name="raw", rgb=True, scale=[2] * (packed.ndim - 1), units="um")
    files = user.widget("Open and save")
    files.reading.controls["layout"].setCurrentText(layout)
    files.reading.controls["grid"].setText("5x5")
    user.click(files.reinterpret_button)
    layer = user.viewer.layers["raw_views"]
    assert layer.scale[-1] == (10 if layout == "lenslet" else 2) and str(layer.units[-1]) == "micrometer"
    np.testing.assert_array_equal(layer.data, noisy.pixels, strict=True)


def test_a_file_with_two_resolutions_gives_two_layers_that_cover_each_other(user, clean, tmp_path):
    (tmp_path / "SR_5x5_2x").mkdir()
    with h5py.File(path := tmp_path / "SR_5x5_2x" / "a.h5", "w") as file:
        file["Hr_SAI_y"] = pack(clean.pixels, "mosaic")[..., 0].T
        file["Lr_SAI_y"] = pack(clean.pixels[:, :, ::2, ::2], "mosaic")[..., 0].T
    large, small = user.viewer.open(path, plugin="lftool")
    assert small.data.shape == (5, 5, 20, 24)
    assert small.data_to_world((0, 0, 19.5, -0.5)) == large.data_to_world((0, 0, 39.5, -0.5))


def test_the_demo_is_sample_data(user, clean, monkeypatch):
    monkeypatch.setattr("lftool.demo.demo_scene", lambda: clean)
    layers = user.viewer.open_sample("lftool", "demo")
    assert {each.name: each.data.shape[2] for each in layers} == {"demo": 40, "demo_small": 10, "demo_noisy": 40}
