import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import lftool
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene

TINY = "--method", "tiny", "--from", "scratch", "--steps", "5"


@pytest.fixture
def here(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lftool.write(scene, "[b]scene.h5")
    return tmp_path


def test_train_and_then_sr_with_only_the_weights(cli, tiny, here):
    result = cli("train", "[b]scene.h5", "--scale", 2, "-o", "w.safetensors", *TINY)
    assert (result.exit_code, result.stdout) == (0, "w.safetensors\n")
    assert "the last rows of [b]scene" in result.stderr
    assert "step 5: loss" in result.stderr
    assert cli("sr", "[b]scene.h5", "--weights", "w.safetensors").exit_code == 0
    step = lftool.read("[b]scene_x2.h5").history[-1]
    assert (step["method"], step["scale"], step["trained_on"]) == ("tiny", 2, ["[b]scene"])

    before = (here / "w.safetensors").read_bytes()
    assert "--force" in cli("train", "[b]scene.h5", "--scale", 2, "-o", "w.safetensors", *TINY).stderr
    assert (
        "is or contains the input" in cli("train", "--from", "w.safetensors", "-o", "w.safetensors", "--force").stderr
    )
    assert (here / "w.safetensors").read_bytes() == before


def test_noisy_captures_alone_train_a_denoiser(cli, tiny, here, scene):
    lftool.write(degrade(scene[:3, :3], 1, 25), "noisy.h5")
    result = cli("train", "noisy.h5", "--noisy", "-o", "w.safetensors", *TINY, "--steps", 100)
    assert result.exit_code == 0
    noisy = degrade(scene, 1, 25, seed=1)
    assert (lftool.denoise(noisy, weights="w.safetensors") - scene).std() < 0.7 * (noisy - scene).std()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "say what to learn"),
        ("--scale 3", "--scale 2 or 4"),
        ("--scale 2 --method bicubic", "cannot be trained"),
        ("--scale 2 --preset paper", "has no paper"),
        ("--scale 2 --noisy", "leave out --scale"),
        ("--sigma 20 --noisy", "captures' own"),
        ("--sigma auto", "--noisy"),
        ("--sigma 0", "learns nothing"),
        ("--sigma 20 --reduction box", "goes with --scale"),
        ("--scale 2 --reduction gaussian:0", "gaussian:S"),
        ("--scale 2 --minutes nan", "above zero"),
        ("--scale 2 --from missing.safetensors", "no file"),
        ("--scale 2 --from [b]scene.h5", "safetensors"),
        ("--scale 2 --set depth=3", "no option"),
        ("--scale 2 --degraded a.h5 --degraded b.h5", "once for each scene"),
        ("--scale 4 --crop 0:20,0:20", "too small"),
        ("--scale 2 --photos .", "holds no PNG"),
        ("--scale 2 -o w.pt", "ends in .safetensors"),
    ],
)
def test_a_wrong_call_is_explained_and_leaves_nothing(cli, here, words, message):
    result = cli("train", "[b]scene.h5", "--steps", 1, "-o", "w.safetensors", *words.split())
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert [path.name for path in here.iterdir()] == ["[b]scene.h5"]


@pytest.mark.parametrize("scale", [2, 3])
def test_the_gaussian_reduction_is_a_blur_and_then_the_mean_of_each_block(scene, scale):
    blurred = gaussian_filter(scene[:1, :1, :48], 1.2, axes=(2, 3))
    wanted = blurred.reshape(1, 1, 48 // scale, scale, 48 // scale, scale, 3).mean((3, 5))
    np.testing.assert_allclose(degrade(scene[:1, :1, :48], scale, reduction="gaussian:1.2"), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("reduction", "asked", "wanted"),
    [
        ("box", "auto", "x2_box"),
        ("gaussian:1", "auto", "x2_box"),
        ("bicubic", "auto", "x2_bicubic"),
        ("box", "bicubic", "x2_bicubic"),
        ("bicubic", "box", "x2_box"),
    ],
)
def test_sr_follows_the_recorded_degradation_unless_told_otherwise(cli, here, scene, reduction, asked, wanted):
    lftool.write(degrade(lftool.LightField.of(scene[:2, :2, :16, :16, 0]), 2, reduction=reduction), "small.h5")
    assert cli("sr", "small.h5", "--scale", 2, "--degradation", asked).exit_code == 0
    assert lftool.read("small_x2.h5").history[-1]["weights"] == [f"{wanted}.safetensors"]


@pytest.mark.parametrize("scale", [2, 4])
def test_each_reduction_is_undone_best_by_its_own_weights_and_the_default_risks_least(scale):
    size = 32 * scale, 32 * scale  # On much fewer pixels, chance outweighs the lead of the right weights.
    clean, by_default, by_mistake = np.asarray(render_scene((3, 3), size, seed=3))[..., 1], [], []
    for right, wrong in ("box", "bicubic"), ("bicubic", "box"):
        small = degrade(clean, scale, reduction=right)
        kinds = right, "auto", wrong
        good, default, bad = (psnr(lftool.sr(small, scale, sigma=0, degradation=kind), clean) for kind in kinds)
        by_default.append(good - default)
        by_mistake.append(good - bad)
    assert 0 < min(by_default) <= max(by_default) < min(by_mistake)
