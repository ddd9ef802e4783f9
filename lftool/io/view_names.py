"""Telling from their names which files of a folder are views, and where each lies in the grid."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, product
from math import gcd, isqrt
from pathlib import PurePath

from lftool.errors import LFToolError
from lftool.io.axes import grid_of_count
from lftool.io.limits import MAX_VIEWS, check_count
from lftool.io.options import Grid

NUMBER = re.compile(r"(?:(?<![^_ ])[-+])?[0-9]+")
GANTRY_POSITION = re.compile(r"(_-?\d+\.\d+){2}_?$")
COLUMN_FIRST = re.compile(r"(?<![a-z])(x_?#\W?_?y|c_?#\W?_?r|col(umn)?_?#\W?_?row|v_?#\W?_?u)_?#")
JPEG_PLENO = re.compile(r"\d{3}_\d{3}\.p[pgn]m", re.IGNORECASE)

Names = list[list[str]]


def stem_of(name: str) -> str:
    return GANTRY_POSITION.sub("", PurePath(name).stem.lower())


def pattern_of(name: str) -> str:
    return NUMBER.sub("#", stem_of(name))


def view_files(pictures: Sequence[str]) -> list[str]:
    """The largest family of names that differ only in their numbers."""
    families = defaultdict(list)
    for name in sorted(pictures):
        if "#" in pattern_of(name) or len(pictures) == 1:
            families[pattern_of(name)].append(name)
    for pattern, names in families.items():  # JPEG Pleno keeps depth maps beside the views, as .pgm
        families[pattern] = [name for name in names if not name.lower().endswith(".pgm")] or names
    if not families:
        raise LFToolError("the names of its pictures have no numbers; name views by row and column, as in 00_01.png")
    best, *others = sorted(families.values(), key=len, reverse=True)
    if others and len(others[0]) == len(best):
        raise LFToolError(
            f"it holds several sets of pictures, such as {best[0]} and {others[0][0]}; "
            "choose one with a pattern, as in --key 'view_*', or name one file"
        )
    if pattern_of(best[0]).startswith("hogel_"):
        raise LFToolError(
            f"{best[0]} and the like are hogels (micro-images), not views; tile them into a lenslet image"
        )
    check_count(len(best), MAX_VIEWS, "views")
    return best


def arrange(files: Sequence[str], grid: Grid | None = None) -> Names:
    """The names row by row. A `grid` is needed only for a running number that makes no square."""
    numbers = [[int(number) for number in NUMBER.findall(stem_of(name))] for name in files]
    columns = list(zip(*numbers, strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    if len(varying) > 2:  # a running number besides row and column
        varying = [place for place in varying if len(set(columns[place])) < len(files)] or varying
    if len(varying) == 2 and all(len(set(columns[place])) == len(files) for place in varying):
        varying = varying[1:]
    if len(varying) > 2:
        raise LFToolError(
            f"{len(varying)} numbers vary in names such as {files[0]}, so it may hold several light fields; "
            "choose one with a pattern, as in --key 'scene1_*'"
        )
    if len(varying) == 1 and not grid and is_one_line(files, columns, varying[0]):
        varying = [len(columns) - 2, len(columns) - 1]
    if len(varying) == 2:
        if JPEG_PLENO.fullmatch(files[0]) or COLUMN_FIRST.search(pattern_of(files[0])):
            varying.reverse()
        return by_row_and_column(files, columns[varying[0]], columns[varying[1]], grid)
    return by_running_number(files, columns[varying[0]] if varying else [0] * len(files), grid)


def is_one_line(files: Sequence[str], columns: Sequence[Sequence[int]], varying: int) -> bool:
    """Whether names such as 03_00 .. 03_08 are one row or column, rather than a scene's number and a running one."""
    pair = re.search(r"(?<![a-z0-9])(\d{1,3})[_-](\d{1,3})$", stem_of(files[0]))
    if not pair or varying < len(columns) - 2 or len(pair[1]) != len(pair[2]):
        return False
    return varying == len(columns) - 2 or columns[-2][0] == 0 or isqrt(len(files)) ** 2 != len(files)


def by_row_and_column(files: Sequence[str], rows: Sequence[int], columns: Sequence[int], grid: Grid | None) -> Names:
    found = index(files, list(zip(rows, columns, strict=True)))
    us, vs = evenly_spaced(rows), evenly_spaced(columns)
    check_count(len(us) * len(vs), MAX_VIEWS, "views, by the numbers in their names,")
    if missing := [f"row {u} column {v}" for u, v in product(us, vs) if (u, v) not in found]:
        raise LFToolError(f"its {len(us)}x{len(vs)} grid has gaps: {some(missing, len(missing))} missing")
    if grid not in (None, (len(us), len(vs))):
        raise LFToolError(f"the names of its views make a {len(us)}x{len(vs)} grid, not {grid[0]}x{grid[1]}")
    return [[found[u, v] for v in vs] for u in us]


def by_running_number(files: Sequence[str], numbers: Sequence[int], grid: Grid | None) -> Names:
    found = index(files, numbers)
    run = evenly_spaced(numbers)
    # Views may be missing at either end too; but if most would be, it is the grid that is wrong.
    if grid and run.step == 1 and len(run) < (count := grid[0] * grid[1]) < 2 * len(run):
        start = max(0, run[-1] + 1 - count) if run.start <= count else run.start
        run = range(start, start + count)
    if len(run) > len(files):
        missing = list(islice((f"number {number}" for number in run if number not in found), 8))
        raise LFToolError(f"its views, such as {files[0]}, have gaps: {some(missing, len(run) - len(files))} missing")
    rows, columns = grid_of_count(len(files), grid, "numbered pictures", f" (they run from {run[0]} to {run[-1]})")
    return [[found[run[u * columns + v]] for v in range(columns)] for u in range(rows)]


def index(files: Sequence[str], places: Sequence[object]) -> dict[object, str]:
    found: dict[object, str] = {}
    for name, place in zip(files, places, strict=True):
        if found.setdefault(place, name) != name:
            raise LFToolError(
                f"{found[place]} and {name} are duplicates of one view; remove one, or choose as in --key '*.png'"
            )
    return found


def evenly_spaced(numbers: Sequence[int]) -> range:
    """The shortest even run that has all of `numbers` in it: every other view of a larger grid is a grid too."""
    low, high = min(numbers), max(numbers)
    step = gcd(*(number - low for number in numbers)) or 1
    if (high - low) // step >= MAX_VIEWS:
        raise LFToolError(
            f"its names' numbers leap from {low} to {high}; name views by row and column, as in 00_01.png"
        )
    return range(low, high + 1, step)


def some(things: Sequence[str], count: int) -> str:
    shown = ", ".join(things[:8])
    return f"{shown} is" if count == 1 else f"{shown} are" if count <= 8 else f"{shown} and {count - 8} more are"


def default_names(grid: Grid, ending: str) -> Names:
    if ending in (".ppm", ".pgm"):
        return [[f"{v:03}_{u:03}{ending}" for v in range(grid[1])] for u in range(grid[0])]
    digits = max(2, len(str(max(grid) - 1)))
    return [[f"{u:0{digits}}_{v:0{digits}}{ending}" for v in range(grid[1])] for u in range(grid[0])]
