import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile

import lftool
from lftool.batch.overlap import overlapped
from lftool.engine.job import Job
from lftool.io.inputs import expand
from lftool.io.options import ReadOptions

X2 = "--scale", 2, "--method", "bicubic"
KINDS = ["a.h5", "b.mat", "c.tif", "d.ome.tif", "e.npy", "f.npz", "g.zarr", "h.png", "views"]


def state():
    return {path: path.stat().st_mtime_ns for path in Path().rglob("*") if path.is_file()}


def summary(result):
    return result.exit_code, result.stderr.splitlines()[-1]


def found(*names, **reading):
    return [path.as_posix() for path in expand(names, ReadOptions(**reading)).paths]


def test_every_format_is_done_once(fields, cli, is_enlarged):
    made = fields(*(f"set/{name}" for name in KINDS))
    first = cli("sr", "set", *X2)
    assert summary(first) == (0, "9 done, 0 skipped, 0 failed") and first.stderr.count("bicubic on") == 1
    assert all(map(is_enlarged, first.stdout.splitlines(), made.values()))
    before = state()
    for inputs in ["set"], ["set/*"], ["**/*"], sorted(Path("set").iterdir()):
        assert summary(cli("sr", *inputs, *X2)) == (0, "0 done, 9 skipped, 0 failed")
    assert state() == before


def test_a_bad_file_does_not_stop_the_rest(fields, cli, is_enlarged):
    made = fields("a.h5", "[red]cut.h5", "z.npy")
    whole = Path("[red]cut.h5").read_bytes()
    Path("[red]cut.h5").write_bytes(whole[:3000])
    np.save("nan.npy", np.full((3, 3, 8, 8), np.nan))
    words = "sr", "a.h5", "[red]cut.h5", "nan.npy", "none*.h5", "z.npy", *X2, "-o", "out"
    result = cli(*words)
    assert summary(result) == (1, "2 done, 0 skipped, 3 failed")
    rows = [line.split(None, 2) for line in result.stderr.splitlines() if line.startswith("failed")]
    assert [row[1] for row in rows] == ["[red]cut.h5", "nan.npy", "none*.h5"]
    assert all(cause in row[2] for cause, row in zip(["truncated", "NaN", "no such"], rows, strict=True))
    assert sorted(path.name for path in Path("out").iterdir()) == ["a_x2.h5", "z_x2.npy"] and is_enlarged(
        "out/z_x2.npy", made["z.npy"]
    )
    Path("[red]cut.h5").write_bytes(whole)
    assert summary(cli(*words)) == (1, "1 done, 2 skipped, 2 failed")


@pytest.mark.parametrize("other", ["--method gaussian", "--sigma 9", "--crop :8,:8", "--dtype uint16", "--ensemble"])
def test_a_result_made_with_other_options_is_not_done(other, fields, cli):
    fields("a.h5", "b.h5")
    words = "denoise", "*.h5", "--method", "average"
    cli(*words)
    assert summary(cli(*words, "--memory", "8G", "--device", "cpu")) == (0, "0 done, 2 skipped, 0 failed")
    before, result = state(), cli(*words, *other.split())
    assert summary(result) == (1, "0 done, 0 skipped, 2 failed") and state() == before
    assert f"another {other.split()[0]}" in result.stderr and "--force" in result.stderr
    assert summary(cli(*words, *other.split(), "--force")) == (0, "2 done, 0 skipped, 0 failed")


def test_other_weights_under_the_same_name_are_other_weights(fields, cli):
    fields("set/a.h5")
    weights = Path(shutil.copy(Job("sr", 2).steps[0].weights, "mine.safetensors"))
    words = "sr", "set", "--scale", 2, "--sigma", 0, "--weights", weights
    assert cli(*words).exit_code == 0
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert "another --weights" in cli(*words).stderr


def test_a_changed_input_is_not_done(fields, cli):
    fields("set/a.h5", "set/views", "set/c.zarr")
    cli("sr", "set", *X2)
    fields("set/a.h5", "set/views", "set/c.zarr")
    assert cli("sr", "set", *X2).stderr.count("before this one changed; give --force") == 6


