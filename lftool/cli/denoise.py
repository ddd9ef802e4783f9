from pathlib import Path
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
    output: Output = None,
    residual: Annotated[
        Path | None,
        typer.Option(help="Also write what was removed, as floats, to check it for signal.", metavar="FILE"),
    ] = None,
) -> None:
    """Remove the noise from every view of a light field. Its level is measured unless --sigma gives it.

    Example: lftool denoise scene.h5
    """
    restore("denoise", inputs, output, restoring, reading, running, writing, batch, residual=residual)
