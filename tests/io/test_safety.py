"""Bad files get one clear line, and a write is whole or leaves no trace."""

import io
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

from lftool import LFToolError, LightField, read, write
from lftool.io import lazy, packed, pictures
from lftool.io.files import check_write
from lftool.io.lazy import LazyArray
from lftool.io.naming import result_path
from lftool.lightfield import Source

PIXELS = np.random.default_rng(0).integers(0, 255, (3, 3, 64, 64, 3), np.uint8)
FILES = ["f.h5", "f.mat", "f.tif", "f.ome.tif", "f.npy", "f.npz", "f.png", "f.bmp", "f.jpg", "f.webp", "f.ppm"]
EVERYTHING = [*FILES, "f.zarr", "views"]


def snapshot(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def refused(cli, path, cause):
    result = cli("convert", path, path.with_name("out.h5"))
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert path.name in line
    assert cause in line
    assert not path.with_name("out.h5").exists()


@pytest.mark.parametrize("name", FILES)
def test_missing_empty_truncated_and_foreign_files(name, cli, tmp_path):
    path = tmp_path / name
    refused(cli, path, "no such file")
    write(PIXELS, path)
    whole = path.read_bytes()
    for content, cause in [
        (b"", "empty"),
        (whole[: len(whole) // 2], "truncated"),
        (whole[:30], "truncated"),
        (b"<html>Not found</html>" * 20, "its ending says"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    ]:
        path.write_bytes(content)
        refused(cli, path, cause)


@pytest.mark.parametrize("how", [{}, {"compression": "zlib"}, {"imagej": True}])
def test_a_stack_cut_after_whole_pages_is_not_a_smaller_grid(how, cli, tmp_path):
    tifffile.imwrite(tmp_path / "f.tif", PIXELS.reshape(27, 64, 64)[:16], metadata=None, **how)
    (tmp_path / "f.tif").write_bytes((tmp_path / "f.tif").read_bytes()[: 64 * 70 * 9])
    refused(cli, tmp_path / "f.tif", "truncated")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(9), "is no light field"),
        (np.zeros((2,) * 7), "is no light field"),
        (np.zeros((5, 5, 0, 8)), "empty"),
        (np.zeros((5, 5, 8, 8), complex), "complex128"),
        (np.zeros((7, 8, 8)), "--grid 1x7"),
    ],
)
def test_wrong_arrays(array, cause, cli, tmp_path):
    np.save(tmp_path / "f.npy", array)
    refused(cli, tmp_path / "f.npy", cause)


def test_raw_lytro_files_point_to_a_decoder(cli, tmp_path):
    (tmp_path / "IMG.LFR").write_bytes(b"\x89LFP\r\n\x1a\n")
    refused(cli, tmp_path / "IMG.LFR", "LFToolbox or PlenoptiCam")


def test_nothing_is_unpickled(cli, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    array = np.full((2, 2, 8, 8), Marker())
    np.save(tmp_path / "f.npy", array)
    np.savez(tmp_path / "f.npz", LF=array)
    refused(cli, tmp_path / "f.npy", "pickled")
    refused(cli, tmp_path / "f.npz", "pickled")
    assert not (tmp_path / "ran").exists()


def claim(path, shape):
    """A tiny file whose header states `shape`, or for pictures one image of as many samples."""
    height, width = shape[0] * shape[2], shape[1] * shape[3]
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": shape})
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("LF", shape, "u1", chunks=True)
    elif path.suffix == ".zarr":
        zarr.create_array(path, shape=shape, dtype="u1", chunks=(1, 1, 8, 8))
    elif path.suffix == ".npy":
        path.write_bytes(header.getvalue())
    elif path.suffix == ".npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("LF.npy", header.getvalue())
    elif path.suffix == ".ppm":
        path.write_bytes(b"P6\n%d %d\n255\n000" % (width, height))
    else:
        write(np.zeros((2, 3, 5, 7), np.uint8), path, **({"out_layout": "mosaic"} if path.suffix == ".tif" else {}))
        if path.suffix == ".mat":
            path.write_bytes(path.read_bytes().replace(struct.pack("<4i", 2, 3, 5, 7), struct.pack("<4i", *shape)))
        elif path.suffix == ".tif":
            with tifffile.TiffFile(path, mode="r+") as file:
                file.pages.first.tags["ImageWidth"].overwrite(width)
                file.pages.first.tags["ImageLength"].overwrite(height)
        else:
            data = bytearray(path.read_bytes())
            data[16:24] = struct.pack(">II", width, height)
            data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
            path.write_bytes(data)


@pytest.mark.parametrize("name", ["f.h5", "f.zarr", "f.npy", "f.npz", "f.mat", "f.tif", "f.png", "f.ppm"])
def test_a_header_past_the_limit_is_refused_before_any_allocation(name, tmp_path):
    claim(tmp_path / name, (17, 17, 50_000, 50_000))
    with pytest.raises(LFToolError, match="samples are more than the limit"):
        read(tmp_path / name)
    tracemalloc.start()
    with pytest.raises(LFToolError):
        read(tmp_path / name, lazy=True)
    assert tracemalloc.get_traced_memory()[1] < 4 << 20
    tracemalloc.stop()


def test_the_limits_leave_room_for_a_gantry_field_at_x4(tmp_path):
    claim(tmp_path / "f.h5", (17, 17, 4 * 1536, 3 * 4 * 1280))
    assert read(tmp_path / "f.h5", views=3, crop=":4,:4").shape == (3, 3, 4, 4, 1)
    claim(tmp_path / "many.h5", (200, 200, 40, 48))
    with pytest.raises(LFToolError, match=r"views .* are more than the limit"):
        read(tmp_path / "many.h5", lazy=True)


@pytest.mark.parametrize("name", ["f.h5", "f.mat", "f.tif", "f.npy", "f.npz", "f.zarr", "f.png", "views"])
def test_writers_never_hold_a_whole_field(name, tmp_path, monkeypatch):
    for module in lazy, packed, pictures:
        monkeypatch.setattr(module, "BAND_BYTES", 1 << 20)
    monkeypatch.setattr("lftool.io.folder.BYTES_IN_FLIGHT", 1)
    field = LightField.of(np.broadcast_to(np.float32(7.3), (8, 8, 256, 256, 3)), dtype=np.uint8)
    write(PIXELS, tmp_path / f"imports_{name}")
    tracemalloc.start()
    write(field, tmp_path / name)
    assert tracemalloc.get_traced_memory()[1] < field.pixels.size / 4
    tracemalloc.stop()


@pytest.mark.parametrize("name", EVERYTHING)
def test_nothing_is_replaced_unasked_or_left_after_ctrl_c(name, tmp_path):
    def interrupt(*spans):
        raise KeyboardInterrupt

    write(PIXELS, tmp_path / name)
    before = snapshot(tmp_path)
    with pytest.raises(LFToolError, match="--force"):
        write(PIXELS, tmp_path / name)
    for target in name, f"new/{name}":
        with pytest.raises(KeyboardInterrupt):
            write(LightField.of(LazyArray(PIXELS.shape, PIXELS.dtype, interrupt)), tmp_path / target, force=True)
    assert snapshot(tmp_path) == before
    write(PIXELS // 2, tmp_path / name, force=True)
    assert snapshot(tmp_path).keys() == before.keys()
    assert snapshot(tmp_path) != before


@pytest.mark.parametrize("moves", [3, 14])
def test_ctrl_c_among_the_renames_brings_the_old_views_back(moves, tmp_path, monkeypatch):
    write(PIXELS, tmp_path)
    before, replace, calls = snapshot(tmp_path), Path.replace, []

    def interrupted(source, target):
        replace(source, target)
        calls.append(source)
        if len(calls) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(PIXELS // 2, tmp_path, force=True)
    assert snapshot(tmp_path) == before


FULL_DISK = """
import resource, sys, numpy, lftool
pixels = numpy.random.default_rng(0).integers(0, 255, (3, 3, 64, 64, 3), "uint8")
resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))
for name in sys.argv[1:]:
    try:
        lftool.write(pixels, name)
    except lftool.LFToolError as error:
        print(error)
"""


def test_a_disk_that_fills_up_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    names = [*EVERYTHING, "f.gif"]
    run = subprocess.run([sys.executable, "-Bc", FULL_DISK, *names], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.splitlines() == [f"cannot write {name}: File too large" for name in names]
    assert not snapshot(tmp_path)


def test_what_can_be_known_is_refused_before_the_work(tmp_path, monkeypatch):
    write(PIXELS, tmp_path / "in" / "views")
    write(PIXELS, tmp_path / "in.h5")
    field, before = read(tmp_path / "in" / "views"), snapshot(tmp_path)
    for name, options, cause in [
        ("in/views", {}, "contains the input"),
        ("in/views/../", {}, "contains the input"),
        ("in/views/01_01.png", {}, "contains the input"),
        ("in.h5", {"inputs": [tmp_path / "in.h5"]}, "contains the input"),
        ("in.h5/out.h5", {}, "is a file"),
        ("out.exr", {}, "unknown format"),
        ("out.png", {"frames": 2}, "series"),
        ("out.jpg", {"dtype": "uint16"}, "--dtype uint8"),
        ("out", {"dtype": "float32", "view_format": "png"}, "--dtype uint16"),
    ]:
        with pytest.raises(LFToolError, match=cause):
            check_write(field, tmp_path / name, force=True, **options)
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(LFToolError, match="too little disk"):
        check_write(field, tmp_path / "out.h5")
    assert snapshot(tmp_path) == before


def test_an_unwritable_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    def denied(**_):
        raise PermissionError(13, "")

    monkeypatch.setattr("tempfile.TemporaryFile", denied)  # root may write anywhere, whatever the folder's mode
    with pytest.raises(LFToolError, match=r"cannot write .*f\.h5: Permission denied"):
        check_write(LightField.of(PIXELS), tmp_path / "f.h5")


def test_dtype_keeps_white_white(tmp_path):
    for dtype, expected, white in (
        ("uint16", PIXELS.astype("u2") * 257, 65535),
        ("float32", PIXELS / np.float32(255), 1),
    ):
        write(PIXELS, tmp_path / f"{dtype}.h5", dtype=dtype)
        field = read(tmp_path / f"{dtype}.h5")
        assert_array_equal(field, expected, strict=True)
        assert field.white == white
        write(field, tmp_path / f"{dtype}.png", dtype=np.uint8)
        assert_array_equal(read(tmp_path / f"{dtype}.png"), PIXELS)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (200, "--white")])
def test_floats_that_integers_cannot_hold(value, cause, tmp_path):
    with pytest.raises(LFToolError, match=cause):
        write(np.full((2, 2, 4, 4), value, np.float32), tmp_path / "f.h5", dtype="uint8")
    assert not snapshot(tmp_path)


@pytest.mark.parametrize(
    ("name", "out", "many", "expected"),
    [
        ("d/a.b.H5", None, False, "d/a.b_x4.H5"),
        ("d/a.ome.tif", None, False, "d/a_x4.ome.tif"),
        ("d/a_qs7x5a0.5625.jpg", None, False, "d/a_x4_qs7x5a0.5625.png"),
        ("d/scene.v2", None, False, "d/scene.v2_x4"),
        ("d/a.h5", "b.tif", False, "b.tif"),
        ("d/a.h5", "results/", False, "results/a_x4.h5"),
        ("d/a.h5", "results", True, "results/a_x4.h5"),
    ],
)
def test_result_paths(name, out, many, expected):
    field = LightField.of(PIXELS, source=Source(Path(name), "folder" if "v2" in name else "other", "views"))
    assert result_path(field, out, "x4", many) == Path(expected)


@pytest.mark.parametrize("ending", [".H5", ".MAT", ".TIFF", ".NPY", ".Npz", ".ZARR", ".PNG", "", "/"])
def test_awkward_names_change_nothing(ending, cli, tmp_path):
    path = f"{tmp_path}/my [data] é*/scène [red] (1) f1.8{ending}"
    write(PIXELS, path)
    assert cli("convert", path, tmp_path / "back.npy").exit_code == 0
    assert_array_equal(np.load(tmp_path / "back.npy"), PIXELS)
    field = read(path)
    write(field, result_path(field, None, "x4"))
    assert read(result_path(field, None, "x4")).source.format == field.source.format
