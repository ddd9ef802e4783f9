import json
from dataclasses import asdict
from math import isfinite
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table

from lftool import registry
from lftool.cli.console import out
from lftool.engine.job import chains
from lftool.method import DEFAULT_METHOD, Method


def command(as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False) -> None:
    """List the methods that are installed, with their scales, grids and options.

    Example: lftool methods --json
    """
    rows = [describe(method) for method in registry.methods()]
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
        return
    table = Table("task", "method", "scales", "grids", "what it does", box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        options = [f"--set {option['name']}={option['default']}: {option['help']}" for option in row["options"]]
        table.add_row(
            row["task"],
            row["name"] + " (default)" * row["default"],
            " ".join(map(str, row["scales"])),
            "any" if row["min_grid"] == (1, 1) else "{}x{} up".format(*row["min_grid"]),
            "\n".join([row["summary"], *options]),
        )
    out.print(table)


def describe(method: Method) -> dict[str, Any]:
    return {
        "name": method.name,
        "task": method.task,
        "default": method.name == DEFAULT_METHOD[method.task],
        "summary": method.summary,
        "scales": list(chains(method)) if method.task == "sr" else [],
        "min_grid": method.min_grid,
        "options": [
            {key: value for key, value in asdict(option).items() if not isinstance(value, float) or isfinite(value)}
            for option in method.options
        ],
    }
