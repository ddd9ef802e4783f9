"""Declaring an option once, as a field of a dataclass, for the API and the command line alike."""

from dataclasses import field
from typing import Any


def option(help: str, metavar: str | None = None, kind: Any = str, default: Any = None, short: str = "") -> Any:
    """A dataclass field that becomes a flag of the same name. `kind` is the type that the command line parses."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "kind": kind, "short": short})
