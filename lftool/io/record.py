"""The JSON record by which our own files describe themselves, whatever their format."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np

from lftool.analysis.view_order import check_order
from lftool.errors import LFToolError
from lftool.io.options import parse_axes
from lftool.lightfield import Colour, Extra, LightField

NAME = "lftool"
"""The attribute, variable or tag that holds the record."""
STAMP = "made"
"""The entry that says from which input, and with which options, a command made the file."""
VERSION = 1
ATTRIBUTES = ("white", "black", "colour", "extra", "pixel_size", "pixel_unit", "view_order", "history")

Count = Annotated[int, msgspec.Meta(ge=1, le=2**40)]
Level = Annotated[float, msgspec.Meta(gt=-1e38, lt=1e38)]


class Step(TypedDict, total=False):
    step: str


class Stamp(TypedDict, total=False):
    input: str
    options: dict[str, Any]


class Entries(TypedDict, total=False):
    """What the entries that we act on must look like. People edit records, and files get damaged."""

    grid: tuple[Count, Count]
    tiles: tuple[Count, Count]
    frames: Count
    layout: Literal["views", "lenslet", "mosaic", "stack", "quilt"]
    axes: str
    keys: list[str]
    white: float
    black: Level
    colour: Colour
    extra: Extra | None
    pixel_size: tuple[float, float] | None
    pixel_unit: str | None
    view_order: str
    history: list[Step]
    made: Stamp


def record_of(field: LightField, **storage: Any) -> str:
    """One line of ASCII. `storage` says how the pixels lie in the file."""
    about = {"format_version": VERSION, "software": software(), "grid": field.grid}
    about |= {"dtype": field.dtype.name, "channels": field.channels, **storage}
    return json.dumps(about | {name: getattr(field, name) for name in ATTRIBUTES}, default=plain)


@cache
def software() -> str:
    return f"lftool {version('lftool')}"


def plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value.tolist() if hasattr(value, "tolist") else str(value)


def parse_record(text: str | bytes | None) -> dict[str, Any]:
    """The record in `text`; empty if there is none."""
    if not text:
        return {}
    try:
        record = json.loads(text)
        if record["format_version"] > VERSION:
            raise LFToolError(
                f"it is in version {record['format_version']} of lftool's format; upgrade lftool to read it"
            )
        msgspec.convert(record, Entries)
        parse_axes(record.get("axes"))
        check_order(record.get("view_order", "auto"))
        record |= {name: tuple(record[name]) for name in ("grid", "pixel_size", "history") if record.get(name)}
    except (msgspec.ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise LFToolError(f"its {NAME} record is damaged ({error})") from error
    return record


def attributes(stated: Mapping[str, Any], dtype: np.dtype, channels: int) -> dict[str, Any]:
    """The entries that are attributes of a `LightField`, and still hold if another program has changed the pixels."""
    stale = ["white", "black"] if stated.get("dtype", dtype.name) != dtype.name else []
    stale += ["colour", "extra"] if stated.get("channels", channels) != channels else []
    return {name: stated[name] for name in ATTRIBUTES if name not in stale and stated.get(name) not in (None, [])}
