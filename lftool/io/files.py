"""Reading and writing a file of any registered format."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lftool.errors import LFToolError
from lftool.format import Format, Writer
from lftool.io import limits, staging, stamps
from lftool.io.decoded import decoded_once
from lftool.io.detect import format_to_read, format_to_write, is_zarr
from lftool.io.formats import FOLDER, GIF, IMAGE, ZARR
from lftool.io.lazy import Frames, LazyArray, reading, slices
from lftool.io.options import ReadOptions, Request, WriteOptions, options_of, parse_axes, parse_grid
from lftool.io.output import Output
from lftool.io.selection import select
from lftool.lightfield import LightField, Source


def read(path: str | Path, *, lazy: bool = False, low_resolution: bool = False, **options: Any) -> LightField:
    """The light field in a file or a folder of views, in its own view order. `options` are those of `ReadOptions`.

    With `lazy`, pixels stay on disk until they are indexed, as far as the format allows. `low_resolution` picks the
    small views of a file that holds a low- and a high-resolution field.
    """
    frames = read_series(path, lazy=lazy, low_resolution=low_resolution, **options)
    if len(frames) > 1:
        raise LFToolError(
            f"{path}: it is a series of {len(frames)} light fields, where one is needed; give --axes if its "
            "first axis is not time (in Python, lftool.read_series reads a series)"
        )
    return frames[0]


def read_series(
    path: str | Path, *, lazy: bool = False, low_resolution: bool = False, **options: Any
) -> Sequence[LightField]:
    """As `read`, with one item for each point in time. A frame is read when it is accessed."""
    asked, file = options_of(ReadOptions, options), Path(path).expanduser()
    request = Request(asked.layout, parse_grid(asked.grid), parse_axes(asked.axes), asked.key, low_resolution)
    with reading(file):
        format = format_to_read(file)
        frames = format.read(file.absolute(), request)

    def frame(time: int) -> LightField:
        with reading(file):
            whole = frames[time]
            limits.check_field(whole.shape)
            field = select(whole, asked, Source(file, format.name, "views"))
            if not lazy:
                limits.check_memory(field.shape, field.pixels.dtype)
                return field.replace(pixels=np.ascontiguousarray(field.pixels[:]))
        pixels = field.pixels if format.lazy else decoded_once(field.pixels, (1, 1, *field.shape[2:]))

        def fetch(*spans: range) -> np.ndarray:
            with reading(file):
                return pixels[slices(*spans)]

        return field.replace(pixels=LazyArray(field.shape, field.pixels.dtype, fetch))

    return Frames(len(frames), frame)


def write(
    field: LightField | ArrayLike | Sequence[LightField],
    path: str | Path,
    *,
    stamp: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Store a field, a (U, V, H, W[, C]) array or a series in the format that `path` ends with.

    `options` are those of `WriteOptions`. A series' frames are taken once each, in order. A `stamp` goes into the
    file's record, or beside a file that holds none.
    """
    asked = options_of(WriteOptions, options)
    frames: Any = field if isinstance(field, Sequence) else [field]
    if not len(frames):
        raise LFToolError(f"cannot write {path}: the series has no frames")
    first = frames[0]
    if not isinstance(first, LightField):
        first = LightField.of(np.asarray(field) if frames is field else first)
        frames = [first]
    output, writer, folder = plan(first, path, len(frames), (), asked, stamp)
    output.frames = frames
    del first
    with staging.writing(output.path), staging.staged(output.path, folder, output.format == FOLDER.name) as temporary:
        writer(temporary)
        if stamp and not stamps.holds_record(output.path, format_to_write(path)):
            stamps.write_beside(output, temporary)


def check_write(
    like: LightField, path: str | Path, *, frames: int = 1, inputs: Iterable[str | Path] = (), **options: Any
) -> Output:
    """Raise whatever `write` would for `frames` fields like this one, as far as that is known without the pixels."""
    return plan(like, path, frames, inputs, options_of(WriteOptions, options))[0]


def plan(
    like: LightField,
    path: str | Path,
    count: int,
    inputs: Iterable[str | Path],
    options: WriteOptions,
    stamp: Mapping[str, Any] | None = None,
) -> tuple[Output, Writer, Path]:
    """Also gives the folder for temporary files, which is on the result's disk."""
    target = Path(path).expanduser()
    with staging.writing(target):
        format = format_to_write(path)
        limits.check_field(like.shape)
        staging.check_inputs(target, [*map(Path, inputs), *files_of(like.source, target)])
        check_existing(target, format, options.force)
        output = Output(like, target, format.name, count, options)
        output.stamp = stamp
        writer = format.prepare(output)
        folder = staging.existing_folder(target if format == FOLDER else target.absolute().parent)
        staging.check_room(folder, least_size(output))
    return output, writer, folder


def least_size(output: Output) -> int:
    """Compressed files seldom come to less than a third. If they do not fit after all, the write fails cleanly."""
    if output.format == GIF.name:
        return 0
    return output.bytes // (3 if output.format in (FOLDER.name, IMAGE.name, ZARR.name) else 1)


def files_of(source: Source | None, target: Path) -> list[Path]:
    """The input, and that file in an input folder which `target` might be."""
    if source is None:
        return []
    is_view = any(target.name.lower() == name.lower() for row in source.details.get("names", ()) for name in row)
    return [source.path, source.path / target.name] if is_view else [source.path]


def check_existing(path: Path, format: Format, force: bool) -> None:
    if not path.exists():
        return
    if format == FOLDER:
        if not path.is_dir() or is_zarr(path):
            raise LFToolError("it exists, and is not a folder of views; choose another name")
    elif not (is_zarr(path) or (path.is_dir() and not any(path.iterdir())) if format == ZARR else path.is_file()):
        raise LFToolError(f"it exists, and is not a {format.name} file; choose another name")
    elif not force:
        raise LFToolError("it exists; give --force to replace it")
