from typing import Annotated

import typer

from lftool.batch.options import BatchOptions
from lftool.engine.options import parse_size
from lftool.errors import UsageError
from lftool.io.options import ReadOptions, WriteOptions


def command(
    reading: ReadOptions,
    writing: WriteOptions,
    batch: BatchOptions,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT... OUT",
            help="Light fields, then the result: its ending gives the format, and none means a folder of views. "
            "With several inputs, OUT is a folder of results.",
        ),
    ],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="OUT", help="OUT, as an option.")] = None,
    memory: Annotated[str | None, typer.Option(help="The most memory to use, as in 4G.", metavar="SIZE")] = None,
    reorder: Annotated[bool, typer.Option("--reorder", help="Write the views in the corrected order.")] = False,
    refocus: Annotated[
        float | None, typer.Option(help="Write one picture, sharp at this disparity (see lftool info).", metavar="D")
    ] = None,
    aperture: Annotated[
        float | None, typer.Option(help="With --refocus: 0 (the central view) to 1 (all views).", metavar="A")
    ] = None,
) -> None:
    """Write a light field in another format, as an animated GIF, or as a refocused picture.

    Example: lftool convert views/ views.h5
    """
    from lftool.batch.converting import Converting
    from lftool.batch.order import Order
    from lftool.cli.batch import carry_out

    if aperture is not None and refocus is None:
        raise UsageError("--aperture needs --refocus D")
    if output is None:
        *paths, output = paths
    if not paths:
        raise UsageError("name the input and then the result, as in: lftool convert views/ scene.h5")
    change = Converting(reorder, refocus, 1.0 if aperture is None else aperture, not writing.dtype, parse_size(memory))
    carry_out(Order(change, output, reading, writing), paths, batch)
