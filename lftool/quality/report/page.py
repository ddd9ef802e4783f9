"""Putting the report together."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import cycle
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from lftool.quality import parallax, tables
from lftool.quality.report import charts, pictures
from lftool.quality.results import SCORES, Result, by_setting, grouped, means
from lftool.text import printable

# Okabe and Ito's colours, which stay apart for the colour-blind.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")


def as_html(results: Sequence[Result], command: str = "") -> str:
    """The page for `results`, which the `command` line made."""
    pages = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["printable"] = printable
    runs = [result.facts for result in results if "hardware" in result.facts]
    return pages.get_template("page.html").render(
        settings=[setting_part(name, some) for name, some in by_setting(results).items()],
        command=command,
        runs=runs,
        version=version("lftool"),
        true_threshold=parallax.TRUE_THRESHOLD,
        heat_bar=pictures.heat_picture(np.linspace(0, 1, 64)[None]),
        thumb=pictures.THUMB,
    )


def setting_part(name: str, results: list[Result]) -> dict[str, Any]:
    scenes = grouped((result for result in results if result.exhibit), lambda result: result.scene)
    methods = list(grouped(results, lambda result: result.method))
    table = tables.detailed(results)
    blocks = [table.rows[start : start + len(methods)] for start in range(0, len(table.rows), len(methods))]
    several = len(table.rows) > len(results)
    return {
        "name": name,
        "table": table,
        "means": marked(blocks.pop(), table) if several else None,
        "blocks": [marked(block, table) for block in blocks],
        "colours": dict(zip(methods, cycle(COLOURS))),
        "notes": tables.notes(results),
        "chart": charts.time_chart(means(results)),
        "scenes": [scene_part(scene, some) for scene, some in scenes.items()],
    }


def marked(rows: list[list[str]], table: tables.Table) -> list[list[tuple[str, bool]]]:
    """One scene's rows, each cell with whether it is the best of the methods' scores."""
    scores = {tables.TITLES[name] for name in SCORES}
    best = [
        max(set(column) - {tables.NONE}, key=float, default=None) if title in scores and len(rows) > 1 else None
        for title, *column in zip(table.header, *rows, strict=True)
    ]
    return [[(cell, cell == top) for cell, top in zip(row, best, strict=True)] for row in rows]


def scene_part(name: str, results: list[Result]) -> dict[str, Any]:
    exhibits = {result.method: result.exhibit for result in results if result.exhibit}
    # One scale for all methods, set by a middling one so that the worst does not leave the others black.
    typical = np.median([np.quantile(exhibit.error, 0.99) for exhibit in exhibits.values()])
    most = charts.round_up(max(float(typical), 0.01))
    heat, reach = charts.heat_maps({result.method: result.scores.view_psnr for result in results if result.scores})
    return {
        "name": name,
        "results": results,
        "framing": next(iter(exhibits.values())).framing,
        "errors": {method: pictures.heat_picture(exhibit.error / most) for method, exhibit in exhibits.items()},
        "most_error": most,
        "heat": heat,
        "heat_reach": reach,
        "chart": charts.parallax_chart(results),
    }
