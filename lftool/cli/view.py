from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from lftool.io.detect import format_to_read
from lftool.io.lazy import reading as naming_the_file
from lftool.io.options import ReadOptions


def command(
    reading: ReadOptions,
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Light-field files, or folders of views.", show_default=False)
    ] = None,
) -> None:
    """Open light fields in napari, with the tools to explore, restore and compare them.

    Example: lftool view scene.h5
    """
    for path in inputs or ():
        with naming_the_file(path):
            format_to_read(path)
    entry_points(group="lftool.viewer")["napari"].load()(inputs or [], reading)
