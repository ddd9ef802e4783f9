"""Finding the light field among the named arrays of a file."""

from collections.abc import Mapping
from math import prod
from typing import Any

from lftool.errors import LFToolError
from lftool.io.record import NAME

DEFAULT_KEY = "LF"
USUAL_KEYS = ("lf", "lightfield", "light_field")


def choose_keys(shapes: Mapping[str, tuple[int, ...]], asked: str | None, record: Mapping[str, Any]) -> list[str]:
    """The one array to read, or the three that hold red, green and blue."""
    shapes = {key: shape for key, shape in shapes.items() if key != NAME}
    if asked is not None:
        if asked.strip("/") not in shapes:
            raise LFToolError(f"it has no array {asked!r}; it holds {listing(shapes)}")
        return [asked.strip("/")]
    if (own := record.get("keys")) and set(own) <= shapes.keys():
        return own
    large = {key: shape for key, shape in shapes.items() if len(shape) >= 4}
    large = large or {key: shape for key, shape in shapes.items() if sum(n > 4 for n in shape) >= 2}
    usual = [key for key in large if key.replace(".", "/").rpartition("/")[2].lower() in USUAL_KEYS]
    if len(usual) == 1 or len(large) == 1:
        return usual or list(large)
    for key in large:
        for colours in "rgb", "RGB":
            triple = [key[:-1] + colour for colour in colours]
            if key == triple[0] and all(large.get(other) == large[key] for other in triple):
                return triple
    if not large:
        raise LFToolError(f"it has no array that could be a light field; it holds {listing(shapes)}")
    raise LFToolError(f"several arrays could be the light field; choose with --key from {listing(large)}")


def listing(shapes: Mapping[str, tuple[int, ...]]) -> str:
    largest = sorted(shapes, key=lambda key: -prod(shapes[key]))[:8]
    return ", ".join(f"{key} {shapes[key]}" for key in largest) or "no numeric arrays"
