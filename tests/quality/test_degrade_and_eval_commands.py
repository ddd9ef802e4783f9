import json
import shutil

import numpy as np
import pytest

import lftool
from lftool.io.files import read_series
from lftool.quality.degrade import degrade
from lftool.quality.metrics import evaluate


@pytest.mark.parametrize("name", ["out.h5", "out.npy", "out.tif", "out"])
def test_degrade_writes_unrounded_floats_in_the_inputs_units(cli, scenes, clean, name):
    assert cli("degrade", "scenes/one.h5", "-o", name, "--scale", 2, "--sigma", 50, "--seed", 4).exit_code == 0
    field = lftool.read(name)
    assert np.array_equal(field, degrade(clean, 2, 50, seed=4)) and np.min(field) < 0
    assert field.white == 255 and field.history[-1]["scale"] == 2


def test_degrade_rounds_only_where_it_must_or_is_told_to(cli, scenes, clean):
    expected = degrade(clean, sigma=20).clip(0, 255).round()
    run = cli("degrade", "scenes/one.h5", "-o", "out.png", "--sigma", 20)
    assert "rounded and clipped" in run.stderr and np.array_equal(lftool.read("out.png"), expected)
    cli("degrade", "scenes/one.h5", "--sigma", 20, "--dtype", "uint8")
    assert np.array_equal(lftool.read("scenes/one_degraded.h5"), expected)


def test_each_frame_of_a_series_has_its_own_noise(cli, scenes, clean):
    lftool.write([lftool.LightField.of(clean)] * 2, "series.h5")
    cli("degrade", "series.h5", "-o", "out.h5", "--sigma", 20)
    first, second = read_series("out.h5")
    assert np.array_equal(first, degrade(clean, sigma=20)) and np.array_equal(second, degrade(clean, sigma=20, seed=1))


def test_degrade_restore_and_eval_chain_on_a_size_that_the_scale_does_not_divide(cli, scenes, clean):
    cli("degrade", "scenes/one.h5", "-o", "small.h5", "--scale", 4)
    cli("sr", "small.h5", "--scale", 4, "--method", "bicubic")
    scores = json.loads(cli("eval", "small_x4.h5", "scenes/one.h5", "--json").stdout)
    expected = evaluate(lftool.read("small_x4.h5"), clean[:, :, :32, :40])
    assert [scores[key] for key in ("psnr", "ssim", "epi_ssim")] == [expected.psnr, expected.ssim, expected.epi_ssim]
    assert scores["per_view"]["psnr"] == expected.view_psnr.tolist()
    printed = cli("eval", "small_x4.h5", "scenes/one.h5", "--channel", "luma", "--border", 3).stdout
    luma = evaluate(lftool.read("small_x4.h5"), clean, channel="luma", border=3)
    for part in f"{luma.psnr:.3f}", f"{luma.view_psnr[2, 1]:.2f}", "luma", "SSIM range 255", "3 pixels cropped":
        assert part in printed


def test_folders_are_matched_by_name(cli, scenes):
    cli("degrade", "scenes/one.h5", "-o", "results/", "--sigma", 10)
    cli("degrade", "scenes/two", "-o", "results/two_denoised.npy", "--sigma", 20)
    shutil.copy("scenes/one.h5", "results/one_more.h5")
    run = cli("eval", "results", "scenes", "--json")
    scores = json.loads(run.stdout)
    each = {name: scene["psnr"] for name, scene in scores["scenes"].items()}
    assert each == pytest.approx({"one": 28.13, "two": 22.11}, abs=0.1)
    assert scores["psnr"] == pytest.approx(np.mean(list(each.values()))) and "one_more.h5" in run.stderr
    shutil.copy("scenes/one.h5", "results/one_x2.h5")
    assert "both" in cli("eval", "results", "scenes").stderr


def test_a_scene_that_fails_leaves_the_others_scored(cli, scenes):
    shutil.copytree("scenes", "results")
    (scenes / "results/one.h5").write_bytes(b"damaged")
    run = cli("eval", "results", "scenes", "--json")
    scores = json.loads(run.stdout)["scenes"]
    assert run.exit_code == 1 and "one.h5" in scores["one"]["error"] and scores["two"]["ssim"] == 1


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("degrade scenes/one.h5", 2, "--scale 4"),
        ("degrade scenes/one.h5 --scale 50", 1, "too small"),
        ("degrade scenes/one.h5 --sigma 5 -o scenes/one.h5 --force", 1, "input"),
        ("degrade scenes/one.h5 --sigma 5 -o scenes/two", 1, "cannot write"),
        ("eval scenes/one.h5 missing.h5", 1, "no such file"),
        ("eval scenes/one.h5 scenes/two", 1, "--views 2x2"),
        ("eval scenes/two scenes/two --border 18", 1, "--border"),
        ("eval scenes/two scenes/two --protocol other", 2, "basiclfsr"),
        ("eval scenes/two scenes/two --report scenes/one.h5 --force", 2, ".html"),
        ("eval scenes/two scenes/two -o scenes/two/lftool.json", 1, "--force"),
        ("eval scenes/two scenes/two --json --csv", 2, "one of"),
    ],
)
def test_wrong_calls_change_nothing(cli, scenes, line, status, message):
    def files():
        return {path: path.read_bytes() for path in scenes.rglob("*") if path.is_file()}

    before, run = files(), cli(*line.split())
    assert (run.exit_code, files()) == (status, before) and message in run.stderr
