"""The `lftool` command: its subcommands, and how errors become an exit status."""

import atexit
import functools
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer

from lftool.cli.console import Messages, say
from lftool.cli.groups import with_groups
from lftool.errors import LFToolError, UsageError

COMMANDS = ("sr", "denoise", "info", "convert", "degrade", "eval", "bench", "train", "methods", "view", "demo")
"""Each is a module of this package with a function `command`."""

app = typer.Typer(
    help="Super-resolve and denoise 4-D light fields. To see it at work, run: lftool demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
)


def with_status(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        log, messages = logging.getLogger("lftool"), Messages()
        log.setLevel(logging.INFO)
        log.addHandler(messages)
        try:
            command(**given)
        except BrokenPipeError:  # As after `| head`. Typer ends quietly.
            raise
        except (LFToolError, OSError) as error:
            say(f"error: {error}", "red")
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except MemoryError:
            say("error: out of memory; close other programs, or take a part with --views or --crop", "red")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            say("stopped")
            raise typer.Exit(130) from None
        finally:
            log.removeHandler(messages)

    return run


for name in COMMANDS:
    app.command(name)(with_status(with_groups(import_module(f"lftool.cli.{name}").command)))


def show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lftool {version('lftool')}")
        raise typer.Exit


@app.callback()
def root(
    _: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then asks for huge pages, which fault far less often.
    # Searching torch's objects for garbage, as they load and again at the end, takes a third of the start-up.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows code page lacks σ, and letters of file names.
    app()
