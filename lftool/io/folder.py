"""A folder with one picture for each view. Ours have their record in lftool.json, and a series in subfolders."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from lftool.cores import usable_cores
from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io import parameters
from lftool.io.lazy import Frames, LazyArray, reading, slices
from lftool.io.naming import LOSSY
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.pictures import KINDS, LONGEST_SIDE, check_encoder, objection, read_picture, write_picture
from lftool.io.record import NAME, attributes, parse_record
from lftool.io.staging import is_half_replaced
from lftool.io.view_names import Names, arrange, default_names, view_files
from lftool.lightfield import LightField, Source

log = logging.getLogger(__name__)

RECORD_FILE = f"{NAME}.json"
BYTES_IN_FLIGHT = 128 << 20
"""Large views get fewer threads than there are cores, so that memory stays bounded."""


def pictures_in(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file() and not entry.name.startswith(".")]
    return [name for name in names if Path(name).suffix.lower() in KINDS]


def frame_name(time: int, count: int) -> str:
    return f"t{time:0{max(4, len(str(count - 1)))}}"


def in_parallel(work: Callable[[tuple[int, ...]], None], grid: tuple[int, ...], view_bytes: int) -> None:
    pool = ThreadPoolExecutor(max(1, min(usable_cores(), BYTES_IN_FLIGHT // view_bytes)))
    try:
        list(pool.map(work, np.ndindex(grid)))
    finally:
        pool.shutdown(cancel_futures=True)


def record_in(folder: Path) -> dict[str, Any]:
    if is_half_replaced(folder):
        raise LFToolError("a run was killed while it replaced the views; run that command again to finish it")
    return parse_record((folder / RECORD_FILE).read_bytes()) if (folder / RECORD_FILE).is_file() else {}


def read_record(path: Path) -> dict[str, Any]:
    if record := record_in(path):
        count = record.get("frames")
        for folder in [path / frame_name(time, count) for time in range(count)] if count else [path]:
            if len(pictures_in(folder)) < prod(record["grid"]):
                raise LFToolError("some of its views are missing")
    return record


def read(path: Path, request: Request) -> Sequence[LightField]:
    record = record_in(path)
    if count := record.get("frames"):
        return Frames(count, lambda time: read(path / frame_name(time, count), request)[0])
    pictures = [name for name in pictures_in(path) if fnmatch(name.lower(), (request.key or "*").lower())]
    if not pictures:
        inner = sorted(folder.name for folder in path.iterdir() if folder.is_dir() and not folder.name.startswith("."))
        hint = f"; name one of the folders in it, such as {inner[0]}" if inner else ""
        matching = f" that match {request.key!r}" if request.key else ""
        raise LFToolError(f"the folder has no PNG, BMP, JPEG, TIFF, WebP or PPM views{matching}{hint}")
    files = view_files(pictures)
    if len(files) == 1 and (request.grid or record.get("grid")) != (1, 1):
        raise LFToolError(f"it has one picture, not a grid of views; name the file {files[0]} itself")
    details = {}
    if settings := next((file for file in path.iterdir() if file.name.lower() == parameters.FILE), None):
        details["parameters"] = parameters.read_parameters(settings)
    if prod(record.get("grid", ())) != len(files):  # views were added or removed after we wrote them
        record |= {"grid": None, "view_order": None}
    grid = request.grid or record.get("grid")
    stated_grid = None if grid else parameters.stated_grid(details.get("parameters", ""))
    try:
        names = arrange(files, grid or stated_grid)
    except LFToolError as error:
        hint = f"; the grid is that of {parameters.FILE}, and --grid says otherwise" if stated_grid else ""
        raise LFToolError(f"{error}{hint}") from None
    if others := sorted(set(pictures) - set(files)):
        log.info("%s: left out %d other pictures, such as %s", path.name, len(others), others[0])
    with reading(Path(names[0][0])):
        first, stated = read_picture(path / names[0][0])
    first = np.broadcast_to(np.zeros((), first.dtype), first.shape)  # Only its shape and dtype are kept.
    known = stated | attributes(record, first.dtype, first.shape[2])

    def fetch(us: range, vs: range, *within: range) -> np.ndarray:
        block = np.empty([len(span) for span in (us, vs, *within)], first.dtype)

        def load(place: tuple[int, ...]) -> None:
            name = names[us[place[0]]][vs[place[1]]]
            with reading(Path(name)):
                view, own = read_picture(path / name)
            if (view.shape, view.dtype, own.get("white")) != (first.shape, first.dtype, stated.get("white")):
                raise LFToolError(
                    f"its views differ: {name} is {kind_of(view, own)}, but {names[0][0]} is {kind_of(first, stated)}"
                )
            block[place] = view[slices(*within)]

        in_parallel(load, block.shape[:2], 2 * first.nbytes)
        return block

    pixels = LazyArray((len(names), len(names[0]), *first.shape), first.dtype, fetch)
    source = Source(path, "folder", "views", {**details, "names": names})
    return [LightField.of(pixels, source=source, **attributes(known, first.dtype, first.shape[2]))]


def kind_of(view: np.ndarray, stated: dict) -> str:
    return f"{'x'.join(map(str, view.shape))} {view.dtype}" + (
        f" up to {stated['white']:g}" if "white" in stated else ""
    )


def prepare(output: Output) -> Writer:
    like = output.like
    if output.options.out_layout not in (None, "views"):
        raise LFToolError(f"a folder holds separate views; for a {output.options.out_layout}, name a .png or .tif file")
    names = names_for(output)
    kinds = [[KINDS[Path(name).suffix.lower()] for name in row] for row in names]
    check_encoder(kinds[0][0], like.shape[2:])
    extras = {RECORD_FILE: output.record(layout="views").encode()}
    if "parameters" in output.details:
        extras[parameters.FILE] = parameters.resized(output.details["parameters"], like.shape, output.scale)
    frames = [frame_name(time, output.count) for time in range(output.count)] if output.count > 1 else [""]
    for frame in frames:
        check_folder(output.path / frame, [name for row in names for name in row], list(extras), output.options.force)
    if output.count > 1:
        check_folder(output.path, [], [RECORD_FILE], output.options.force)

    def write_frame(folder: Path, pixels: LazyArray) -> None:
        def save(place: tuple[int, ...]) -> None:
            u, v = place
            view = LazyArray(pixels.shape[2:], pixels.dtype, lambda *spans: pixels[u, v, *slices(*spans)])
            write_picture(folder / names[u][v], kinds[u][v], view, like)

        folder.mkdir(parents=True)
        view_bytes = prod(like.shape[2:]) * 8
        in_parallel(save, like.grid, view_bytes if kinds[0][0] in LONGEST_SIDE else min(view_bytes, 32 << 20))
        for name, content in extras.items():
            (folder / name).write_bytes(content)

    def write(path: Path) -> None:
        for time, frame in enumerate(frames):
            write_frame(path / frame, output.frame(time))
        if output.count > 1:
            (path / RECORD_FILE).write_text(output.record(frames=output.count))

    return write


def names_for(output: Output) -> Names:
    """The input's names if they read back as this grid, in the input's kind of picture if that loses nothing."""
    like, own = output.like, output.details.get("names")
    ending = Path(own[0][0]).suffix if own else ".png"
    if kind := output.options.view_format:
        if reason := objection(kind, like, like.size):
            raise LFToolError(reason)
        if KINDS[ending.lower()] != kind:
            ending = ".pgm" if kind == "ppm" and like.channels == 1 else f".{kind}"
    else:
        choices = [".png", ".tif"] if ending.lower() in LOSSY else [ending, ".png", ".tif"]
        ending = next(choice for choice in choices if not objection(KINDS[choice.lower()], like, like.size))
    if own:
        names = [[n if Path(n).suffix.lower() == ending.lower() else Path(n).stem + ending for n in row] for row in own]
        with suppress(LFToolError):
            if arrange([name for row in names for name in row], like.grid) == names:
                return names
    return default_names(like.grid, ending)


def check_folder(folder: Path, views: list[str], others: list[str], force: bool) -> None:
    """Refuse to replace files unasked, or to leave old pictures that would be read with or in place of `views`."""
    if not folder.is_dir():
        return
    taken = [name for name in views + others if (folder / name).exists()]
    if blocked := [name for name in taken if not (folder / name).is_file()]:
        raise LFToolError(f"{blocked[0]} in it is a folder; choose another name")
    if taken and not force:
        raise LFToolError(f"it exists, with {taken[0]} in it; give --force to replace the views")
    if views and (staying := sorted(set(pictures_in(folder)) - set(views))):
        with suppress(LFToolError):
            if set(view_files(views + staying)) == set(views):
                return
        raise LFToolError(
            f"it holds other views, such as {staying[0]}, that would mix with the new ones; empty it or choose another"
        )
