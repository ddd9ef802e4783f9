import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lftool import LFToolError, LightField
from lftool.quality.difference import difference
from lftool.quality.metrics import evaluate, psnr
from lftool.render import render_scene

WANG = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}


def noisy_pair(grid=(3, 3), size=(24, 28), channels=3):
    random = np.random.default_rng(0)
    clean = random.random((*grid, *size, channels), np.float32).cumsum(3) / size[1]
    return clean + random.normal(0, 0.03, clean.shape).astype(np.float32), clean


def per_view(metric, result, reference, **settings):
    pairs = zip(result.astype(float), reference.astype(float), strict=True)
    return np.array([[metric(b, a, **settings) for a, b in zip(*row, strict=True)] for row in pairs])


@given(st.integers(1, 3), st.integers(1, 3), st.integers(11, 60), st.integers(11, 60), st.integers(1, 4))
def test_views_agree_with_scikit_image(rows, columns, height, width, channels):
    result, clean = noisy_pair((rows, columns), (height, width), channels)
    scores = evaluate(result, clean)
    expected = per_view(peak_signal_noise_ratio, result, clean, data_range=1)
    assert scores.view_psnr == pytest.approx(expected, abs=1e-4)
    assert psnr(result, clean, 1) == pytest.approx(expected.mean(), abs=1e-4)
    expected = per_view(structural_similarity, result, clean, channel_axis=2, **WANG)
    assert scores.view_ssim == pytest.approx(expected, abs=1e-5)


def test_views_of_several_bands_agree_with_scikit_image():
    result, clean = noisy_pair((1, 2), (333, 701), 1)
    scores = evaluate(result, clean)
    assert scores.view_psnr == pytest.approx(per_view(peak_signal_noise_ratio, result, clean, data_range=1), abs=1e-4)
    expected = per_view(structural_similarity, result, clean, channel_axis=2, **WANG)
    assert scores.view_ssim == pytest.approx(expected, abs=1e-5)


def test_basiclfsr_protocol_scores_central_luma_with_range_two():
    result, clean = noisy_pair((8, 7), (23, 26))
    a, b = (rgb2ycbcr(field[1:6, 1:6, :20, :24])[..., 0] / 255 for field in (result, clean))
    scores = evaluate(result, clean, protocol="basiclfsr")
    assert scores.view_psnr == pytest.approx(per_view(peak_signal_noise_ratio, a, b, data_range=1), abs=1e-4)
    expected = per_view(structural_similarity, a, b, gaussian_weights=True, data_range=2)
    assert scores.view_ssim == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("grid, size, windows", [((4, 9), (14, 21), (7, 3)), ((5, 3), (90, 330), (3, 5))])
def test_epi_ssim_agrees_with_scikit_image(grid, size, windows):
    result, clean = (field[..., 0] for field in noisy_pair(grid, size, 1))
    means = [
        per_view(structural_similarity, result.transpose(axes), clean.transpose(axes), win_size=n, data_range=1).mean()
        for axes, n in zip([(0, 2, 1, 3), (1, 3, 0, 2)], windows, strict=True)
    ]
    assert evaluate(result, clean).epi_ssim == pytest.approx(np.mean(means), abs=2e-5)


def test_parallax_curve_counts_as_the_definition_does():
    result, clean = ((255 * field[..., 0].clip(0, 1)).astype(np.uint8) for field in noisy_pair((4, 4), (150, 500), 1))
    found, true = (np.abs(field - field[1, 1].astype(int)) for field in (result, clean))
    curve = evaluate(result, clean).parallax
    hits = np.array([(found[true > 5] > t).sum() for t in curve.thresholds])
    assert curve.recall == pytest.approx(hits / (true > 5).sum())
    assert curve.precision == pytest.approx(hits / [(found > t).sum() for t in curve.thresholds])


def test_losing_the_parallax_shows_in_the_curve_and_the_epis():
    clean = np.asarray(render_scene((5, 5), (40, 40)))
    flat = evaluate(np.broadcast_to(clean.mean((0, 1)), clean.shape), clean)
    noisy = evaluate(clean + np.random.default_rng(0).normal(0, 0.004, clean.shape), clean)
    assert flat.parallax.area < 0.7 and noisy.parallax.area > 0.95
    assert flat.epi_ssim < 0.8 < noisy.epi_ssim


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (1, 2, 3, 2), (2, 1, 1, 30), (3, 3, 12, 12)])
def test_identical_fields_give_strict_json(shape):
    field = np.random.default_rng(0).random(shape)
    scores = evaluate(field, field)
    written = json.loads(json.dumps(scores.as_json(), allow_nan=False))
    assert scores.psnr == np.inf and written["psnr"] is None
    assert written["ssim"] == 1 and written["identical_views"] == shape[0] * shape[1]
    assert scores.parallax is None or scores.parallax.area == 1


def test_one_identical_view_leaves_the_mean_finite():
    result, clean = noisy_pair()
    result[0, 0] = clean[0, 0]
    assert evaluate(result, clean).psnr == pytest.approx(20 * np.log10(1 / 0.03), abs=0.1)


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x / 255,
        lambda x: x.astype(np.float32),
        lambda x: LightField.of(x.astype(np.uint16) * 4, white=1020),
        lambda x: LightField.of(np.concatenate([x, x[..., :1]], 4), extra="alpha"),
    ],
)
def test_the_same_pictures_score_alike_however_they_are_stored(stored):
    result, clean = ((255 * field.clip(0, 1)).astype(np.uint8) for field in noisy_pair())
    expected = evaluate(result, clean)
    for scores in (evaluate(stored(result), clean), evaluate(result, stored(clean))):
        assert (scores.psnr, scores.ssim) == pytest.approx((expected.psnr, expected.ssim), abs=1e-4)


def test_a_difference_does_not_speak_of_psnrs_peak(caplog):
    difference(*(LightField.of(255 * each) for each in noisy_pair()))
    assert not caplog.text


def test_floats_far_above_their_white_are_pointed_out(caplog):
    result, clean = noisy_pair()
    evaluate(result, clean)
    assert not caplog.text
    evaluate(255 * result, 255 * clean)
    assert "--white" in caplog.text


def test_border_and_the_cut_of_a_reduction():
    result, clean = noisy_pair(size=(27, 30))
    expected = evaluate(result[:, :, 2:22, 2:26], clean[:, :, 2:22, 2:26])
    assert evaluate(result[:, :, :24, :28], clean, border=2).psnr == expected.psnr


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda x: x[:2], "--views 2x3"),
        (lambda x: x[:, :, ::2, ::2], "--scale 2"),
        (lambda x: x[..., :1], "1 channels"),
        (lambda x: np.where(np.arange(3)[:, None, None, None] == 1, np.nan, x), "view 0,1 of the result"),
    ],
)
def test_fields_that_do_not_match_are_refused(spoil, message):
    result, clean = noisy_pair()
    with pytest.raises(LFToolError, match=message):
        evaluate(spoil(result), clean)


def test_memory_does_not_grow_with_the_field(monkeypatch):
    monkeypatch.setattr("lftool.quality.metrics.MOST_THREADS", 1)
    field = np.broadcast_to(np.random.default_rng(0).integers(0, 255, (256, 256, 1), np.uint8), (11, 11, 256, 256, 1))
    tracemalloc.start()
    evaluate(field, field)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < field.size * 4 / 3
