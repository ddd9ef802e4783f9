import numpy as np
import pytest
import torch
from support import degrade, psnr, scene

import lftool
from lftool.colour import LUMA


@pytest.mark.parametrize("method", ["planes", "reslf"])
@pytest.mark.parametrize("scale", [2, 3, 4, 8])
def test_every_scale_beats_bicubic(method, scale):
    clean = scene((3, 3), (96, 96), disparity=(-1.5, 2))
    small = degrade(clean, scale=scale)
    bicubic = lftool.sr(small, scale, method="bicubic")
    assert psnr(lftool.sr(small, scale, method=method), clean) > psnr(bicubic, clean) + 0.3


def test_a_chain_rounds_once(tmp_path):
    field = lftool.LightField.of((scene(size=(16, 16)) * 255).astype(np.uint8), pixel_size=(1.0, 1.0))
    result = lftool.sr(lftool.denoise(field, 5), 2)
    assert (result.pixels.dtype, result.dtype, result.pixel_size) == (np.float32, np.uint8, (0.5, 0.5))
    assert [step["step"] for step in result.history] == ["denoise", "sr"]
    lftool.write(result, tmp_path / "out.h5")
    np.testing.assert_array_equal(lftool.read(tmp_path / "out.h5"), np.rint(np.asarray(result)).clip(0, 255))


@pytest.mark.parametrize(("gain", "offset"), [(255, 0), (4000, 250), (1e-6, 0), (3e7, -1e7)])
def test_units_do_not_matter(gain, offset):
    noisy = degrade(scene(size=(32, 32)), sigma=15)[..., 0]
    other = noisy * np.float32(gain) + np.float32(offset)
    assert psnr((lftool.denoise(other) - offset) / gain, lftool.denoise(noisy)) > 50
    assert psnr((lftool.denoise(other, f"{gain * 15 / 255}counts") - offset) / gain, lftool.denoise(noisy, 15)) > 50


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"), [("float64", 1, 1e9), ("uint32", 4000, 3e9), ("int64", 4000, -1e12)]
)
@pytest.mark.parametrize("restore", [lftool.denoise, lambda given: lftool.sr(given, 8)], ids=["denoise", "sr"])
def test_an_offset_too_large_for_float32_loses_nothing(restore, dtype, gain, offset):
    noisy = degrade(scene((3, 3), (24, 24)), sigma=15, noise="poisson")[..., 0].astype(float)
    near, far = (restore((noisy * gain + base).astype(kind)) for base, kind in ((10 * gain, float), (offset, dtype)))
    assert far.dtype == dtype
    assert psnr((far - offset) / gain, near / gain - 10) > 45


@pytest.mark.parametrize("method", ["apa", "gaussian"])
def test_floats_up_to_255_are_treated_as_those_up_to_1(method):
    noisy = degrade(scene(size=(24, 24)), sigma=50)[..., 0]
    result = lftool.denoise(lftool.LightField.of(noisy * 255, white=255), 50, method=method)
    assert psnr(np.asarray(result)[..., 0] / 255, lftool.denoise(noisy, 50, method=method)) > 55


def test_white_sets_the_unit_of_sigma_and_nothing_else():
    noisy = (degrade(scene(size=(24, 24)), sigma=10) * 800 + 100).astype(np.uint16)
    ten_bits, sixteen = lftool.LightField.of(noisy, white=1020), lftool.LightField.of(noisy)
    np.testing.assert_array_equal(lftool.denoise(ten_bits, 8), lftool.denoise(sixteen, "32counts"))
    np.testing.assert_array_equal(lftool.sr(ten_bits, 2, method="reslf"), lftool.sr(sixteen, 2, method="reslf"))


def test_chroma_follows_the_luma():
    clean = scene()
    small = degrade(clean, scale=2)
    result, bicubic = lftool.sr(small, 2, degradation="bicubic"), lftool.sr(small, 2, method="bicubic")
    assert psnr(result @ LUMA, lftool.sr(small @ LUMA, 2, degradation="bicubic")) > 55
    assert psnr(result, clean) > psnr(bicubic + ((result - bicubic) @ LUMA)[..., None], clean) + 0.15


