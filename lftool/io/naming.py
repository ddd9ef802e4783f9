"""Where a result goes when the user names no file, or only a folder."""

import re
from pathlib import Path

from lftool.errors import UsageError
from lftool.io import quilt
from lftool.io.detect import by_ending, ends_in_slash, is_zarr
from lftool.io.formats import FOLDER, ZARR
from lftool.lightfield import LightField, Source

LOSSY = (".jpg", ".jpeg", ".webp")


def result_path(field: LightField, out: str | None, tag: str, many: bool = False) -> Path:
    """`out` itself, or NAME_`tag` in the input's format: in `out` if that is a folder of results, else by the input."""
    if out is not None and not many and (not ends_in_slash(out) or by_ending(Path(out)) == ZARR):
        return Path(out)
    if field.source is None:
        raise UsageError("the field comes from no file, so its result needs a name")
    stem, ending = split_name(named(field.source.path), field.source)
    return result_name(field.source.path, out, stem, tag, retiled(ending, field))


def named(path: Path) -> Path:
    return path.resolve() if path.name in ("", "..") else path


def result_name(path: Path, out: str | None, stem: str, tag: str, ending: str) -> Path:
    folder = named(path).parent if out is None else Path(out).expanduser()
    return folder / f"{stem}{'_' * bool(tag)}{tag}{ending}"


def retiled(ending: str, field: LightField) -> str:
    """A quilt's ending, for the views that --views has left."""
    if field.source and field.source.layout == "quilt" and (tiles := field.source.details.get("tiles")):
        rows, columns = quilt.tiles_for((1, field.grid[1]), "", tiles)
        return re.sub(r"(?i)(?<=_qs)\d+x\d+", f"{columns}x{rows}", ending)
    return ending


def split_path(path: Path) -> tuple[str, str]:
    """As `split_name`, without opening the input."""
    format = (ZARR.name if is_zarr(path) else FOLDER.name) if path.is_dir() else "file"
    return split_name(named(path), Source(path, format, ""))


def split_name(path: Path, source: Source) -> tuple[str, str]:
    """The input's name without its ending, and the result's ending."""
    format = by_ending(path)
    if source.format == FOLDER.name or format is None:
        return path.name, ".zarr" if source.format == ZARR.name else ""
    length = max(len(ending) for ending in format.endings if path.name.lower().endswith(ending))
    stem, ending = path.name[:-length], path.name[-length:]
    if not format.writes:
        return stem, ".h5"
    if ending.lower() in LOSSY:
        ending = ".png"
    if last := re.search(rf"({quilt.SUFFIX.pattern})?(\.ome)?$", stem, re.IGNORECASE):
        stem, ending = stem[: last.start()], last[0] + ending
    return stem, ending
