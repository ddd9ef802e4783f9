"""The way in for scripts, the command line and napari."""

from lftool.io.files import read, write

__all__ = ["denoise", "read", "sr", "write"]


def sr() -> None:
    raise NotImplementedError


def denoise() -> None:
    raise NotImplementedError
