import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import degrade, psnr, scene

import lftool
from lftool.engine.job import Job

LFTOOL = [sys.executable, "-m", "lftool"]


@pytest.fixture
def given(tmp_path, monkeypatch):
    """input.h5, a small noisy 8-bit field, alone in the working folder."""
    monkeypatch.chdir(tmp_path)
    pixels = (degrade(scene((3, 3), (24, 20)), sigma=20).clip(0, 1) * 255).round().astype(np.uint8)
    lftool.write(pixels, "input.h5")
    return pixels


def listing(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_two_main_commands_need_nothing_else(given, cli):
    enlarged, denoised = cli("sr", "input.h5", "--scale", 4), cli("denoise", "input.h5", "--sigma", 20)
    assert enlarged.stdout.strip().endswith("input_x4.h5") and "planes on " in denoised.stderr
    np.testing.assert_array_equal(lftool.read("input_x4.h5"), lftool.sr(given, 4))
    np.testing.assert_array_equal(lftool.read("input_denoised.h5"), lftool.denoise(given, 20))


@pytest.mark.parametrize("name", ["out", "out.tif", "out.npy", "new/folder/out.h5"])
def test_the_format_follows_the_name(given, cli, name):
    assert cli("sr", "input.h5", "--scale", 2, "--method", "bicubic", "-o", name).exit_code == 0
    np.testing.assert_array_equal(lftool.read(name), lftool.sr(given, 2, method="bicubic"))


def test_only_view_writes_one_picture(given, cli):
    assert cli("sr", "input.h5", "--scale", 2, "--method", "reslf", "--only-view", "0,2").exit_code == 0
    expected = lftool.sr(given, 2, method="reslf", only_view=(0, 2))[0, 0]
    np.testing.assert_array_equal(Image.open("input_x2_view_0_2.png"), expected)


def test_the_residual_is_what_was_removed(given, cli):
    assert cli("denoise", "input.h5", "--residual", "removed.tif").exit_code == 0
    removed = np.asarray(lftool.read("removed.tif"))
    assert removed.min() < -20
    np.testing.assert_allclose(given - removed, lftool.denoise(lftool.LightField.of(given)), atol=1e-3)


def test_a_series_is_restored_frame_by_frame(tmp_path, cli):
    clean = [scene(size=(32, 32)), scene(size=(32, 32), seed=2)]
    lftool.write([lftool.LightField.of(degrade(frame, sigma=20)) for frame in clean], tmp_path / "film.h5")
    assert cli("denoise", tmp_path / "film.h5").exit_code == 0
    frames = lftool.read_series(tmp_path / "film_denoised.h5")
    assert all(psnr(frame, truth) > 29 for frame, truth in zip(frames, clean, strict=True))


@pytest.mark.parametrize("words", [["sr"], ["sr", "--scale", "4"], ["denoise"]])
def test_with_no_input_an_example_is_shown(cli, words):
    result = cli(*words)
    assert result.exit_code == 2 and f"lftool {words[0]} scene.h5" in result.stderr and "lftool demo" in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("sr nowhere.h5 --scale 2", 1, "no such file"),
        ("sr empty.h5 --scale 2", 1, "empty"),
        ("sr cut.h5 --scale 2", 1, "truncated"),
        ("sr line.npy --scale 2", 1, "shape"),
        ("sr nan.npy --scale 2", 1, "view (1, 2) has NaN"),
        ("sr input.h5", 2, "--scale"),
        ("sr input.h5 --scale 5", 2, "2, 3, 4, 8"),
        ("sr input.h5 --scale 2 --method apa", 2, "planes, "),
        ("sr input.h5 --scale 2 --only-view 3,0", 2, "no view"),
        ("sr input.h5 --scale 2 --weights input.h5", 1, "safetensors"),
        ("sr input.h5 --scale 2 --weights input.h5 --method bicubic", 2, "no weights"),
        ("denoise input.h5 --method apa", 1, "5x5"),
        ("denoise input.h5 --sigma -3", 2, "--sigma"),
        ("denoise input.h5 --memory lots", 2, "--memory"),
        ("denoise input.h5 --memory 20M", 1, "--memory"),
        ("denoise input.h5 --device cuda:99", 1, "no device"),
        ("denoise input.h5 -o cut.h5", 1, "--force"),
        ("denoise input.h5 -o input.h5 --force", 1, "input"),
        ("denoise input.h5 -o . --force", 1, "input"),
        ("denoise input.h5 -o cut.h5/under.h5", 1, "cannot write"),
        ("denoise input.h5 --residual input.h5 --force", 1, "input"),
        ("denoise input.h5 -o same.h5 --residual same.h5", 2, "--residual"),
    ],
)
def test_a_bad_call_gets_one_line_and_changes_nothing(given, cli, tmp_path, monkeypatch, words, status, cause):
    (tmp_path / "empty.h5").touch()
    (tmp_path / "cut.h5").write_bytes((tmp_path / "input.h5").read_bytes()[:5000])
    np.save("line.npy", np.zeros(7))
    np.save("nan.npy", np.where(np.arange(9).reshape(3, 3, 1, 1, 1) == 5, np.nan, given))
    monkeypatch.setattr("lftool.engine.runner.Runner.run", lambda *_: pytest.fail("the work was started"))
    before, result = listing(tmp_path), cli(*words.split())
    last = result.stderr.splitlines()[-1]
    assert result.exit_code == status and last.startswith("error: ") and cause in last
    assert listing(tmp_path) == before


