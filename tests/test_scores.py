"""The shipped weights keep their scores on real scenes, through the whole engine at its default precision."""

import numpy as np
import pytest
from support import degrade, psnr

import lftool
from lftool.analysis.view_order import order_index
from lftool.quality.metrics import evaluate
from lftool.quality.scoring import as_grey

TOLERANCE = 0.03


def central(data, name, views=5):
    field = lftool.read(data / "scenes" / name, views=views)
    return lftool.LightField.of(np.asarray(field, np.float32) / field.white)


@pytest.mark.parametrize(
    ("name", "method", "scale", "expected"),
    [
        ("knights", "planes", 4, 32.01),
        ("knights", "planes", 2, 38.26),
        ("eslf", "planes", 4, 33.56),
        ("bedroom", "planes", 2, 39.88),
        ("bedroom", "reslf", 4, 34.32),
        ("eslf", "reslf", 2, 41.22),
    ],
)
def test_super_resolution(data, name, method, scale, expected):
    clean = central(data, name)
    small = degrade(clean, scale=scale)
    ours, bicubic = (
        evaluate(lftool.sr(small, scale, method=each), clean, geometry=False, channel="luma")
        for each in (method, "bicubic")
    )
    assert ours.psnr > expected - TOLERANCE
    assert (ours.view_psnr > bicubic.view_psnr).all()


@pytest.mark.parametrize(("name", "sigma", "expected"), [("bedroom", 10, 41.18), ("eslf", 50, 34.45)])
def test_denoising(data, name, sigma, expected):
    clean = central(data, name)
    assert psnr(lftool.denoise(degrade(clean, sigma=sigma), sigma), clean) > expected - TOLERANCE


def test_apa_beats_its_stages_and_keeps_parallax_better(data):
    clean = as_grey(central(data, "bedroom", 8))
    noisy = degrade(clean, sigma=20)
    apa, syn, mean = (evaluate(lftool.denoise(noisy, 20, method=m), clean) for m in ("apa", "apa-syn", "average"))
    assert apa.psnr > 35.94 - TOLERANCE and syn.psnr > 35.17 - TOLERANCE
    assert mean.psnr == pytest.approx(29.68, abs=TOLERANCE)
    assert apa.parallax.area > syn.parallax.area > mean.parallax.area


@pytest.mark.parametrize("order", ["mirror-u", "swap", "serpentine-rows"])
def test_a_disordered_copy_scores_like_the_clean_one(data, order):
    clean = np.asarray(central(data, "bedroom"))
    index = tuple(np.moveaxis(order_index((5, 5), order), -1, 0))
    small = degrade(clean, scale=4)
    assert psnr(lftool.sr(small[index], 4), clean[index]) == pytest.approx(psnr(lftool.sr(small, 4), clean), abs=0.05)
