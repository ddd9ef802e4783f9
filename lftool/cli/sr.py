from typing import Annotated

import typer

from lftool.batch.options import BatchOptions
from lftool.cli.restore import Inputs, MethodOptions, Output, restore
from lftool.engine.options import RunOptions
from lftool.io.options import ReadOptions, WriteOptions


def command(
    restoring: MethodOptions,
    reading: ReadOptions,
    running: RunOptions,
    writing: WriteOptions,
    batch: BatchOptions,
    inputs: Inputs = None,
    scale: Annotated[int | None, typer.Option(help="How many times to enlarge: 2, 3, 4 or 8.", metavar="N")] = None,
    output: Output = None,
    degradation: Annotated[
        str,
        typer.Option(
            help="What made the pixels, to choose the weights by: bicubic, box (a sensor's means), or auto for what "
            "the file records, or else weights for both.",
            metavar="KIND",
        ),
    ] = "auto",
) -> None:
    """Super-resolve every view of a light field, and remove its noise on the way.

    Example: lftool sr scene.h5 --scale 4
    """
    restore("sr", inputs, output, restoring, reading, running, writing, batch, scale=scale, degradation=degradation)
