import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scene

import lftool
from lftool.analysis.geometry import measure_geometry
from lftool.analysis.parallax import ORDERS
from lftool.analysis.view_order import check_order, order_index
from lftool.batch.converting import reordered
from lftool.errors import UsageError
from lftool.lightfield import LightField

SIZE = (80, 80)


def measure(pixels, **known):
    return measure_geometry(LightField.of(pixels, **known))


def noisy(pixels, sigma):
    return pixels + np.random.default_rng(0).normal(0, sigma / 255, pixels.shape).astype(np.float32)


def disordered(pixels, order):
    grid = pixels.shape[1::-1] if "swap" in order else pixels.shape[:2]
    result = np.empty((*grid, *pixels.shape[2:]), pixels.dtype)
    result[tuple(np.moveaxis(order_index(grid, order), -1, 0))] = pixels
    return result


def corners(grid):
    radius = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, n) for n in grid), indexing="ij"))
    return radius > 1.2


def sheared(pixels, step):
    """The same scene with `step` more pixels a view of disparity."""
    rows, columns = pixels.shape[:2]
    return np.array(
        [[np.roll(pixels[u, v], (step * u, step * v), (0, 1)) for v in range(columns)] for u in range(rows)]
    )


def test_the_words_mean_what_they_say():
    def numbers(order):
        return (order_index((2, 3), order) @ [3, 1]).tolist()

    assert numbers("as-is") == [[0, 1, 2], [3, 4, 5]]
    assert numbers("mirror-u") == [[3, 4, 5], [0, 1, 2]]
    assert numbers("mirror-v") == [[2, 1, 0], [5, 4, 3]]
    assert numbers("serpentine-rows") == [[0, 1, 2], [5, 4, 3]]
    assert numbers("serpentine-columns") == [[0, 4, 2], [3, 1, 5]]
    assert numbers(check_order(" Swap, mirror-u")) == [[3, 0], [4, 1], [5, 2]]


@pytest.mark.parametrize("text", ["", "up", "swap,swap", "as-is,swap", "serpentine-rows,serpentine-columns"])
def test_a_wrong_order_is_refused(text):
    with pytest.raises(UsageError, match="--view-order"):
        check_order(text)


@pytest.mark.parametrize(
    ("grid", "disparity", "sigma"),
    [
        ((5, 5), (-0.8, 1.1), 50),
        ((5, 5), (0.1, 0.1), 0),
        ((4, 6), (-0.5, 0.5), 10),
        ((2, 2), (-0.8, 1.1), 0),
        ((3, 3), (17, 20), 20),
        ((4, 4), (-6, 9), 0),
    ],
)
def test_every_order_is_found(grid, disparity, sigma):
    pixels = noisy(scene(grid, SIZE, disparity=disparity), sigma)
    assert [measure(disordered(pixels, order)).order for order in ORDERS] == ORDERS


def test_order_is_found_between_dark_corners():
    pixels = scene((7, 7), SIZE) * ~corners((7, 7))[..., None, None, None]
    pixels[0, 2] = 0
    geometry = measure(disordered(pixels, "serpentine-rows,swap"))
    assert geometry.order == "serpentine-rows,swap"
    assert np.array_equal(geometry.lit, pixels.any((2, 3, 4)))


@pytest.mark.parametrize("grid", [(5, 5), (4, 6)])
@pytest.mark.parametrize("order", ["mirror-u", "mirror-u,mirror-v", "serpentine-rows,mirror-u,swap"])
def test_upright_views_do_not_depend_on_how_they_were_stored(grid, order):
    def upright(pixels):
        geometry = measure(pixels).upright()
        return pixels[geometry.index[..., 0], geometry.index[..., 1]]

    pixels = scene(grid, SIZE, disparity=(-0.3, 1.2))
    assert np.array_equal(upright(disordered(pixels, order)), upright(pixels))


@pytest.mark.parametrize("sigma", [0, 30])
def test_a_scene_without_parallax_is_left_as_it_is(sigma):
    assert measure(noisy(scene(size=SIZE, disparity=(0, 0)), sigma)[::-1]).order == "as-is"


@pytest.mark.parametrize("disparity", [0.4, -2.6, 3.4])
def test_a_plaid_is_not_taken_for_a_swapped_grid(disparity):
    u, v, y, x = np.ogrid[:4, :4, :96, :96]
    assert measure(np.sin((y - disparity * u) / 2.2) + np.sin((x - disparity * v) / 3.8)).order == "as-is"


def test_a_stated_order_overrides_and_reordered_undoes_it():
    pixels = scene((4, 6), SIZE)
    assert measure(pixels[:, ::-1], view_order="as-is").order == "as-is"
    for stated in ("auto", "swap"):
        swapped = LightField.of(pixels.swapaxes(0, 1), view_order=stated)
        field = reordered(swapped, measure_geometry(swapped))
        assert field.view_order == "as-is"
        assert np.array_equal(field, pixels)


@pytest.mark.parametrize("sigma", [0, 25])
@pytest.mark.parametrize("disparity", [(-0.8, 1.1), (6, 10)])
@pytest.mark.parametrize("filling", ["black", "dim", "white", "random", "picture"])
def test_dark_and_garbage_views_are_not_lit(filling, disparity, sigma):
    pixels, dark = scene((7, 7), SIZE, disparity=disparity).copy(), corners((7, 7))
    fillings = {
        "black": 0,
        "dim": 0.03 * pixels[dark],
        "white": 1,
        "random": np.random.default_rng(1).random(pixels[dark].shape),
        "picture": scene((1, 1), SIZE, seed=7)[0, 0],
    }
    pixels[dark] = fillings[filling]
    geometry = measure(noisy(pixels, sigma))
    assert np.array_equal(geometry.lit, ~dark)
    assert (geometry.gain == 1).all()


