"""Putting a result in its place whole or not at all, and never on top of what should be kept."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.limits import gigabytes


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
    with tempfile.TemporaryDirectory(".partial", ".lftool-", folder, ignore_cleanup_errors=True) as scratch:
        new, old = Path(scratch, "new" + path.suffix), Path(scratch, "old")
        yield new
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_dir():
            new.replace(path)
        elif merge:
            files = [file.relative_to(new) for file in sorted(new.rglob("*")) if file.is_file()]
            swap([(new / file, path / file) for file in files], old)
        else:
            swap([(new, path)], old)


def swap(moves: list[tuple[Path, Path]], old: Path) -> None:
    """Make all of the moves or none. What they replace goes into `old` first, so that old and new never mix."""
    old.mkdir()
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
