"""Which format a path is, or why it is none."""

import os
import re
from pathlib import Path

from lftool import registry
from lftool.errors import LFToolError, UsageError
from lftool.format import Format
from lftool.io.formats import FOLDER, ZARR

ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")


def by_ending(path: Path) -> Format | None:
    name = path.name.lower()
    endings = {ending: format for format in reversed(registry.formats()) for ending in format.endings}
    return endings.get(max(filter(name.endswith, endings), key=len, default=""))


def is_zarr(path: Path) -> bool:
    # Unlike Path.is_file, this does not raise in a folder that may not be entered.
    return any(os.path.isfile(path / mark) for mark in ZARR_MARKS)  # noqa: PTH113


def ends_in_slash(path: str | Path) -> bool:
    return str(path).endswith(("/", os.sep))


def check_content(path: Path) -> None:
    """Refuse the files that only look like data."""
    with path.open("rb") as file:
        start = file.read(40)
    if not start:
        raise LFToolError("the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise LFToolError("this is a Git LFS pointer, not the data; run `git lfs pull` in its repository")


def format_to_read(path: Path) -> Format:
    if not path.exists():
        raise LFToolError("no such file or folder")
    if path.is_dir():
        return ZARR if is_zarr(path) else FOLDER
    if not path.is_file():
        raise LFToolError("it is neither a file nor a folder")
    check_content(path)
    if format := by_ending(path):
        return format
    if path.suffix.lower() in (".lfr", ".lfp"):
        raise LFToolError(
            "a raw Lytro file needs its camera's white images; decode it with LFToolbox or PlenoptiCam, "
            "then give lftool the .mat file or the folder of views"
        )
    raise LFToolError(f"unknown format; lftool reads folders of views and {known_endings(writing=False)}")


def format_to_write(path: str | Path) -> Format:
    format = by_ending(Path(path))
    if format and (format == ZARR or not ends_in_slash(path)):
        return format
    # "scene.v2" and "f1.8_x4" are folders with a dot in their name; "scene.exr" is meant as a file.
    if ends_in_slash(path) or Path(path).is_dir() or not re.fullmatch(r"\.[A-Za-z]{2,4}\d?", Path(path).suffix):
        return FOLDER
    raise UsageError(f"unknown format; end the name with {known_endings(writing=True)}, or nothing for a folder")


def known_endings(writing: bool) -> str:
    able = [format for format in registry.formats() if (format.writes if writing else format.reads)]
    return ", ".join(ending for format in able for ending in format.endings)
