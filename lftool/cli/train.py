from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lftool.cli.console import err, say
from lftool.errors import UsageError
from lftool.io.options import ReadOptions
from lftool.train.options import Data, Effort, Goal

if TYPE_CHECKING:
    from lftool.train.loop import Status


def command(
    goal: Goal,
    data: Data,
    effort: Effort,
    reading: ReadOptions,
    scenes: Annotated[
        list[Path] | None, typer.Argument(help="Light fields to learn from. With none, only rendered scenes are used.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The checkpoint, ending in .safetensors.")
    ] = None,
) -> None:
    """Train a network, or adapt one to your own camera. After a stop, the same command goes on where it was.

    Example: lftool train sharp.h5 --scale 2 --reduction gaussian:1.5 --minutes 10 -o mine.safetensors
    """
    if output is None:
        raise UsageError("name the checkpoint, as in: lftool train scene.h5 --scale 2 -o mine.safetensors")
    from lftool.train.api import train

    options = asdict(goal) | asdict(data) | asdict(effort) | asdict(reading)
    with display() as show:
        status = train(scenes or [], output, progress=show, **options)
    say(
        f"validation: {status.first_psnr:.2f} dB at first, {status.best_psnr:.2f} dB at step {status.best_step} of "
        f"{status.step}; {status.views / status.seconds:.0f} views a second"
    )
    typer.echo(output)


@contextmanager
def display() -> Iterator[Callable[["Status"], None]]:
    """A live line on a terminal; elsewhere, a line for each validation."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=2) as bar:
        task, said = bar.add_task("reading", total=1), set()

        def show(status: "Status") -> None:
            loss = "" if status.loss is None else f"loss {status.loss:.4g}, "
            line = f"step {status.step}: {loss}{status.psnr:.2f} dB (best {status.best_psnr:.2f})"
            bar.update(task, completed=status.share, description=line)
            if not err.is_terminal and status.validated not in said:
                said.add(status.validated)
                say(line)

        yield show
