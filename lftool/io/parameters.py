"""The `parameters.cfg` of the HCI benchmark. It is edited in place, so that its comments and line ends stay."""

import json
import re
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.options import Grid

FILE = "parameters.cfg"


def read_parameters(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "surrogateescape")


def entry(key: str) -> re.Pattern[str]:
    return re.compile(
        rf"((?:^|(?<=\r))[^\S\r\n]*{key}[^\S\r\n]*[=:][^\S\r\n]*)([^\s#;]*)", re.MULTILINE | re.IGNORECASE
    )


def number(text: str, key: str) -> float | None:
    match = entry(key).search(text)
    try:
        return float(match[2].strip("\"'")) if match else None
    except ValueError:
        raise LFToolError(f"{key} in {FILE} is {match and match[2]!r}, which is not a number") from None


def stated_grid(text: str) -> Grid | None:
    rows, columns = number(text, "num_cams_y"), number(text, "num_cams_x")
    if rows is None or columns is None:
        return None
    if not all(count >= 1 and count.is_integer() for count in (rows, columns)):
        raise LFToolError(f"{FILE} states a grid of {rows:g}x{columns:g} cameras; mend it, or give --grid")
    return int(rows), int(columns)


def resized(text: str, shape: tuple[int, ...], scale: float) -> bytes:
    """The file for a field of this shape, whose pixels are `scale` times as fine."""
    keys = "num_cams_y", "num_cams_x", "image_resolution_y_px", "image_resolution_x_px"
    values: dict[str, float] = dict(zip(keys, shape, strict=False))
    for key in "disp_min", "disp_max", "frustum_disp_min", "frustum_disp_max":
        if scale != 1 and (disparity := number(text, key)) is not None:
            values[key] = disparity * scale
    for key, value in values.items():
        text = entry(key).sub(rf"\g<1>{value:.10g}", text)
    return text.encode("utf-8", "surrogateescape")
