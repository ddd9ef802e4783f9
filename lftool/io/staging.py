"""Putting a result in its place whole or not at all, and never on top of what should be kept."""

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.limits import gigabytes

HIDDEN, PARTIAL = ".lftool-", ".partial"
WHOLE = "whole"
"""What the temporary result is called while its views are moved, one by one, into a folder that exists."""
IDLE_SECONDS = 24 * 3600
"""A temporary result of another machine counts as abandoned when it has not changed for so long."""


def existing_folder(path: Path) -> Path:
    """The nearest of `path` and its parents that exists."""
    path = path.resolve()
    return next(folder for folder in (path, *path.parents) if folder.exists())


def check_inputs(path: Path, inputs: Iterable[Path]) -> None:
    if not path.exists():
        return
    for source in filter(Path.exists, inputs):
        if any(path.samefile(place) for place in (source, *source.resolve().parents)):
            raise LFToolError(f"it is or contains the input {source}; choose another name")


def check_room(folder: Path, size: int) -> None:
    if not folder.is_dir():
        raise LFToolError(f"{folder} is a file, not a folder")
    with tempfile.TemporaryFile(dir=folder):
        pass
    if size > (free := shutil.disk_usage(folder).free):
        raise LFToolError(f"too little disk space: it needs {gigabytes(size)}, and {gigabytes(free)} are free")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into one line that names the result."""
    try:
        yield
    except LFToolError as error:
        raise type(error)(f"cannot write {path}: {error}") from None
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise LFToolError(f"cannot write {path}: {cause}") from error


@contextmanager
def staged(path: Path, folder: Path, merge: bool) -> Iterator[Path]:
    """A temporary path in `folder`, moved to `path` if all goes well. To `merge` leaves a folder's other files."""
    prefix = f"{HIDDEN}{machine()}-{os.getpid()}-"
    with tempfile.TemporaryDirectory(PARTIAL, prefix, folder, ignore_cleanup_errors=True) as scratch:
        new = Path(scratch, "new" + path.suffix)
        yield new
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_dir():
            new.replace(path)
        elif merge:
            move_in(new.rename(new.with_name(WHOLE)), path)
        else:
            swap([(new, path)], new.with_name("old"))


def move_in(new: Path, folder: Path) -> None:
    files = [file.relative_to(new) for file in sorted(new.rglob("*")) if file.is_file()]
    swap([(new / file, folder / file) for file in files], new.with_name("old"))


def swap(moves: list[tuple[Path, Path]], old: Path) -> None:
    """Make all of the moves or none. What they replace goes into `old` first, so that old and new never mix."""
    old.mkdir(exist_ok=True)
    steps = [(target, old / str(number)) for number, (_, target) in enumerate(moves) if target.exists()] + moves
    started = 0
    try:
        for source, target in steps:
            target.parent.mkdir(exist_ok=True)
            started += 1
            source.replace(target)
    except BaseException:
        for source, target in reversed(steps[:started]):
            if not source.exists():
                target.replace(source)
        raise


@cache
def machine() -> str:
    """Tells apart the computers and containers that share a disk, each of which numbers its own processes."""
    space = Path("/proc/self/ns/pid")
    return f"{zlib.crc32(f'{platform.node()} {space.exists() and space.stat().st_ino}'.encode()):08x}"


def is_half_replaced(folder: Path) -> bool:
    return any(folder.glob(f"{HIDDEN}*{PARTIAL}/{WHOLE}"))


def sweep(folder: Path, finish: bool = False) -> None:
    """Remove what killed runs left in `folder`. With `finish`, first move in the views that one was moving in."""
    for scratch in list(folder.glob(f"{HIDDEN}*{PARTIAL}")):
        with suppress(OSError):  # Another run may be sweeping too.
            moving = (scratch / WHOLE).exists()
            if is_abandoned(scratch) and (finish or not moving):
                if moving:
                    move_in(scratch / WHOLE, folder)
                shutil.rmtree(scratch)


def is_abandoned(scratch: Path) -> bool:
    import psutil

    owner = re.match(rf"{HIDDEN}(\w{{8}})-(\d+)-", scratch.name)
    if not owner:
        return True
    if owner[1] != machine():
        return all(time.time() - path.stat().st_mtime > IDLE_SECONDS for path in (scratch, *scratch.rglob("*")))
    try:
        return psutil.Process(int(owner[2])).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
