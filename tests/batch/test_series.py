from pathlib import Path

import numpy as np
import pytest
from support import psnr, scene

import lftool
from lftool.batch.series import survey_series
from lftool.engine.job import Job

X2 = "--scale", 2, "--method", "bicubic"


def film(gains, sigmas):
    random, clean = np.random.default_rng(0), scene((3, 3), (40, 40))
    frames = (gain * clean + random.normal(0, sigma, clean.shape) for gain, sigma in zip(gains, sigmas, strict=True))
    return [lftool.LightField.of(frame.astype(np.float32)) for frame in frames]


@pytest.mark.parametrize(
    ("gains", "sigmas"),
    [
        ([0, 0, 0, 0, 1], [0, 0, 0, 0, 0.05]),
        ([0, 0, 0, 1, 1], [0.01, 0.01, 0.01, 0.05, 0.05]),
        ([1, 1, 1, 1], [0, 0.05, 0.05, 0.05]),
        ([1, 1, 1, 1], [0.05, 0.05, 0.2, 0.05]),
        ([9, 1, 1, 1, 1, 1, 1], [0.2, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05]),
    ],
)
def test_the_noise_is_that_of_a_typical_frame(gains, sigmas):
    assert survey_series(Job("denoise"), film(gains, sigmas)).noise.level == pytest.approx(0.05, rel=0.2)


def test_the_intensity_scale_spans_all_frames():
    frames = film([100, 4000, 900], [0, 0, 0])
    found = survey_series(Job("denoise", sigma=0), frames)
    assert found.low + found.span == pytest.approx(np.max(frames[1].pixels))


def test_a_blank_start_spoils_nothing_and_equal_frames_stay_equal(fields, cli):
    blank, noisy = film([0, 1], [0, 0.08])
    lftool.write([blank, noisy, noisy], "film.h5")
    result = cli("denoise", "film.h5")
    assert result.stderr.count("planes on") == result.stderr.count("noise: sigma") == 1
    _, second, third = map(np.asarray, lftool.read_series("film_denoised.h5"))
    assert psnr(second, scene((3, 3), (40, 40))) > 28 and np.array_equal(second, third)


@pytest.mark.parametrize("name", ["film.h5", "film.zarr", "film.tif", "film.mat", "film"])
def test_a_stopped_series_goes_on_where_it_was(name, fields, cli, is_enlarged, monkeypatch):
    pixels, call, calls = fields(name, frames=6)[name], Job.__call__, []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return call(*arguments)

    monkeypatch.setattr(Job, "__call__", counted)
    assert cli("sr", name, *X2).exit_code == 130
    result = cli("sr", name, *X2)
    assert len(calls) == 7 and len(list(Path().iterdir())) == 2
    assert is_enlarged(result.stdout.strip(), pixels)


def test_frames_made_with_other_options_are_not_used(fields, cli, monkeypatch):
    pixels = fields("film.h5", frames=3)["film.h5"]
    with monkeypatch.context() as patch:
        patch.setattr("lftool.batch.work.Work.join", lambda _: exec("raise KeyboardInterrupt"))
        assert cli("denoise", "film.h5", "--method", "gaussian").exit_code == 130
    assert cli("denoise", "film.h5", "--method", "average", "--dtype", "uint16").exit_code == 0
    last = lftool.read_series("film_denoised.h5")[2]
    np.testing.assert_allclose(last.pixels[0, 0], pixels[2].mean((0, 1)) * 257, atol=0.6)
    assert (last.white, last.history[-1]["method"], len(list(Path().iterdir()))) == (65535, "average", 2)


def test_nan_in_a_late_frame_is_refused_before_the_work(fields, cli):
    lftool.write(film([1, 1, np.nan], [0, 0, 0]), "film.h5")
    assert "frame 2: view (0, 0) has NaN" in cli("sr", "film.h5", *X2).stderr
    assert list(Path().iterdir()) == [Path("film.h5")]