def test_sr_removes_noise_from_luma_and_chroma():
    clean = scene(size=(64, 64))
    noisy = degrade(clean, scale=2, sigma=20)
    errors = [result - clean for result in (lftool.sr(noisy, 2), lftool.sr(noisy, 2, sigma=0))]
    luma, chroma = [(e @ LUMA).std() for e in errors], [(e[..., 0] - e[..., 2]).std() for e in errors]
    assert luma[0] < 0.6 * luma[1] and chroma[0] < 0.4 * chroma[1]


def test_the_ensemble_gains():
    clean = scene((3, 4), (32, 40))
    small, noisy = degrade(clean, scale=2), degrade(clean, sigma=20)
    assert psnr(lftool.sr(small, 2, ensemble=True), clean) > psnr(lftool.sr(small, 2), clean) + 0.03
    assert psnr(lftool.denoise(noisy, ensemble=True), clean) > psnr(lftool.denoise(noisy), clean) + 0.03


@pytest.mark.parametrize(("sigma", "warns"), [(5, True), (15, False), (70, True)])
def test_a_sigma_far_from_the_measured_one_is_warned_of(caplog, sigma, warns):
    lftool.denoise(degrade(scene(), sigma=20), sigma, method="gaussian")
    assert ("the noise measures" in caplog.text) == warns


@pytest.mark.parametrize("bad", [np.zeros((5, 8, 8)), np.zeros((5, 5, 0, 8)), np.zeros((2, 2, 8, 8), complex), "x.h5"])
def test_what_is_no_light_field_is_refused(bad):
    with pytest.raises(lftool.LFToolError):
        lftool.sr(bad, 2)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_a_tensor_gives_a_tensor(dtype):
    tensor = torch.tensor(scene((3, 3), (16, 16)) * 255).to(dtype).requires_grad_(dtype.is_floating_point)
    result = lftool.sr(tensor, 2, method="bicubic", device=torch.device("cpu"), memory=64e9)
    assert result.dtype == dtype
    expected = lftool.sr(tensor.detach().float().numpy(), 2, method="bicubic")
    np.testing.assert_allclose(
        result.float().numpy(), expected if dtype.is_floating_point else expected.clip(0, 255), atol=1
    )


@pytest.mark.parametrize(("shape", "advice"), [((5, 5, 3, 16, 16), "move them"), ((25, 16, 16, 3), "reshape it")])
def test_an_array_with_other_axes_is_not_restored_along_the_wrong_ones(shape, advice):
    with pytest.raises(lftool.LFToolError, match=advice):
        lftool.sr(np.zeros(shape), 2)
    assert lftool.sr(lftool.LightField.of(np.zeros(shape)), 2, method="bicubic").size == (2 * shape[2], 2 * shape[3])


def test_a_misspelt_option_is_named():
    with pytest.raises(lftool.LFToolError, match="unknown option 'devise'"):
        lftool.denoise(scene(), devise="cpu")


@pytest.mark.parametrize(("dtype", "white"), [(np.int64, 255), (np.int32, 65535), (np.uint32, 255)])
def test_wide_integers_behave_as_the_narrow_ones_that_they_hold(dtype, white):
    noisy = (degrade(scene((3, 3), (24, 24)), sigma=20).clip(0, 1) * white).astype(np.min_scalar_type(white))
    result = lftool.denoise(noisy.astype(dtype), 20)
    np.testing.assert_array_equal(result.clip(0, white), lftool.denoise(noisy, 20))


@pytest.mark.parametrize("gain", [1e-30, 1e30])
def test_extreme_units_do_not_matter_to_sr(gain):
    noisy = degrade(scene((3, 3), (24, 24)), sigma=15)
    assert psnr(lftool.sr(noisy * np.float32(gain), 2) / np.float32(gain), lftool.sr(noisy, 2)) > 50
