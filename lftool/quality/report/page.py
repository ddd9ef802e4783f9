"""Putting the report together."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from lftool.quality import parallax, tables
from lftool.quality.report import charts, pictures
from lftool.quality.results import Result, by_setting, grouped, means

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
    pages.filters["printable"] = tables.printable
    methods = grouped(results, lambda result: result.method)
    machines = (f"{result.facts['hardware']} in {result.facts['precision']}" for result in results if ran(result))
    return pages.get_template("page.html").render(
        settings=[setting_part(name, some) for name, some in by_setting(results).items()],
        colours={method: COLOURS[number % len(COLOURS)] for number, method in enumerate(methods)},
        command=command,
        machines=list(dict.fromkeys(machines)),
        version=version("lftool"),
        true_threshold=parallax.TRUE_THRESHOLD,
        heat_bar=pictures.heat_picture(np.linspace(0, 1, 64)[None]),
        thumb=pictures.THUMB,
    )


def ran(result: Result) -> bool:
    return "hardware" in result.facts


def setting_part(name: str, results: list[Result]) -> dict[str, Any]:
    scenes = grouped((result for result in results if result.exhibit), lambda result: result.scene)
    table = tables.detailed(results)
    several = len(table.rows) > len(results)
    summary = tables.Table(table.header, table.rows[len(results) :], table.names)
    return {
        "name": name,
        "table": tables.Table(table.header, table.rows[: len(results)], table.names),
        "means": summary if several else None,
        "notes": tables.notes(results),
        "chart": charts.time_chart(means(results)),
        "scenes": [scene_part(scene, some) for scene, some in scenes.items()],
    }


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
