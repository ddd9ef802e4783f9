"""Fields as cameras give them: dark views, wide baselines, odd view orders."""

import numpy as np
import pytest
from support import degrade, each_view_alone, psnr, scene

import lftool
from lftool.colour import LUMA

TASKS = {
    "sr": (lambda clean: degrade(clean, scale=2), lambda given: lftool.sr(given, 2)),
    "denoise": (lambda clean: degrade(clean, sigma=15), lftool.denoise),
}
both_tasks = pytest.mark.parametrize(("spoil", "restore"), TASKS.values(), ids=TASKS)
CORNERS = ([0, 0, -1, -1], [0, -1, 0, -1])


@both_tasks
def test_dark_or_garbage_corners_leave_the_centre_alone(spoil, restore):
    clean = scene((9, 9), (48, 48)) @ LUMA
    given, centre = spoil(clean), np.s_[2:7, 2:7]
    expected = psnr(restore(given)[centre], clean[centre])
    garbage = np.random.default_rng(0).random(given[CORNERS].shape)
    for filling in (garbage, 0):
        given[CORNERS] = filling
        result = restore(given)
        assert psnr(result[centre], clean[centre]) > expected - 0.1
    assert abs(result[CORNERS]).max() < 0.01


@both_tasks
def test_each_vignetted_view_keeps_its_brightness(spoil, restore):
    u, v = np.indices((7, 7)) - 3
    clean = scene((7, 7), (48, 48)) * (1 - (u**2 + v**2) / 26).astype(np.float32)[..., None, None, None]
    np.testing.assert_allclose(restore(spoil(clean)).mean((2, 3, 4)), clean.mean((2, 3, 4)), rtol=0.02)


@both_tasks
def test_an_added_disparity_costs_little_away_from_the_borders(spoil, restore):
    wide = scene((3, 3), (176, 176), disparity=(-0.5, 0.7)) @ LUMA
    step = 8 * wide.shape[2] // spoil(wide).shape[2]
    plain, shifted = (
        np.array([[wide[u, v, 16 - k * (u - 1) :, 16 - k * (v - 1) :][:144, :144] for v in range(3)] for u in range(3)])
        for k in (0, step)
    )
    scores = []
    for clean, k in ((plain, 0), (shifted, step)):
        error = restore(spoil(clean)) - clean
        inner = [error[u, v, 40 + k * (u - 1) :, 40 + k * (v - 1) :][:64, :64] for u, v in np.ndindex(3, 3)]
        scores.append(-10 * np.log10(np.square(inner).mean()))
    assert scores[1] > scores[0] - 0.2


@both_tasks
@pytest.mark.parametrize(("grid", "disparity"), [((3, 3), (0, 0)), ((3, 3), (-7, 13)), ((1, 5), (19, 21))])
def test_other_views_never_hurt(spoil, restore, grid, disparity):
    clean = scene(grid, (96, 96), disparity=disparity) @ LUMA
    given = spoil(clean)
    assert psnr(restore(given), clean) > psnr(each_view_alone(restore, given), clean) - 0.1


@pytest.mark.parametrize(("scale", "sigma", "disparity"), [(4, 0, (-10, 10)), (4, 0, (19, 20)), (1, 30, (19, 20))])
def test_small_views_that_share_little_do_not_hurt_each_other(scale, sigma, disparity):
    def restore(given):
        return lftool.sr(given, scale) if scale > 1 else lftool.denoise(given)

    clean = scene((4, 4), (48 * scale,) * 2, 37, (disparity[0] * scale, disparity[1] * scale)) @ LUMA
    given = degrade(clean, scale, sigma)
    assert psnr(restore(given), clean) > psnr(each_view_alone(restore, given), clean) - 0.1


@both_tasks
@pytest.mark.parametrize("disorder", [lambda x: x[::-1], lambda x: x.swapaxes(0, 1)], ids=["mirrored", "swapped"])
def test_the_result_keeps_the_user_s_view_order(spoil, restore, disorder):
    clean = scene((4, 5), (64, 64))
    given = spoil(clean)
    assert psnr(restore(disorder(given)), disorder(clean)) > psnr(restore(given), clean) - 0.1


def test_a_clean_field_is_not_changed_by_denoising():
    np.testing.assert_allclose(lftool.denoise(scene(), 0), scene(), atol=1e-7)
