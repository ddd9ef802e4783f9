import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from lftool import LightField, read, write
from lftool.render import render_scene


@pytest.fixture(scope="module")
def scene():
    return np.rint(np.asarray(render_scene(size=(64, 80), disparity=(1, 1), layers=1)) * 255).astype(np.uint8)


def test_info_measures_order_light_disparity_and_noise(scene, cli, tmp_path):
    pixels = scene[:, ::-1] + np.random.default_rng(0).normal(0, 5, scene.shape)
    pixels[0, 0] = 0
    write(LightField.of(pixels, dtype=np.uint8), tmp_path / "[red]f.h5", dtype="uint16")
    facts = json.loads(cli("info", tmp_path / "[red]f.h5", "--json").stdout)
    assert [facts[key] for key in ("grid", "size", "channels", "dtype")] == [[5, 5], [64, 80], 3, "uint16"]
    assert facts["view_order"].startswith("mirror")
    assert (facts["lit_views"], facts["lit"][0][0]) == (24, False)
    assert np.abs(facts["disparity"]) == pytest.approx([1, 1], abs=0.15)
    assert facts["sigma"] == pytest.approx(5, rel=0.15)
    text = cli("info", tmp_path / "[red]f.h5").stdout
    assert "[red]f.h5" in text
    assert ". # # # #" in text


def test_reorder_writes_the_corrected_grid(scene, cli, tmp_path):
    snake = scene.copy()
    snake[1::2] = snake[1::2, ::-1]
    write(snake, tmp_path / "in")
    assert "serpentine-rows" in cli("convert", tmp_path / "in", tmp_path / "out", "--reorder").stderr
    assert_array_equal(read(tmp_path / "out"), scene)


@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(1 / 255)])
def test_refocus_writes_an_ordinary_picture(scale, scene, cli, tmp_path):
    write(scene * scale, tmp_path / "f.h5")
    errors = []
    for disparity in 1, -1:
        assert cli("convert", tmp_path / "f.h5", tmp_path / "f.png", "--refocus", disparity, "--force").exit_code == 0
        errors.append(np.abs(np.asarray(Image.open(tmp_path / "f.png"), int) - scene[2, 2]).mean())
    assert errors[0] < 0.5 < 5 < errors[1]


def test_a_gif_sweeps_the_views(scene, cli, tmp_path):
    write(scene.astype(np.uint16) * 8, tmp_path / "dim.h5")
    assert cli("convert", tmp_path / "dim.h5", tmp_path / "f.gif").exit_code == 0
    with Image.open(tmp_path / "f.gif") as gif:
        assert (gif.size, gif.info["loop"]) == ((80, 64), 0)
        assert gif.n_frames >= 8
        assert np.asarray(gif.convert("RGB")).max() > 220


@pytest.mark.parametrize("words", ["--grid 5by5", "--axes uvhh", "--crop 1:2", "--dtype bool", "--view-order up"])
def test_a_wrong_option_is_a_usage_error(words, cli, tmp_path):
    result = cli("convert", tmp_path / "f.h5", tmp_path / "g.h5", *words.split())
    assert result.exit_code == 2
    assert words.split()[0] in result.stderr
