from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lftool.analysis.geometry import Geometry, measure_geometry
from lftool.analysis.noise import clip_limits, estimate_noise
from lftool.lightfield import LightField
from lftool.quality.degrade import degrade, true_noise
from lftool.render import render_scene


@cache
def scene(grid=(5, 5), side=96, disparity=(-0.8, 1.1)):
    return render_scene(grid, (side, side), 7, disparity).pixels * 255


def noisy(clean, sigma):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def in_bytes(pixels):
    return pixels.round().clip(0, 255).astype(np.uint8)


def measured(pixels, **known):
    field = LightField.of(pixels, **known)
    return estimate_noise(field, measure_geometry(field))


@pytest.mark.parametrize("sigma", [2, 5, 20, 50])
def test_white_noise_is_one_level_as_before_clipping(sigma):
    model = measured(in_bytes(noisy(scene(), sigma)))
    assert model.typical == pytest.approx(sigma, rel=0.08)
    assert model.sigma == pytest.approx(sigma, rel=0.2)


def test_noise_in_deep_shadow():
    assert measured(in_bytes(noisy(scene() / 8, 40))).typical == pytest.approx(40, rel=0.05)


@pytest.mark.parametrize("grid", [(1, 1), (1, 2), (2, 2), (1, 7), (6, 1), (3, 3), (8, 9)])
def test_any_grid(grid):
    clean = scene(grid, 64)
    assert measured(noisy(clean, 10)).typical == pytest.approx(10, rel=0.12)
    assert measured(clean).level < 1


@pytest.mark.parametrize("disparity", [(7, 9), (18, 20), (-4, 6)])
def test_wide_baselines(disparity):
    clean = scene((5, 5), 128, disparity)
    assert measured(noisy(clean, 5)).typical == pytest.approx(5, rel=0.1)
    assert measured(clean).level < 0.5


@pytest.mark.parametrize("reduction", ["bicubic", "box"])
@pytest.mark.parametrize("scale", [2, 4])
def test_a_reduced_clean_scene_has_no_noise(scale, reduction):
    assert measured(degrade(scene(side=160), scale, reduction=reduction)).level < 0.5


@pytest.mark.parametrize(("blur", "quarters"), [(0.01, 0), (0.01, 4), (3, 1), (3, 2), (3, 3)])
def test_fine_texture_is_not_noise(blur, quarters):
    texture = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((300, 300)), blur)
    texture *= 35 / texture.std()
    views = [[texture[20 - quarters * u :: 4, 20 - quarters * v :: 4][:64, :64] for v in range(5)] for u in range(5)]
    assert measured(np.array(views)).level < 0.5
    assert measured(noisy(np.array(views), 5)).level == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("grid", [(3, 3), (5, 5)])
@pytest.mark.parametrize("disparity", [(-0.1, 0.1), (-0.8, 1.1)])
def test_lenslet_noise_is_not_taken_for_signal(grid, disparity):
    field = degrade(LightField.of(scene(grid, 96, disparity), white=255), sigma=10, noise="lenslet")
    assert measured(in_bytes(field.pixels)).typical == pytest.approx(true_noise(field).typical, rel=0.15)


def test_shot_noise_follows_brightness_above_an_offset():
    model = measured((np.random.default_rng(0).poisson(4 * scene()[..., 0]) + 500).astype(np.uint16))
    photons = np.array([150, 300, 600])
    found = np.interp(photons + 500, model.brightness[:, 0], model.sigma[2, 2, :, 0])
    assert found == pytest.approx(np.sqrt(photons), rel=0.1)


def test_each_view_has_its_level_in_the_fields_own_order():
    levels = np.linspace(8, 20, 25, dtype=np.float32).reshape(5, 5, 1, 1)
    field = LightField.of(noisy(scene(), levels[..., None])[::-1], view_order="auto")
    geometry = measure_geometry(field)
    assert geometry.order != "as-is"
    assert estimate_noise(field, geometry).sigma / levels[::-1] == pytest.approx(1, abs=0.2)


def test_vignetting_is_not_noise():
    gain = np.exp(-0.15 * np.square(np.indices((5, 5)) - 2).sum(0))[..., None, None, None]
    assert measured(noisy(scene() * gain, 4)).sigma == pytest.approx(4, rel=0.2)


