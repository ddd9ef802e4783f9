from types import SimpleNamespace

import numpy as np
import pytest

import lftool
from lftool.explore import refocus, sweep
from lftool.quality.metrics import evaluate


def test_dragging_on_the_pad_moves_through_the_views_and_dark_ones_are_marked(user, noisy):
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    pixels = noisy.pixels.copy()
    pixels[0, 4] = 0
    user.viewer.add_image(pixels, rgb=True)
    pad = user.widget("Explore").pad
    drawn = pad.grab().toImage()
    shades = np.array([drawn.pixelColor(pad.cell(*view).center().toPoint()).value() for view in np.ndindex(5, 5)])
    assert np.flatnonzero(shades < 60).tolist() == [4]
    QTest.mousePress(pad, Qt.MouseButton.LeftButton, pos=pad.cell(0, 1).center().toPoint())
    assert user.viewer.dims.current_step[:2] == (0, 1)
    QTest.mouseMove(pad, pad.cell(4, 9).center().toPoint())
    QTest.mouseRelease(pad, Qt.MouseButton.LeftButton)
    assert user.viewer.dims.current_step[:2] == pad.view == (4, 4)


def test_the_epis_follow_the_cursor_until_a_point_is_pinned(user, folder, noisy):
    viewer, layer, epis = user.viewer, user.open(folder), user.widget("Explore").epis
    layer.translate = 0, 0, 100, 0
    viewer.dims.set_current_step(0, 1)

    def check(y, x):
        user.settle()
        np.testing.assert_array_equal(epis.horizontal.pixels, noisy.pixels[1, :, y])
        np.testing.assert_array_equal(epis.vertical.pixels, noisy.pixels[:, 2, :, x])

    viewer.cursor.position = 1, 2, 107, 30
    check(7, 30)
    viewer.cursor.position = 1, 2, -50, 500
    check(0, 47)
    viewer.mouse_drag_callbacks[-1](viewer, SimpleNamespace(modifiers=["Shift"], position=(1, 2, 120, 5)))
    viewer.cursor.position = 1, 2, 107, 30
    check(20, 5)
    marker = viewer.layers["EPI point"]
    assert marker.data_to_world(marker.data[0]) == (120, 5) and viewer.layers.selection.active is layer
    epis.follow.setChecked(True)
    assert not marker.visible


@pytest.mark.parametrize("channels", [3, 1, 2])
def test_refocusing_shows_the_cores_picture_until_a_view_is_chosen(user, clean, tmp_path, channels):
    field = lftool.LightField.of(clean.pixels[..., :channels])
    lftool.write(field, tmp_path / "a.h5")
    user.open(tmp_path / "a.h5")
    explore = user.widget("Explore")
    for depth in 0.3, -0.2, 1.0:
        explore.refocus.disparity.setValue(depth)
    explore.refocus.aperture.setValue(0.5)
    user.settle()
    _, picture = user.viewer.layers
    np.testing.assert_array_equal(picture.data, refocus(field, 1.0, 0.5)[..., slice(3) if channels == 3 else 0])
    user.viewer.dims.set_current_step(user.viewer.dims.ndim - 3, 0)
    assert not picture.visible


def test_the_sweep_follows_the_cores_path(user, folder, noisy):
    user.open(folder)
    explore, visited, path = user.widget("Explore"), [], sweep(noisy)
    explore.frames.timeout.connect(lambda: visited.append(user.viewer.dims.current_step[:2]))
    explore.sweep.click()
    user.wait(lambda: len(visited) >= 4)
    assert visited[:4] == path[:4]
    user.viewer.layers.clear()
    assert not explore.frames.isActive()


def test_compare_flips_subtracts_and_scores(user, folder, clean, noisy):
    viewer = user.viewer
    a, b = user.open(folder), viewer.add_image(clean.pixels, name="clean", rgb=True)
    cover, compare = viewer.add_image(np.zeros((5, 5, 10, 12, 3)), rgb=True), user.widget("Compare")
    user.click(compare.flip_button)
    assert "two different" in compare.error.text()
    compare.a.choose(a)
    compare.b.choose(b)
    for wanted in a, b, a:
        user.click(compare.flip_button)
        assert [layer for layer in viewer.layers if layer.visible] == [wanted]

    user.click(compare.difference_button)
    np.testing.assert_allclose(viewer.layers["my scene - clean"].data, noisy.pixels - 255 * clean.pixels, atol=1e-4)

    compare.b.choose(cover)
    user.click(compare.difference_button)
    assert "differ in size" in compare.error.text()
    compare.reference.choose(b)
    user.click(compare.score_button)
    scores, sheet = evaluate(noisy, clean), compare.sheet
    assert sheet.isVisible() and sheet.cells[0]["psnr"].text() == f"{scores.psnr:.2f} dB"
    assert sheet.maps[0].words[1, 3] == f"{scores.view_psnr[1, 3]:.1f}"
    assert sheet.cells[1]["psnr"].text() == "-" and "10x12" in sheet.ranges[1].text()