@pytest.mark.parametrize(("disparity", "sigma"), [((-0.8, 1.1), 100), ((-20, 20), 0), ((17, 20), 50)])
def test_noise_and_wide_baselines_leave_all_views_lit_and_equal(disparity, sigma):
    geometry = measure(noisy(scene((3, 3), SIZE, disparity=disparity), sigma))
    assert geometry.lit.all()
    assert (geometry.gain == 1).all()


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (300, 1000), (-5, 2), (0, 1e-12)])
def test_vignetting_is_measured_above_its_floor(offset, unit):
    gain = 1 - 0.035 * np.square(np.indices((7, 7)) - 3).sum(0)
    geometry = measure(offset + unit * noisy(scene((7, 7), SIZE) * gain[..., None, None, None], 5))
    assert geometry.lit.all()
    assert geometry.gain == pytest.approx(gain, abs=0.04)
    assert geometry.floor == pytest.approx(offset, abs=0.03 * unit)


def test_a_weight_of_zero_means_no_data():
    pixels = np.concatenate([scene(size=SIZE, disparity=(2, 2)), np.ones((5, 5, *SIZE, 1), np.float32)], -1)
    pixels[0, 0, ..., 3] = 0
    pixels[:, :, :, :20] = np.random.default_rng(0).random((SIZE[0], 20, 4)) * [1, 1, 1, 0]
    geometry = measure(pixels, extra="weight")
    assert np.argwhere(~geometry.lit).tolist() == [[0, 0]]
    assert len(geometry.disparities) > 30
    assert geometry.disparities == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("grid", [(5, 5), (2, 2), (1, 7), (4, 1)])
@pytest.mark.parametrize(("disparity", "sigma"), [(0.5, 0), (-1.25, 20), (12, 10)])
def test_disparity_is_accurate(grid, disparity, sigma):
    found = measure(noisy(scene(grid, SIZE, disparity=(disparity, disparity), layers=1), sigma)).disparities
    assert len(found) >= 30
    assert np.abs(found - disparity).max() < 1.5
    assert np.mean(np.abs(found - disparity)) < 0.25


@pytest.mark.parametrize("step", [-8, 3, 31])
def test_added_disparity_is_added_to_the_samples(step):
    pixels = scene((3, 3), (128, 128))
    before, after = (np.quantile(measure(p).disparities, [0.1, 0.9]) for p in (pixels, sheared(pixels, step)))
    assert after == pytest.approx(before + step, abs=0.25)


@pytest.mark.parametrize("shared", [0, 0.6])
def test_noise_alone_has_no_geometry(shared):
    noise = np.random.default_rng(0).normal(size=(5, 5, *SIZE))
    for _ in range(2):
        for n in range(1, 5):
            noise[n] = shared * noise[n - 1] + np.sqrt(1 - shared**2) * noise[n]
        noise = noise.swapaxes(0, 1)
    geometry = measure(noise)
    assert (geometry.order, len(geometry.disparities), geometry.lit.all()) == ("as-is", 0, True)


@given(
    grid=st.tuples(st.integers(1, 6), st.integers(1, 6)),
    size=st.tuples(*[st.sampled_from([1, 2, 3, 4, 7, 12, 13, 40])] * 2),
    channels=st.integers(1, 5),
    dtype=st.sampled_from(["u1", ">u2", "i4", "f2", "f4", "f8"]),
    content=st.sampled_from(["zero", "constant", "random"]),
)
@pytest.mark.filterwarnings("error")
def test_a_field_that_shows_nothing_is_taken_as_it_is(grid, size, channels, dtype, content):
    values = np.random.default_rng(0).uniform(0, 200, (*grid, *size, channels))
    geometry = measure({"zero": 0 * values, "constant": 0 * values + 9, "random": values}[content].astype(dtype))
    assert (geometry.order, len(geometry.disparities)) == ("as-is", 0)
    assert geometry.lit.all()
    assert (geometry.gain == 1).all()


def test_a_large_lazy_field_is_only_sampled():
    texture = np.tile(scene((1, 1), (200, 200))[0, 0], (16, 16, 1))

    class Lazy:
        shape, dtype, read = (17, 17, 3000, 3000, 3), texture.dtype, 0

        def __getitem__(self, index):
            u, v, *rest = index
            assert all(isinstance(part, int | slice) for part in index)
            part = texture[2 * u : 2 * u + 3000, 32 - 2 * v : 3032 - 2 * v][tuple(rest)]
            self.read += part.size
            return part

    pixels = Lazy()
    geometry = measure(pixels)
    assert geometry.order == "mirror-v"
    assert np.median(geometry.disparities) == pytest.approx(-2, abs=0.05)
    assert pixels.read < 0.05 * np.prod(Lazy.shape)


@pytest.mark.parametrize(
    ("name", "order", "unlit"),
    [
        ("IMG_0001_adownsampled_stuv.png", "swap", 0),
        ("IMG_0001_adownsampled_uvst.png", "serpentine-columns", 0),
        ("test_lf_4D_gt.png", "as-is", 0),
        ("small_greek", "as-is", 0),
        ("lyso.tif", "as-is", 0),
        ("mito.tif", "as-is", 12),
    ],
)
def test_real_files(data, name, order, unlit):
    geometry = measure_geometry(lftool.read(data / "formats" / name))
    assert (geometry.order, np.count_nonzero(~geometry.lit)) == (order, unlit)