def test_unlit_views_have_their_own_level_and_stay_out_of_the_typical():
    pixels = noisy(scene(), 5)
    pixels[0, 0], pixels[4, 4] = 0, noisy(np.full(pixels.shape[2:], 128), 60)
    field, lit = LightField.of(pixels), np.ones((5, 5), bool)
    lit[0, 0] = lit[4, 4] = False
    model = estimate_noise(field, replace(Geometry.plain(field), lit=lit))
    assert model.typical == pytest.approx(5, rel=0.1)
    assert not model.sigma[0, 0].any()
    assert model.sigma[4, 4] == pytest.approx(60, rel=0.1)


@pytest.mark.parametrize("fill", [0, 128, 255])
def test_masked_and_burnt_out_regions_are_ignored(fill):
    pixels = in_bytes(noisy(scene(), 10))
    pixels[:, :, :, :61] = fill
    assert measured(pixels).typical == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(("unit", "offset"), [(1e-20, 0), (1e20, 0), (1, 1e9), (3, -2000)])
def test_any_units(unit, offset):
    pixels = noisy(scene(), 10).astype(np.float64)
    assert measured(pixels * unit + offset).typical / unit == pytest.approx(measured(pixels).typical, rel=0.02)


def test_channels():
    grey = scene()[..., :1]
    assert measured(noisy(grey, 10).repeat(3, -1)).typical == pytest.approx([10 * 3**0.5, 0, 0], rel=0.05, abs=0.01)
    levels = np.array([3, 6, 12, 24, 48])
    assert measured(noisy(grey.repeat(5, -1), levels)).typical == pytest.approx(levels, rel=0.1)
    assert measured(noisy(grey.repeat(2, -1), levels[1:3]), extra="alpha").typical == pytest.approx([6], rel=0.1)


@given(
    st.tuples(*(st.integers(1, most) for most in (8, 8, 20, 20, 4))),
    st.sampled_from(["u1", ">u2", "i2", "f2", "f4"]),
    st.sampled_from([0, 1, 100]),
)
def test_any_small_field_gives_a_valid_model(shape, dtype, top):
    field = LightField.of(np.random.default_rng(0).integers(0, top + 1, shape).astype(dtype))
    model = estimate_noise(field, Geometry.plain(field))
    assert model.sigma.shape == (*shape[:2], *model.brightness.shape)
    assert (np.diff(model.brightness, axis=0) >= 0).all()
    assert (model.sigma >= 0).all()
    assert model.level <= 2 * top


def test_a_huge_file_is_only_sampled():
    class Endless:
        shape, dtype, read = (5, 5, 9600, 9600, 3), np.dtype(np.uint8), 0
        tile = in_bytes(noisy(scene(), 10))

        def __getitem__(self, index):
            assert all(type(part) in (int, slice) for part in index)
            rows, columns = (np.arange(9600)[part] % 96 for part in index[2:])
            part = self.tile[index[:2]].take(rows, -3).take(columns, -2)
            self.read += part.size
            return part

    field = LightField.of(Endless())
    assert estimate_noise(field, Geometry.plain(field)).typical == pytest.approx(10, rel=0.1)
    assert field.pixels.read < 0.005 * np.prod(field.shape)


def test_limits_are_found_in_any_units():
    saved = in_bytes(noisy(scene(), 40))
    assert clip_limits(LightField.of(saved)) == (0, 255)
    assert clip_limits(LightField.of(saved / np.float32(255))) == (0, 1)
    twelve_bits = (16 * noisy(scene(), 40)).clip(0, 4095).astype(np.uint16)
    assert clip_limits(LightField.of(twelve_bits)) == (0, 4095)
    assert clip_limits(LightField.of(in_bytes(noisy(scene() / 4, 20)))) == (0, np.inf)


def test_unclipped_noise_and_masks_have_no_limits():
    pixels = noisy(scene(), 40)
    assert clip_limits(LightField.of(pixels)) is None
    pixels = (pixels + 1000).astype(np.uint16)
    pixels[:, :, :, :40] = 0
    assert clip_limits(LightField.of(pixels)) is None


@pytest.mark.parametrize("photons", [0.05, 0.5, 1, 2, 5])
def test_zero_photons_are_not_clipping(photons):
    counts = np.random.default_rng(0).poisson(photons * scene()[..., 0] / scene().mean())
    assert clip_limits(LightField.of(counts.astype(np.uint16))) is None
    assert clip_limits(LightField.of(counts * 7.5)) is None
