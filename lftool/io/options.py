"""The options of reading and writing, declared once for the API, the command line and napari."""

import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lftool.errors import UsageError
from lftool.options import option

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

LAYOUTS = ("lenslet", "mosaic", "stack", "quilt")
VIEW_FORMATS = ("png", "tif", "bmp", "ppm", "webp", "jpg")

Grid = tuple[int, int]


@dataclass(frozen=True)
class ReadOptions:
    layout: str | None = option("How the views are packed: lenslet, mosaic, stack or quilt.", "NAME")
    grid: str | Grid | None = option("Rows x columns of views, as in 5x5, where the file does not say.", "UxV")
    axes: str | None = option(
        "An array's axes, as in uvhwc: u, v view row and column, n view number, h, w pixel row and column, "
        "c channel, t time.",
        "LETTERS",
    )
    key: str | None = option("The dataset or variable to read; in a folder, a pattern such as 'rgb_*'.", "NAME")
    views: str | Grid | None = option("Take only the central views, as in 5x5.", "UxV")
    crop: str | tuple[Any, ...] | None = option("Take only these pixels of each view.", "Y0:Y1,X0:X1")
    channels: str | None = option("rgb, or separate for channels that are restored one by one.", "KIND")
    view_order: str | None = option(
        "How the grid differs from a consistent one, or as-is. Default: auto, measured from the pixels.", "ORDER"
    )
    white: float | None = option("The white level, which sets the unit of σ and the peak of PSNR.", "N", float)

    def __post_init__(self) -> None:
        choose("--layout", self.layout, ("views", *LAYOUTS))
        choose("--channels", self.channels, ("rgb", "separate"))
        parse_grid(self.grid)
        parse_grid(self.views, "--views")
        parse_axes(self.axes)
        parse_crop(self.crop)
        if self.white is not None and not 0 < self.white < np.inf:
            raise UsageError(f"--white must be above zero, not {self.white}")
        if self.view_order is not None:
            from lftool.analysis.view_order import check_order

            check_order(self.view_order)


@dataclass(frozen=True)
class Request:
    """What a format's reader is told of the user's wishes."""

    layout: str | None = None
    grid: Grid | None = None
    axes: str | None = None
    key: str | None = None
    low_resolution: bool = False


@dataclass(frozen=True)
class WriteOptions:
    dtype: str | None = option("Store as uint8, uint16, float32, ..., rescaled so that white stays white.", "TYPE")
    out_layout: str | None = option("Pack the result as views, lenslet, mosaic, stack or quilt.", "NAME")
    view_format: str | None = option(f"The files of a folder of views: {', '.join(VIEW_FORMATS)}.", "ENDING")
    force: bool = option("Replace an existing result.", None, bool, False)

    def __post_init__(self) -> None:
        choose("--out-layout", self.out_layout, ("views", *LAYOUTS))
        choose("--view-format", self.view_format, VIEW_FORMATS)
        parse_dtype(self.dtype)


Options = TypeVar("Options", bound="DataclassInstance")


def options_of(kind: type[Options], given: dict[str, Any]) -> Options:
    names = [field.name for field in fields(kind)]
    if unknown := [name for name in given if name not in names]:
        raise UsageError(f"unknown option {unknown[0]!r}; choose from: {', '.join(names)}")
    return kind(**given)


def choose(flag: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{flag} is one of {', '.join(choices)}, not {value!r}")


def parse_grid(grid: Any, flag: str = "--grid") -> Grid | None:
    """(rows, columns) from "5x7" or (5, 7); one number means a square."""
    if grid is None:
        return None
    text = "x".join(map(str, grid)) if isinstance(grid, tuple | list) else str(grid)
    match = re.fullmatch(r"0*([1-9]\d{0,8})(?: *[x×,] *0*([1-9]\d{0,8}))?", text.strip().lower())
    if not match:
        raise UsageError(f"{flag} is rows x columns, as in 5x5, not {grid!r}")
    return int(match[1]), int(match[2] or match[1])


def parse_axes(axes: str | None) -> str | None:
    if axes is None:
        return None
    letters = axes.lower().translate(str.maketrans("yx", "hw", ", "))
    used = set(letters)
    if len(used) < len(letters) or not set("hw") <= used <= set("tuvnhwc") or ("n" in used and used & set("uv")):
        raise UsageError(f"--axes names each axis once: h, w and any of t, c and u, v or n, as in uvhwc; not {axes!r}")
    return letters


def parse_crop(crop: Any) -> tuple[slice, slice] | None:
    """Rows and columns from "Y0:Y1,X0:X1", ((y0, y1), (x0, x1)), (y0, y1, x0, x1) or two slices."""
    if crop is None:
        return None
    text = crop
    if isinstance(crop, tuple | list):
        parts = np.array([(part.start, part.stop) if isinstance(part, slice) else part for part in crop], object).flat
        ends = ["" if end is None else end for end in parts]
        text = "{}:{},{}:{}".format(*ends) if len(ends) == 4 else ""
    match = re.fullmatch(r"(\d*):(\d*),(\d*):(\d*)", str(text).replace(" ", ""))
    if not match:
        raise UsageError(f"--crop is Y0:Y1,X0:X1, as in 0:128,64:192, not {crop!r}")
    y0, y1, x0, x1 = (int(end) if end else None for end in match.groups())
    return slice(y0, y1), slice(x0, x1)


def parse_dtype(dtype: Any) -> np.dtype | None:
    if dtype is None:
        return None
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    choose("--dtype", name, ("uint8", "uint16", "uint32", "int16", "int32", "float16", "float32", "float64"))
    return np.dtype(name)
