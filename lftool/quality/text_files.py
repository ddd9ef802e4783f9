"""Writing tables and reports: whole or not at all, and never over a file unasked."""

from collections.abc import Iterable
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io import staging


def check_text(path: Path, inputs: Iterable[Path], force: bool) -> None:
    with staging.writing(path):
        staging.check_inputs(path, inputs)
        if path.exists() and not (force and path.is_file()):
            raise LFToolError("it exists; give --force to replace it" if path.is_file() else "it is not a file")
        staging.check_room(staging.existing_folder(path.absolute().parent), 0)


def write_text(path: Path, text: str, force: bool) -> None:
    check_text(path, (), force)
    with staging.writing(path), staging.staged(path, staging.existing_folder(path.absolute().parent), False) as new:
        new.write_bytes(text.encode())
