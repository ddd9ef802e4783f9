"""Running `sr`, `denoise` or `convert` on its inputs, and reporting what became of them."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import typer

from lftool.batch.options import BatchOptions
from lftool.batch.order import Order
from lftool.batch.outcome import Outcome
from lftool.batch.run import run
from lftool.cli.console import progress_bar, say
from lftool.io.inputs import expand

STYLES = {"done": None, "skipped": "dim", "failed": "red"}
MOST_ROWS = 40
"""A longer table lists only the failures."""


def carry_out(order: Order, given: Sequence[str | Path], batch: BatchOptions) -> None:
    inputs = expand(given, order.reading, converting=not order.change.costly)
    title = f"{len(inputs.paths)} inputs" if inputs.many else inputs.paths[0].name
    outcomes = {}
    order = replace(order, many=inputs.many)
    # The bar takes over sys.stdout, to print above itself.
    piped = None if sys.stdout.isatty() else sys.stdout
    with progress_bar(title) as progress, closing(run(order, inputs.paths, batch, progress)) as ended:
        for outcome in ended:
            outcomes[outcome.input] = outcome
            if outcome.result:
                print(outcome.result, file=piped, flush=True)
            else:
                say(f"error: {outcome.input}: {outcome.cause}", "red")
    if inputs.many:
        report([outcomes[path] for path in inputs.paths])


def report(outcomes: Sequence[Outcome]) -> None:
    rows = [each for each in outcomes if each.status == "failed" or len(outcomes) <= MOST_ROWS]
    width = max((len(str(each.input)) for each in rows), default=0)
    say("")
    for status, style in STYLES.items():
        for each in (each for each in rows if each.status == status):
            detail = f"{each.result} was made before" if status == "skipped" else each.result or each.cause
            say(f"{status:7}  {each.input!s:{width}}  {detail}", style)
    counts = Counter(each.status for each in outcomes)
    say(", ".join(f"{counts[status]} {status}" for status in STYLES), "bold")  # type: ignore[index]
    if counts["failed"]:
        raise typer.Exit(1)