def test_a_damaged_result_is_not_done(fields, cli):
    fields(*(f"set/{name}" for name in KINDS))
    for result in map(Path, cli("sr", "set", *X2, "-o", "out").stdout.splitlines()):
        if result.is_dir():
            min(path for path in result.rglob("*") if path.is_file()).unlink()
        else:
            result.write_bytes(result.read_bytes()[: result.stat().st_size * 3 // 4])
    assert summary(cli("sr", "set", *X2, "-o", "out")) == (1, "0 done, 0 skipped, 9 failed")


@pytest.mark.parametrize("ending", ["bmp", "jpg", "gif"])
def test_a_format_without_a_record_has_a_file_beside_it(ending, fields, cli):
    fields("a.h5", "b.h5")
    words = "convert", "a.h5", "b.h5", "out", "--out-format", ending
    cli(*words)
    assert Path(f"out/a.{ending}.lftool.json").is_file()
    shutil.copy(f"out/a.{ending}", f"out/b.{ending}")
    assert summary(cli(*words)) == (1, "0 done, 1 skipped, 1 failed")


def test_convert_takes_a_data_set(fields, cli):
    made = fields("set/train/a.mat", "set/test/b.left.npy")
    for expected in "2 done, 0 skipped, 0 failed", "0 done, 2 skipped, 0 failed":
        assert summary(cli("convert", "set", "set/views", "--out-format", "views")) == (0, expected)
    np.testing.assert_array_equal(lftool.read("set/views/b.left"), made["set/test/b.left.npy"][0])


def test_single_views_are_done_once(fields, cli):
    fields("a.h5", "b.h5")
    for expected in "2 done, 0 skipped, 0 failed", "0 done, 2 skipped, 0 failed":
        assert summary(cli("sr", ".", *X2, "--only-view", "centre")) == (0, expected)
    assert Path("b_x2_view_1_1.png").is_file()


def test_one_commands_results_are_the_next_ones_inputs(fields, cli):
    fields("set/a.h5", "set/b.h5", "set/b_x4.h5")
    cli("denoise", "set", "--method", "average", "-o", "set/clean")
    cli("sr", "set/clean", *X2)
    assert found("set") == ["set/a.h5", "set/b.h5", "set/b_x4.h5"]
    assert found("set/clean") == [f"set/clean/{name}_denoised.h5" for name in ("a", "b", "b_x4")]
    assert len(found("set/b.h5", "set/clean/a_denoised.h5")) == 2


def test_numbered_pictures_are_views_unless_each_is_a_field(fields):
    fields("views", "previewed/s1.h5", "previewed/s2.h5", "ours/s1.png", "ours/s2.png")
    Path("views/lftool.json").unlink()
    Path("stacks").mkdir()
    for number in 1, 2:
        shutil.copy("views/00_00.png", f"previewed/s{number}.png")
        tifffile.imwrite(f"stacks/s{number}.tif", np.zeros((9, 8, 8), np.uint8))
    for view in Path("views").glob("*.png"):
        np.save(view.with_suffix(".npy"), np.zeros((12, 16)))  # its depth
    assert found("views") == ["views"] and len(found("views", layout="lenslet")) == 18
    assert len(found("stacks")) == len(found("ours")) == 2
    assert found("previewed") == ["previewed/s1.h5", "previewed/s2.h5"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("sr one two -o out", 1, "both be written"),
        ("sr one/a.h5 a.npy --out-format tif -o out", 1, "both be written"),
        ("sr one/a.h5 a.npy --only-view centre -o out", 1, "both be written"),
        ("sr a.npy a_x2.npy --force", 1, "replace the input"),
        ("sr one a.npy -o out.h5", 2, "folder of results"),
        ("sr one a.npy --out-format exr", 2, "--out-format"),
        ("sr one a.npy --workers 0", 2, "--workers"),
        ("convert one one --force", 1, "replace the input"),
        ("convert one/a.h5 a_x2.npy views", 2, "folder of results"),
        ("convert one/a.h5 a_x2.npy a.npy --force", 2, "folder of results"),
        ("convert a.npy", 2, "then the result"),
        ("denoise one a.npy --residual r.h5", 2, "--residual"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(words, status, cause, fields, cli):
    fields("one/a.h5", "two/A.h5", "a.npy", "a_x2.npy", "views")
    before, result = state(), cli(*words.split(), *X2 * words.startswith("sr"))
    assert result.exit_code == status and cause in result.stderr and state() == before


def test_the_disk_must_hold_all_the_results(fields, cli, monkeypatch):
    fields("a.npy", "b.npy", "c.npy")
    room_for_two = shutil.disk_usage(".")._replace(free=50_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room_for_two)
    before, result = state(), cli("sr", ".", *X2)
    assert result.exit_code == 1 and "too little disk" in result.stderr and state() == before
    assert cli("sr", "a.npy", "b.npy", *X2).exit_code == 0


def test_bench_takes_patterns_and_series_and_passes_a_bad_file(fields, cli):
    fields("set/a.h5", size=(48, 48))
    fields("set/film.h5", frames=2, size=(48, 48))
    cli("sr", "set", *X2)
    Path("set/bad.h5").write_text("not HDF5")
    result = cli("bench", "set/*.h5", *X2, "--csv", "--save", "kept")
    assert result.exit_code == 1
    assert [path.stem for path in sorted(Path("kept").rglob("*.h5"))] == ["a", "film_t0000", "film_t0001"]
    assert all(name in result.stdout for name in ("bad", "film/t0001")) and "a_x2" not in result.stdout
    first, second = (np.asarray(lftool.read(path)) for path in Path("kept").rglob("film*"))
    assert not np.array_equal(first, second)


def test_reading_computing_and_writing_overlap():
    meeting = threading.Barrier(3, timeout=20)

    def compute(number, item):
        if number == 1:
            meeting.wait()
        return lambda: number == 0 and meeting.wait(), True

    ended = overlapped(3, lambda number: number == 2 and meeting.wait(), lambda _: True, compute)
    assert list(ended) == [(0, None), (1, None), (2, None)]
