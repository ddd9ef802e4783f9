import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lftool import LFToolError, LightField
from lftool.colour import OPPONENT
from lftool.quality.degrade import degrade, true_noise
from lftool.quality.noise import Lenslet, lenslet_noise
from lftool.quality.reduction import reduce

NOISES = ("white", "poisson", "lenslet")


def random_field(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def correlation(noise, axis):
    noise = np.moveaxis(noise, axis, 0)
    return np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1]


@given(st.sampled_from([2, 3, 4, 5, 8]), st.integers(8, 40), st.integers(8, 40))
def test_bicubic_is_pillows_on_a_mirrored_picture(scale, height, width):
    view = random_field(height, width)
    cut = view[: height - height % scale, : width - width % scale]
    mirrored = Image.fromarray(np.pad(cut, 2 * scale, "symmetric"))
    expected = np.asarray(mirrored.resize([n // scale for n in mirrored.size], Image.Resampling.BICUBIC))[2:-2, 2:-2]
    assert degrade(view[None, None], scale)[0, 0] == pytest.approx(expected, abs=1e-6)


def test_box_is_the_mean_of_each_block():
    field = random_field(2, 3, 13, 10, 2)
    expected = field[:, :, :12, :9].reshape(2, 3, 4, 3, 3, 3, 2).mean((3, 5))
    assert degrade(field, 3, reduction="box") == pytest.approx(expected, abs=1e-6)


def test_a_batch_of_tensors_reduces_as_each_field_does():
    batch = random_field(2, 2, 2, 16, 12, 3)
    assert reduce(torch.from_numpy(batch), 4)[1].numpy() == pytest.approx(degrade(batch[1], 4), abs=1e-6)


def test_white_noise_is_numpys_stream_unclipped_and_unrounded():
    field = (255 * random_field(3, 2, 7, 5, 3)).astype(np.uint8)
    expected = field + 20 * np.random.default_rng(3).standard_normal(field.shape, np.float32)
    assert np.array_equal(degrade(field, sigma=20, seed=3), expected)
    assert np.array_equal(degrade(field, sigma="20counts", seed=3), expected)


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("noise", NOISES)
def test_the_true_model_describes_the_noise(noise, channels):
    ramp = np.linspace(50, 3000, 64, dtype=np.float32)[:, None]
    clean = LightField.of(np.broadcast_to(ramp, (5, 5, 96, 64, channels)), white=4095)
    noisy = degrade(clean, sigma=10, noise=noise)
    model, added = true_noise(noisy), np.asarray(noisy) - np.asarray(clean)
    added = added @ OPPONENT.T if channels == 3 else added
    assert model.level == pytest.approx(10 / 255 * 4095)
    for c in range(channels):
        unit = added[..., c] / np.interp(ramp[:, 0], model.brightness[:, c], model.sigma[0, 0, :, c])
        # By the median, since a lenslet camera's hot pixels come on top of σ.
        for part in np.split(unit, 4, axis=3):
            assert np.median(np.abs(part)) / 0.6745 == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_seeded_and_touches_nothing_else(noise):
    pixels = random_field(2, 2, 8, 8, 4)
    field, state = LightField.of(pixels.copy(), extra="alpha", pixel_size=(1, 1)), torch.get_rng_state()
    first, again, other = (degrade(field, 1, 20, noise=noise, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.array_equal(field, pixels) and np.array_equal(first.pixels[..., 3], pixels[..., 3])
    assert torch.equal(state, torch.get_rng_state())
    assert json.loads(json.dumps(first.history))[-1].items() >= {"step": "degrade", "noise": noise, "sigma": 20}.items()
    assert degrade(field, 3).pixel_size == (3, 3)


def test_lenslet_noise_has_a_lytros_correlations():
    noise = degrade(np.zeros((9, 9, 48, 48, 3), np.float32), sigma=10, noise="lenslet") @ OPPONENT.T
    assert [correlation(noise[..., 0], axis) for axis in range(4)] == pytest.approx([0.52, 0.52, 0, 0.36], abs=0.04)
    assert correlation(noise[..., 1], 0) == pytest.approx(0.76, abs=0.05)


def test_each_field_of_a_batch_may_have_its_own_camera():
    on = torch.tensor([0.0, 1.0]).view(2, 1, 1, 1, 1, 1)
    camera = Lenslet(0.65 * on, 0.96 * on, 0.2 * on, 0.2 * on, 0 * on)
    white, spread = lenslet_noise(torch.empty(2, 5, 5, 32, 32, 3), camera, torch.Generator().manual_seed(0)).numpy()
    assert (white.std(), spread.std()) == pytest.approx((1, 1), abs=0.03)
    assert all(abs(correlation(white, axis)) < 0.03 and correlation(spread, axis) > 0.3 for axis in range(4))


@pytest.mark.parametrize(
    "wrong",
    [{"scale": 0}, {"scale": 9}, {"sigma": -1}, {"sigma": "auto"}, {"noise": "pink"}, {"reduction": ""}, {"seed": -1}],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(LFToolError):
        degrade(random_field(2, 2, 8, 8), **wrong)
