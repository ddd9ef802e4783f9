import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from lftool.cli.restore import Output
from lftool.errors import LFToolError, UsageError
from lftool.io.options import ReadOptions, WriteOptions
from lftool.lightfield import LightField
from lftool.quality.options import Degrading

log = logging.getLogger(__name__)


def command(
    input: Annotated[Path, typer.Argument(help="A clean light field: a file, or a folder of views.")],
    degrading: Degrading,
    reading: ReadOptions,
    writing: WriteOptions,
    scale: Annotated[int, typer.Option(help="How many times smaller to make the views.", metavar="N")] = 1,
    sigma: Annotated[
        str, typer.Option(help="The noise to add, in 255ths of white such as 20, or as in 12counts.", metavar="S")
    ] = "0",
    output: Output = None,
) -> None:
    """Make a light field smaller, noisier or both, to test methods on. Floats are neither clipped nor rounded.

    Example: lftool degrade scene.h5 -o small.h5 --scale 4
    """
    from lftool.io.files import read_series, write
    from lftool.io.lazy import Frames
    from lftool.io.naming import result_path
    from lftool.quality.degrade import check_degradation, degrade, reduced_shape
    from lftool.sigma import parse_sigma

    check_degradation(scale, sigma)
    if scale == 1 and not parse_sigma(sigma, 1):
        raise UsageError("say how to degrade it, with --scale 4, --sigma 20 or both")
    frames = read_series(input, lazy=True, **asdict(reading))
    first = frames[0]
    path = result_path(first, output, "degraded")
    like = first.replace(pixels=np.broadcast_to(np.float32(0), reduced_shape(first, scale)))
    dtype = stored_dtype(like, path, len(frames), writing)

    def frame(time: int) -> LightField:
        how = asdict(degrading) | {"seed": degrading.seed + time}
        return degrade(frames[time] if time else first, scale, sigma, **how).replace(dtype=dtype)

    write(Frames(len(frames), frame), path, **asdict(writing))
    typer.echo(path)


def stored_dtype(like: LightField, path: Path, frames: int, writing: WriteOptions) -> np.dtype:
    """float32 if the format holds it and no other is asked for; otherwise the input's, as in every command."""
    from lftool.io.files import check_write

    if not writing.dtype:
        try:
            check_write(like.replace(dtype=np.dtype(np.float32)), path, frames=frames, **asdict(writing))
        except LFToolError:
            check_write(like, path, frames=frames, **asdict(writing))
            log.warning("%s cannot hold floats, so it is rounded and clipped to %s; .h5 or .tif can", path, like.dtype)
            return like.dtype
        return np.dtype(np.float32)
    check_write(like, path, frames=frames, **asdict(writing))
    return like.dtype
