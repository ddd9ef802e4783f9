"""Reading a file's record without its pixels. A format that holds none has it in a small file beside it."""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import Any

from lftool.errors import LFToolError
from lftool.format import Format
from lftool.io.detect import format_to_read
from lftool.io.formats import IMAGE
from lftool.io.lazy import reading
from lftool.io.output import Output
from lftool.io.record import NAME, parse_record

BESIDE = f".{NAME}.json"


def holds_record(path: Path, format: Format) -> bool:
    if format == IMAGE:
        return path.suffix.lower() == ".png"
    return hasattr(import_module(format.module), "read_record")


def beside(path: Path) -> Path:
    return path.with_name(path.name + BESIDE)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def write_beside(output: Output, staged: Path) -> None:
    """Before the result is moved into place, so that no result is ever without it."""
    beside(staged).write_text(output.record(sha256=digest(staged)))
    output.path.parent.mkdir(parents=True, exist_ok=True)
    beside(staged).replace(beside(output.path))


def record_at(path: Path) -> dict[str, Any]:
    """Empty unless `path` is a whole file of ours."""
    try:
        with reading(path):
            format = format_to_read(path)
            if holds_record(path, format):
                return import_module(format.module).read_record(path)
            record = parse_record(beside(path).read_bytes())
            return record if record["sha256"] == digest(path) else {}
    except LFToolError:
        return {}
