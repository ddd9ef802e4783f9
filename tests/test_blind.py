"""Noise models on tiles, and blind runs from end to end."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import lftool
from lftool.colour import OPPONENT
from lftool.engine.noise import sigma_left, sigma_map, unclip
from lftool.quality.degrade import degrade, true_noise
from lftool.quality.metrics import psnr
from lftool.render import render_scene

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/blind_noise.py"))
in_bytes = BENCHMARK["in_bytes"]


def tables(channels):
    brightness = np.tile(np.float32([0.1, 0.2, 0.5, 0.9])[:, None], channels)
    return brightness, np.random.default_rng(0).uniform(0.02, 0.1, (2, 3, 4, channels)).astype(np.float32)


def uniform(sigma, channels=1):
    return np.zeros((1, channels), np.float32), np.full((1, 1, 1, channels), sigma, np.float32)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("light", [-1, 0.15, 0.5, 0.7, 2])
def test_the_map_follows_the_tables(channels, light):
    brightness, sigma = tables(channels)
    expected = np.apply_along_axis(lambda curve: np.interp(light, brightness[:, 0], curve), 2, sigma)
    found = sigma_map(torch.full((2, 3, 4, 1, channels), float(light)), brightness, sigma)
    assert found[:, :, 0, 0].numpy() == pytest.approx(expected, abs=1e-6)


def test_a_flat_curve_gives_a_small_map():
    assert sigma_map(torch.rand(1, 1, 9, 9, 3), *uniform(0.1, 3)).shape == (1, 1, 1, 1, 3)


@pytest.mark.parametrize("limits", [(0, 1), (0, np.inf), (-np.inf, 1)])
def test_tiles_agree_with_the_whole_on_any_device(limits):
    pixels = torch.rand(2, 3, 12, 12, 3, generator=torch.Generator().manual_seed(0))
    before = pixels.clone()
    for apply in (lambda x: sigma_left(x, *tables(3), limits), lambda x: unclip(x, *tables(3), limits)):
        torch.testing.assert_close(apply(pixels[:, :, 3:9, 2:8])[:, :, 1:-1, 1:-1], apply(pixels)[:, :, 4:8, 3:7])
        assert apply(pixels.to("meta")).shape == pixels.shape
    assert torch.equal(pixels, before)


@pytest.mark.parametrize("colour", [(0, 0.03, 0.1), (0.2, 0.5, 0.95), (1, 0.9, 0.01)])
def test_the_mean_and_spread_of_clipped_noise(colour):
    clipped = np.random.default_rng(0).normal(colour, 0.1, (200_000, 3)).clip(0, 1)
    mean = torch.tensor(clipped.mean(0), dtype=torch.float32).view(1, 1, 1, 1, 3)
    assert unclip(mean, *uniform(0.1, 3), (0, 1)).flatten().tolist() == pytest.approx(colour, abs=0.0015)
    spread = sigma_left(mean, *uniform(0.1, 3), (0, 1))
    assert spread.flatten().tolist() == pytest.approx((clipped @ OPPONENT.T).std(0), rel=0.02)


def test_without_noise_nothing_is_unclipped():
    pixels = torch.tensor([-0.5, 0, 0.3, 1, 2]).view(1, 1, 1, 5, 1)
    torch.testing.assert_close(unclip(pixels, *uniform(0), (0, 1)), pixels)


@pytest.mark.parametrize(("noise", "sigma", "margin"), [("white", 5, 0.15), ("poisson", 15, 0.4), ("lenslet", 15, 0.4)])
def test_blind_is_as_good_as_told(noise, sigma, margin):
    clean = in_bytes(render_scene(size=(64, 64), seed=4))
    degraded = degrade(clean, sigma=sigma, noise=noise)
    blind, told = (psnr(lftool.denoise(in_bytes(degraded), given), clean) for given in ("auto", true_noise(degraded)))
    assert blind > told - margin


def test_clipped_shadows_keep_their_level():
    scene = render_scene(size=(48, 48), seed=4)
    clean = in_bytes(scene.replace(pixels=scene.pixels / 5))
    saved = in_bytes(degrade(clean, sigma=40))
    assert saved.pixels.mean() > clean.pixels.mean() + 5
    assert np.asarray(lftool.denoise(saved)).mean() == pytest.approx(clean.pixels.mean(), abs=1)


def test_a_clean_scene_is_left_alone():
    clean = in_bytes(render_scene(size=(64, 64), seed=5))
    assert psnr(lftool.denoise(clean), clean) > 48


@pytest.mark.parametrize("camera", [((2, 200), 0.5, 0, 0), ((5, 2000), 10, 100, 2)])
def test_beads_keep_their_light_and_none_appears(camera):
    count, worst, ghost = BENCHMARK["bead_scores"](*camera)
    assert count >= 8
    assert worst < 0.05
    assert ghost < 2.5


def test_real_lytro_noise_falls_and_edges_stay(data):
    wall = lftool.read(data / "scenes/wall")
    before, after = np.asarray(wall), np.asarray(lftool.denoise(wall))
    assert BENCHMARK["wall_noise"](after) < BENCHMARK["wall_noise"](before) / 4
    assert BENCHMARK["edge_width"](after) < 1.1 * BENCHMARK["edge_width"](before)


def test_rows_of_views_may_differ_in_whether_brightness_matters():
    brightness, sigma = np.array([[0], [1]], np.float32), np.full((2, 1, 2, 1), 0.1, np.float32)
    sigma[1, :, 1] = 0.3
    spread = sigma_left(torch.full((2, 1, 4, 4, 1), 0.5), brightness, sigma, None)
    np.testing.assert_allclose(spread.flatten(1), [[0.1] * 16, [0.2] * 16], rtol=1e-5)
