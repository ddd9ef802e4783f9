from typing import Annotated

import typer

from lftool.cli.console import out
from lftool.errors import UsageError
from lftool.io.options import ReadOptions, WriteOptions


def command(
    reading: ReadOptions,
    writing: WriteOptions,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A light field: a file or a folder of views.")],
    target: Annotated[str, typer.Argument(metavar="OUT", help="Its ending gives the format; none means a folder.")],
    reorder: Annotated[bool, typer.Option("--reorder", help="Write the views in the corrected order.")] = False,
    refocus: Annotated[
        float | None, typer.Option(help="Write one picture, sharp at this disparity (see lftool info).", metavar="D")
    ] = None,
    aperture: Annotated[
        float | None, typer.Option(help="With --refocus: 0 (the central view) to 1 (all views).", metavar="A")
    ] = None,
) -> None:
    """Write a light field in another format, as an animated GIF, or as a refocused picture.

    Example: lftool convert views/ scene.h5
    """
    from lftool.io.convert import convert

    if aperture is not None and refocus is None:
        raise UsageError("--aperture needs --refocus D")
    convert(source, target, reading, writing, reorder, refocus, 1.0 if aperture is None else aperture)
    out.print(target, soft_wrap=True)
