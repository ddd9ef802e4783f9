import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from lftool.cli.console import out
from lftool.io.options import ReadOptions
from lftool.text import printable


def command(
    reading: ReadOptions,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A light field: a file or a folder of views.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a light field is laid out, and measure its view order, lit views, disparity and noise.

    Example: lftool info scene.h5
    """
    from lftool.io.files import read_series
    from lftool.summary import summarise

    facts = summarise(read_series(source, lazy=True, **vars(reading)))
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for label, text in lines(facts):
        out.print(f"{label:<12}{printable(text)}", soft_wrap=True)


def lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    (rows, columns), (height, width) = facts["grid"], facts["size"]
    yield "file", facts["path"]
    yield (
        "format",
        f"{facts['format']}, layout {facts['layout']}" + (f", axes {facts['axes']}" if facts["axes"] else ""),
    )
    if facts["frames"] > 1:
        yield "frames", f"{facts['frames']}; the first is measured"
    yield "grid", f"{rows}x{columns} views (rows x columns)"
    if names := facts["names"]:
        yield "first row", f"{names[0][0]} to {names[0][-1]}"
    yield "size", f"{height}x{width} pixels (height x width)"
    colour = "grey" if facts["channels"] - bool(facts["extra"]) == 1 else facts["colour"]
    yield "channels", f"{facts['channels']}: {colour}" + (f" and {facts['extra']}" if facts["extra"] else "")
    yield "values", f"{facts['dtype']}, {facts['range'][0]:.6g} to {facts['range'][1]:.6g}; white is {facts['white']:g}"
    if size := facts["pixel_size"]:
        yield "pixel size", f"{size[0]:.4g} x {size[1]:.4g} {facts['pixel_unit'] or ''}"
    yield "view order", facts["view_order"]
    yield "lit views", f"{facts['lit_views']} of {rows * columns}"
    if facts["lit_views"] < rows * columns:
        for row in facts["lit"]:
            yield "", " ".join("#" if lit else "." for lit in row)
    ends = facts["disparity"]
    yield "disparity", f"{ends[0]:+.2f} to {ends[1]:+.2f} pixels a view" if ends else "none could be measured"
    yield "noise", f"sigma {facts['sigma']:.3g} ({facts['sigma_counts']:.3g} counts)"
    for number, step in enumerate(facts["history"]):
        # Lists, such as the scenes that a method was trained on, are left to --json.
        shown = {
            name: value for name, value in step.items() if value and name != "step" and not isinstance(value, list)
        }
        settings = (
            f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}" for name, value in shown.items()
        )
        yield "" if number else "history", f"{step.get('step')}: {', '.join(settings)}"
