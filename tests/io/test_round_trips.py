import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from lftool import LFToolError, LightField, read, write
from lftool.io import lazy, packed, pictures
from lftool.io.files import read_series
from lftool.io.lazy import Frames
from lftool.packings import pack, unpack

EVERY_DTYPE = ["uint8", "uint16", "int16", "uint32", "float16", "float32", "float64"]
ANY_ARRAY = ["f.h5", "f.mat", "f.tif", "f.ome.tif", "f.npy", "f.npz", "f.zarr"]
shapes = st.tuples(*(st.integers(1, top) for top in (4, 5, 9, 7, 5)))


def noise(shape, dtype="uint8", seed=0):
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(size=shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def check_round_trip(field, name, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(field, Path(folder, name), **options)
        back = read(Path(folder, name), lazy=True)
        np.testing.assert_array_equal(np.asarray(back), np.asarray(field), strict=True)
    for attribute in "dtype", "white", "black", "colour", "extra", "pixel_size", "pixel_unit", "view_order", "history":
        assert getattr(back, attribute) == getattr(field, attribute), attribute


@pytest.mark.parametrize("name", ANY_ARRAY)
@given(shapes, st.sampled_from(EVERY_DTYPE), st.sampled_from(["views", "lenslet", "mosaic", "stack"]))
@example((3, 3, 3, 3, 3), "uint8", "views")
@example((1, 1, 1, 1, 1), "float32", "views")
@example((2, 1, 5, 1, 3), "float64", "views")
def test_arrays_come_back_exactly(name, shape, dtype, layout):
    assume(dtype != "float16" or name not in ("f.mat", "f.ome.tif"))
    check_round_trip(LightField.of(noise(shape, dtype)), name, out_layout=layout)


@given(shapes, st.sampled_from(EVERY_DTYPE))
def test_folders_come_back_exactly(shape, dtype):
    check_round_trip(LightField.of(noise(shape, dtype)), "views")


@pytest.mark.parametrize(
    ("kind", "channels", "dtypes"),
    [("png", [1, 2, 3, 4], 2), ("ppm", [1, 3], 2), ("bmp", [1, 3], 1), ("webp", [3, 4], 1), ("tif", [1, 3, 4], 7)],
)
@given(shapes, st.data())
def test_every_kind_of_view_comes_back_exactly(kind, channels, dtypes, shape, data):
    count, dtype = data.draw(st.sampled_from(channels)), data.draw(st.sampled_from(EVERY_DTYPE[:dtypes]))
    field = LightField.of(noise((*shape[:4], count), dtype), extra=None if count % 2 else "alpha")
    check_round_trip(field, "views", view_format=kind)


@given(shapes, st.sampled_from(EVERY_DTYPE[:2]), st.sampled_from(["lenslet", "mosaic", "quilt"]))
def test_single_images_come_back_exactly(shape, dtype, layout):
    shape = (1 if layout == "quilt" else shape[0], *shape[1:4], min(4, shape[4]))
    field = LightField.of(noise(shape, dtype), extra=None if shape[4] % 2 else "alpha")
    check_round_trip(field, "f.png", out_layout=layout)


@pytest.mark.parametrize("name", [*ANY_ARRAY, "f.png", "views"])
def test_levels_and_history_are_recorded(name):
    history = ({"step": "sr", "method": "planes", "weights": "é = <&>\n", "scale": 4},)
    about = {"white": 1023.0, "black": 64.0, "extra": "weight", "view_order": "mirror-v", "history": history}
    field = LightField.of(noise((2, 3, 8, 6, 4), "uint16"), pixel_size=(0.5, 0.25), pixel_unit="µm", **about)
    check_round_trip(field, name)


@pytest.mark.parametrize("name", [*ANY_ARRAY, "f.png"])
@pytest.mark.parametrize("layout", ["views", "lenslet", "mosaic", "stack"])
def test_bands_of_any_size_make_the_same_file(name, layout, monkeypatch):
    for module in lazy, packed, pictures:
        monkeypatch.setattr(module, "BAND_BYTES", 1200)
    layout = {"views": "mosaic", "stack": "lenslet"}.get(layout, layout) if name == "f.png" else layout
    check_round_trip(LightField.of(noise((2, 3, 7, 9, 3), "uint16")), name, out_layout=layout)


@pytest.mark.parametrize("name", [*ANY_ARRAY, "views"])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_series_is_taken_once_in_order_and_comes_back(name, channels, tmp_path):
    pixels, taken = noise((3, 2, 4, 6, 5, channels), "uint16"), []
    write(Frames(3, lambda time: taken.append(time) or LightField.of(pixels[time])), tmp_path / name)
    assert taken == [0, 1, 2]
    np.testing.assert_array_equal([np.asarray(frame) for frame in read_series(tmp_path / name)], pixels)
    with pytest.raises(LFToolError, match="read_series"):
        read(tmp_path / name)


def test_packings_follow_their_definitions():
    views = noise((2, 3, 4, 5, 2))
    np.testing.assert_array_equal(pack(views, "lenslet")[1::2, 2::3], views[1, 2])
    np.testing.assert_array_equal(pack(views, "mosaic")[4:8, 5:10], views[1, 1])
    np.testing.assert_array_equal(pack(views, "stack")[5], views[1, 2])
    for layout in "lenslet", "mosaic", "stack":
        np.testing.assert_array_equal(unpack(pack(views, layout), layout, (2, 3)), views)


@pytest.fixture(scope="module")
def lazy_fields(tmp_path_factory):
    pixels, folder, fields = noise((5, 6, 11, 12, 3)), tmp_path_factory.mktemp("lazy"), []
    for name in "h5", "tif", "npy", "zarr":
        for layout in "views", "lenslet", "mosaic", "stack":
            write(pixels, folder / f"{layout}.{name}", out_layout=layout)
            fields.append(read(folder / f"{layout}.{name}", lazy=True, views=(3, 4), crop="2:9,1:"))
    return pixels[1:4, 1:5, 2:9, 1:], fields


@given(st.lists(st.integers(-3, 2) | st.slices(8), max_size=5))
@example([0, ..., 1])
def test_lazy_pixels_index_like_an_array(lazy_fields, index):
    pixels, fields = lazy_fields
    for field in fields:
        assert not isinstance(field.pixels, np.ndarray)
        np.testing.assert_array_equal(field.pixels[*index], pixels[*index], strict=True)
