"""What became of one input."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lftool.errors import LFToolError


@dataclass(frozen=True)
class Outcome:
    input: Path
    status: Literal["done", "skipped", "failed"]
    result: Path | None = None
    cause: str = ""


def failure(path: Path, error: BaseException) -> Outcome:
    cause = " ".join(str(error).split()) if not isinstance(error, LFToolError) else str(error)
    if isinstance(error, MemoryError):
        cause = "out of memory"
    elif not isinstance(error, LFToolError | OSError):
        cause = f"{type(error).__name__}: {cause}"
    return Outcome(path, "failed", cause=cause.removeprefix(f"{path}: ").removeprefix(f"{path.absolute()}: "))
