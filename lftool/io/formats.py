"""The built-in formats."""

from collections.abc import Callable

from lftool.format import Format
from lftool.hooks import hookimpl

FOLDER = Format("folder", "lftool.io.folder", ())
IMAGE = Format(
    "image", "lftool.io.image", (".png", ".bmp", ".jpg", ".jpeg", ".webp", ".ppm", ".pgm", ".pnm"), lazy=True
)
HDF5 = Format("hdf5", "lftool.io.hdf5", (".h5", ".hdf5", ".hdf", ".he5"), lazy=True)
MATLAB = Format("matlab", "lftool.io.matlab", (".mat",), lazy=True)
TIFF = Format("tiff", "lftool.io.tiff", (".tif", ".tiff", ".btf"), lazy=True)
NPY = Format("npy", "lftool.io.npy", (".npy",), lazy=True)
NPZ = Format("npz", "lftool.io.npz", (".npz",), lazy=True)
ZARR = Format("zarr", "lftool.io.zarr_store", (".zarr",), lazy=True)
GIF = Format("gif", "lftool.io.gif", (".gif",), reads=False)


@hookimpl
def register_formats(register: Callable[[Format], None]) -> None:
    for format in FOLDER, IMAGE, HDF5, MATLAB, TIFF, NPY, NPZ, ZARR, GIF:
        register(format)
