"""The terminal: results go to stdout, and progress and messages to stderr. Users' text is never read as markup."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from lftool.text import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str, style: str | None = None) -> None:
    """One line on stderr."""
    err.print(printable(message), style=style, soft_wrap=True)


class Messages(logging.Handler):
    """Prints what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"warning: {record.getMessage()}", "yellow")
        else:
            say(record.getMessage())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A bar with the time left. Gives the function to call with the share of the work that is done."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
