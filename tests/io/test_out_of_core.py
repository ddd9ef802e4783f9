"""Pixels that stay on disk are the same pixels, take little memory, and are decoded once."""

import tracemalloc

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lftool import LFToolError, read, read_series, write
from lftool.batch import loading
from lftool.io import decoded, folder, lazy, limits, scratch, tiff
from lftool.packings import pack

PIXELS = np.random.default_rng(0).integers(0, 255, (5, 5, 200, 200, 3), np.uint8)
SHAPE = 4, 9, 11


@pytest.fixture
def little_memory(monkeypatch, tmp_path):
    """All that counts as large is made small."""
    for module, name in (scratch, "SMALL"), (loading, "SMALL"), (decoded, "BLOCK_BYTES"), (tiff, "LOADED_BYTES"):
        monkeypatch.setattr(module, name, 1 << 16)
    monkeypatch.setattr("lftool.engine.memory.room", lambda limit: 1 << 20)
    with scratch.within(1 << 40, tmp_path):
        yield


@given(st.tuples(*(st.slices(n) | st.integers(0, n - 1) for n in SHAPE)), st.tuples(*[st.integers(1, 6)] * 3))
def test_any_index_means_what_it_does_to_numpy(index, chunks):
    values = np.arange(np.prod(SHAPE), dtype=np.int16).reshape(SHAPE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoded, "BLOCK_BYTES", 1)
        patch.setattr(lazy, "BAND_BYTES", 50)
        assert_array_equal(decoded.decoded_once(values, chunks)[index], values[index])
        disk = scratch.DiskArray(SHAPE, dtype=np.int16)
        disk[...] = values
        disk[index] = values[index] = -values[index]
        assert_array_equal(disk[:], values)


def store(path):
    if path.name == "gzip.h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("LF", data=PIXELS, chunks=(5, 5, 16, 32, 1), compression=1)
    elif path.name == "lenslet.tif":
        tifffile.imwrite(path, pack(PIXELS, "lenslet"), compression="zlib", rowsperstrip=16)
    elif path.name == "fortran.npz":
        np.savez_compressed(path, LF=np.asfortranarray(PIXELS))
    else:
        write(PIXELS, path)
    return {"layout": "lenslet", "grid": 5} if path.suffix == ".tif" else {}


@pytest.mark.parametrize(
    "name", ["gzip.h5", "lenslet.tif", "fortran.npz", "f.npz", "f.mat", "f.png", "f.zarr", "views"]
)
def test_a_large_field_is_not_held_in_memory(name, tmp_path, little_memory):
    options = store(tmp_path / name)
    read(tmp_path / name, lazy=True, **options)  # for the imports
    tracemalloc.start()
    field = loading.loaded(read(tmp_path / name, lazy=True, **options))
    assert all(np.array_equal(field.pixels[view], PIXELS[view]) for view in np.ndindex(5, 5))
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (held if name in ("f.mat", "f.png") else peak) < PIXELS.size / 2


@pytest.mark.parametrize("name", ["f.h5", "f.zarr"])
def test_chunks_across_views_and_frames_are_decoded_once(name, tmp_path, little_memory, monkeypatch):
    film, chunks = np.stack([PIXELS[:, :, :50] + time for time in range(4)]), (3, 5, 5, 16, 32, 1)
    if name == "f.h5":
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("LF", data=film, chunks=chunks, compression=1)
    else:
        zarr.create_array(tmp_path / name, data=film, chunks=chunks)
    kind, reads = h5py.Dataset if name == "f.h5" else zarr.Array, np.zeros(film.shape, np.uint8)
    get = kind.__getitem__

    def counted(array, index):
        reads[tuple(slice(s.start // n * n, -(-s.stop // n) * n) for s, n in zip(index, chunks, strict=True))] += 1
        return get(array, index)

    monkeypatch.setattr(kind, "__getitem__", counted)
    for frame, pixels in zip(read_series(tmp_path / name, lazy=True), film, strict=True):
        assert all(np.array_equal(frame.pixels[view], pixels[view]) for view in np.ndindex(5, 5))
    assert reads.min() == reads.max() == 1


def test_a_folders_views_are_decoded_once(tmp_path, little_memory, monkeypatch):
    write(PIXELS, tmp_path / "views")
    field, decode, names = read(tmp_path / "views", lazy=True), folder.read_picture, []
    monkeypatch.setattr(folder, "read_picture", lambda path: names.append(path) or decode(path))
    for top in range(0, 200, 50):
        assert_array_equal(field.pixels[:, :, top : top + 50], PIXELS[:, :, top : top + 50])
    assert len(names) == 25


@pytest.mark.parametrize("name", ["f.png", "f.mat", "f.bmp"])
def test_what_must_be_decoded_whole_is_refused_past_the_limit(name, tmp_path, monkeypatch):
    write(PIXELS, tmp_path / name)
    monkeypatch.setattr(limits, "SMALL", 1 << 16)
    with scratch.within(1 << 20, tmp_path), pytest.raises(LFToolError, match=r"--memory at least \d+M"):
        read(tmp_path / name, lazy=True)