def test_force_replaces_a_result(given, cli):
    for method, force in (("average", []), ("gaussian", ["--force"])):
        assert cli("denoise", "input.h5", "--method", method, *force).exit_code == 0
    assert lftool.read("input_denoised.h5").history[-1]["method"] == "gaussian"


def test_a_disk_that_is_too_full_is_refused_before_the_work(given, cli, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    monkeypatch.setattr(Job, "survey", lambda *_: pytest.fail("the work was started"))
    result = cli("sr", "input.h5", "--scale", 4)
    assert result.exit_code == 1 and "disk space" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_cleanly(tmp_path):
    np.save(tmp_path / "in.npy", np.tile(scene(), (1, 1, 5, 5, 1)))
    words = [*LFTOOL, "sr", tmp_path / "in.npy", "--scale", "4", "--ensemble"]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=default) as process:
        next(line for line in process.stderr if "planes on" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130 and "Traceback" not in rest
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


@pytest.mark.parametrize("words", [["--help"], ["methods"], ["sr", "--help"]])
def test_listings_import_nothing_heavy(words):
    done = subprocess.run([sys.executable, "-X", "importtime", *LFTOOL[1:], *words], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not imported & {"torch", "scipy", "h5py", "zarr", "napari", "dask"}


def test_demo_writes_pictures_and_scores_and_keeps_earlier_ones(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lftool-demo").mkdir()
    assert cli("demo").exit_code == 0
    bicubic, enlarged, noisy, denoised = json.loads((tmp_path / "lftool-demo-2/scores.json").read_text()).values()
    assert enlarged["psnr"] > bicubic["psnr"] + 2 and denoised["psnr"] > noisy["psnr"] + 10
    assert Image.open("lftool-demo-2/sr.png").size == Image.open("lftool-demo-2/denoise.png").size
    assert cli("demo", "-o", "lftool-demo-2").exit_code == 1


@pytest.mark.parametrize("words", [["sr", "--help"], ["methods"], ["convert", "input.h5", "光.npy"]])
def test_a_windows_code_page_is_no_obstacle(given, words):
    ended = subprocess.run([*LFTOOL, *words], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_file_that_may_not_be_read_does_not_stop_the_others(given, cli, monkeypatch):
    lftool.write(given, "secret.h5")
    access, opened = os.access, Path.open

    def refuse(path, *how, **more):
        if path.name == "secret.h5":
            raise PermissionError(13, "Permission denied", str(path))
        return opened(path, *how, **more)

    monkeypatch.setattr(os, "access", lambda path, mode: "secret" not in str(path) and access(path, mode))
    monkeypatch.setattr(Path, "open", refuse)
    result = cli("sr", "secret.h5", "input.h5", "--scale", 2, "--method", "bicubic")
    assert result.exit_code == 1 and "1 done, 0 skipped, 1 failed" in result.stderr


def test_one_view_of_a_series_is_a_tiff(given, cli):
    np.save("film.npy", np.stack([given, given]))
    result = cli("sr", "film.npy", "--scale", 2, "--method", "bicubic", "--only-view", "centre")
    assert [frame.shape for frame in lftool.read_series(result.stdout.strip())] == [(1, 1, 48, 40, 3)] * 2


def test_a_residual_is_told_the_formats_that_hold_it(given, cli):
    result = cli("denoise", "input.h5", "--residual", "removed.png")
    assert result.exit_code == 2 and "write .h5" in result.stderr


def test_wide_integers_are_scored_in_the_units_of_the_reference(given, cli):
    np.save("wide.npy", given.astype(np.int64) + 1)
    assert json.loads(cli("eval", "wide.npy", "input.h5", "--json").stdout)["psnr"] == pytest.approx(48.13, abs=0.01)


def test_adding_noise_to_floats_far_above_white_is_warned_of(given, cli):
    np.save("floats.npy", given.astype(np.float32))
    assert "give --white" in cli("degrade", "floats.npy", "--sigma", 20, "-o", "a.npy").stderr
    assert "give --white" not in cli("degrade", "floats.npy", "--sigma", 20, "--white", 255, "-o", "b.npy").stderr
