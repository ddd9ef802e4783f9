from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from support import scene

from lftool.analysis.geometry import Geometry
from lftool.errors import UsageError
from lftool.explore import epis, refocus, sweep
from lftool.lightfield import LightField


@pytest.mark.parametrize("grid", [(5, 5), (2, 4), (1, 3)])
def test_refocus_is_the_mean_of_the_shifted_views(grid):
    pixels = scene(grid)
    shifts = {view: [*(-0.7 * (np.array(view) - (np.array(grid) - 1) / 2)), 0] for view in np.ndindex(grid)}
    expected = np.mean([ndimage.shift(pixels[view], shift, order=1) for view, shift in shifts.items()], 0)
    picture = refocus(LightField.of(pixels), 0.7)
    assert picture.dtype == np.float32
    assert picture[3:-3, 3:-3] == pytest.approx(expected[3:-3, 3:-3], abs=1e-5)


def test_a_plane_is_sharp_to_the_edges_despite_order_vignetting_and_dark_views():
    pixels = scene(disparity=(2, 2), layers=1)
    gain = 1 - 0.06 * np.square(np.indices((5, 5)) - 2).sum(0)
    gain[0, 0] = 0
    field = LightField.of((pixels * gain[..., None, None, None])[:, ::-1])
    assert refocus(field, 2) == pytest.approx(pixels[2, 2], abs=0.01)
    assert np.abs(refocus(field, 0) - pixels[2, 2]).max() > 0.1


def test_no_aperture_gives_the_central_view_in_its_own_units():
    pixels = (scene() * 255).astype(np.uint8)
    assert np.array_equal(refocus(LightField.of(pixels), 5, 0), pixels[2, 2])


def test_pixels_without_weight_do_not_count():
    pixels = np.ones((3, 3, 8, 8, 2), np.float32)
    pixels[0, 1, 2:4] = 99, 0
    assert refocus(LightField.of(pixels, extra="weight"), 0.5)[..., 0] == pytest.approx(1)


@pytest.mark.parametrize("arguments", [(np.nan, 1), (0, 1.5), (0, -1)])
def test_refocus_refuses_nonsense(arguments):
    with pytest.raises(UsageError):
        refocus(LightField.of(scene()), *arguments)


def test_epis_run_through_the_point():
    pixels = scene((2, 4))
    field = LightField.of(pixels)
    horizontal, vertical = epis(field, (1, 2), (10, 20))
    assert np.array_equal(horizontal, pixels[1, :, 10])
    assert np.array_equal(vertical, pixels[:, 2, :, 20])
    with pytest.raises(UsageError, match="outside"):
        epis(field, (2, 0), (0, 0))


@pytest.mark.parametrize("grid", [(1, 1), (1, 6), (2, 2), (3, 3), (4, 7), (14, 14)])
def test_a_sweep_is_a_closed_path_of_small_steps_through_lit_views(grid):
    field = LightField.of(np.zeros((*grid, 1, 1)))
    lit = np.hypot(*np.indices(grid) - (np.array(grid)[:, None, None] - 1) / 2) < 6
    path = np.array(sweep(field, replace(Geometry.plain(field), lit=lit)))
    assert lit[tuple(path.T)].all()
    assert (np.abs(path - np.roll(path, 1, 0)).max(1) == (grid != (1, 1))).all()
    assert (np.ptp(path, axis=0) >= 0.6 * (np.array(grid) - 1)).all()


def test_a_sweep_names_views_as_the_field_has_them():
    pixels = scene((2, 4))
    swapped = sweep(LightField.of(pixels.swapaxes(0, 1), view_order="swap"))
    assert [(v, u) for u, v in swapped] == sweep(LightField.of(pixels))
