"""What `sr` and `denoise` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from lftool.batch.options import BatchOptions
from lftool.engine.job import Job, scale_or_trained
from lftool.engine.options import RunOptions
from lftool.errors import UsageError
from lftool.io.options import ReadOptions, WriteOptions
from lftool.method import Task
from lftool.options import option

Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        help="Light-field files, folders of views, folders of either, or patterns.", show_default=False, readable=False
    ),
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        help="The result, in the format of its ending; with none, a folder of views. With several inputs or a / at "
        "its end, a folder of results. Default: beside the input.",
    ),
]
EXAMPLES = {"sr": "lftool sr scene.h5 --scale 4", "denoise": "lftool denoise scene.h5 --sigma 20"}


@dataclass(frozen=True)
class MethodOptions:
    method: str | None = option("One of those that `lftool methods` lists. Default: planes.", "NAME")
    sigma: str = option("The noise: auto, a level in 255ths of white such as 20, or 12counts.", "S", default="auto")
    only_view: str | None = option("Make just this view, as one picture.", "centre|U,V")
    set: list[str] | None = option("Set one of the method's own options.", "NAME=VALUE", list[str])


def restore(
    task: Task,
    inputs: list[Path] | None,
    output: str | None,
    restoring: MethodOptions,
    reading: ReadOptions,
    running: RunOptions,
    writing: WriteOptions,
    batch: BatchOptions,
    scale: int | None = 1,
    residual: Path | None = None,
    degradation: str = "auto",
) -> None:
    from lftool.batch.order import Order
    from lftool.batch.restoring import Restoring
    from lftool.cli.batch import carry_out

    if not inputs:
        raise UsageError(f"name a light field, as in: {EXAMPLES[task]}  (with none at hand, try: lftool demo)")
    if (scale := scale_or_trained(scale, running.weights)) is None:
        raise UsageError(f"say how many times to enlarge, as in: {EXAMPLES[task]}")
    options = dict(setting.partition("=")[::2] for setting in restoring.set or ())
    job = Job(
        task, scale, restoring.sigma, restoring.method, restoring.only_view, options, running, degradation=degradation
    )
    carry_out(Order(Restoring(job), output, reading, writing, residual=residual), inputs, batch)
