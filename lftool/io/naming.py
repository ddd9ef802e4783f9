"""Where a result goes when the user names no file, or only a folder."""

import re
from pathlib import Path

from lftool.errors import UsageError
from lftool.io import quilt
from lftool.io.detect import by_ending, ends_in_slash
from lftool.io.formats import FOLDER, ZARR
from lftool.lightfield import LightField, Source

LOSSY = (".jpg", ".jpeg", ".webp")


def result_path(field: LightField, out: str | None, tag: str, many: bool = False) -> Path:
    """`out` itself, or NAME_`tag` in the input's format: in `out` if that is a folder of results, else by the input."""
    if out is not None and not many and (not ends_in_slash(out) or by_ending(Path(out)) == ZARR):
        return Path(out)
    if field.source is None:
        raise UsageError("the field comes from no file, so its result needs a name")
    path = field.source.path.resolve() if field.source.path.name in ("", "..") else field.source.path
    stem, ending = split_name(path, field.source)
    if field.source.layout == "quilt" and (tiles := field.source.details.get("tiles")):
        rows, columns = quilt.tiles_for((1, field.grid[1]), "", tiles)  # --views may have left fewer
        ending = re.sub(r"(?i)(?<=_qs)\d+x\d+", f"{columns}x{rows}", ending)
    return (path.parent if out is None else Path(out)) / f"{stem}_{tag}{ending}"


def split_name(path: Path, source: Source) -> tuple[str, str]:
    """The input's name without its ending, and the result's ending."""
    format = by_ending(path)
    if source.format == FOLDER.name or format is None:
        return path.name, ".zarr" if source.format == ZARR.name else ""
    stem, ending = path.stem, path.suffix
    if not format.writes:
        return stem, ".h5"
    if ending.lower() in LOSSY:
        ending = ".png"
    if last := re.search(rf"({quilt.SUFFIX.pattern})?(\.ome)?$", stem, re.IGNORECASE):
        stem, ending = stem[: last.start()], last[0] + ending
    return stem, ending
