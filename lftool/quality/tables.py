"""Results as tables: for the terminal, JSON, CSV and Markdown. Names stay text in each."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lftool.quality.results import FIGURES, SCORES, Figures, Result, by_setting, grouped, means, strict
from lftool.text import printable

TITLES = {
    "psnr": "PSNR",
    "psnr_min": "min",
    "psnr_max": "max",
    "ssim": "SSIM",
    "ssim_min": "min",
    "ssim_max": "max",
    "epi_ssim": "EPI SSIM",
    "parallax_area": "Parallax",
    "seconds": "Time, s",
    "peak_memory_mb": "Peak MB",
}
SEEN, NONE = "†", "-"


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    names: int
    """How many of the leading columns are names rather than figures."""


def shown(name: str, value: float | None) -> str:
    if value is None:
        return NONE
    digits = 3 if name.startswith(("psnr", "seconds", "parallax")) else 0 if "memory" in name else 4
    return f"{value:.{digits}f}" if math.isfinite(value) else "inf"


def known(results: Sequence[Result], names: Sequence[str]) -> list[str]:
    """Those of the figures that any result has."""
    return [name for name in names if any(result.figures[name] is not None for result in results)]


def detailed(results: Sequence[Result], names: Sequence[str] = FIGURES) -> Table:
    """A row for each scene and method of one setting, and then the means."""
    names = known(results, names)
    rows = [(result.scene, result.method + SEEN * result.seen, result.figures) for result in results]
    if len({result.scene for result in results}) > 1:
        rows += [("Mean", mean.method + SEEN * mean.seen, mean.figures) for mean in means(results)]
    count = 2 if results[0].setting else 1
    cells = [
        [printable(scene), printable(method)][:count] + [shown(name, figures[name]) for name in names]
        for scene, method, figures in rows
    ]
    return Table(["Scene", "Method"][:count] + [TITLES[name] for name in names], cells, count)


def compact(results: Sequence[Result]) -> Table:
    """As papers print it: a row for each setting and method, with PSNR / SSIM in a column for each scene."""

    def cell(figures: Figures, seen: bool) -> str:
        both = " / ".join(shown(name, figures[name]) for name in ("psnr", "ssim"))
        return NONE if figures["psnr"] is None else both + SEEN * seen

    scenes = list(grouped(results, lambda result: result.scene))
    others = known(results, ("epi_ssim", "parallax_area", "seconds", "peak_memory_mb"))
    cells = {(each.setting, each.method, each.scene): cell(each.figures, each.seen) for each in results}
    rows = [
        [printable(mean.setting), printable(mean.method)]
        + [cells.get((mean.setting, mean.method, scene), NONE) for scene in scenes]
        + [cell(mean.figures, mean.seen)] * (len(scenes) > 1)
        + [shown(name, mean.figures[name]) for name in others]
        for mean in means(results)
    ]
    header = ["Setting", "Method", *map(printable, scenes)] + ["Mean"] * (len(scenes) > 1)
    header += [TITLES[name] for name in others]
    first = 0 if results[0].setting else 1
    return Table(header[first:], [row[first:] for row in rows], 2 - first)


def notes(results: Sequence[Result]) -> list[str]:
    """What a reader needs beside the figures of one setting."""
    scored = [result for result in results if result.scores]
    kinds = grouped(scored, lambda result: str(result.scores and result.scores.conventions))
    lines = [
        f"Scored on {kind}" + (f" ({', '.join(dict.fromkeys(r.scene for r in some))})." if len(kinds) > 1 else ".")
        for kind, some in kinds.items()
    ]
    for problem, some in grouped(results, lambda result: result.problem or "").items():
        if problem:
            lines.append(f"No score for {', '.join(dict.fromkeys(result.scene for result in some))}: {problem}.")
    for result in results:
        who = ", ".join([result.scene, result.method] if result.setting else [result.scene])
        if result.scores and (count := result.scores.identical_views):
            every = count == result.scores.view_psnr.size
            what = "every view equals the reference's" if every else f"{count} views that equal the reference's"
            lines.append(f"{who}: {what}{'' if every else ' are left out of the mean PSNR'}.")
    scenes = len({result.scene for result in scored})
    if scenes > 1 and any(mean.scenes < scenes for mean in means(results)):
        lines.append("A method that lacks a scene has no mean, since it would not compare with the others.")
    if any(result.seen for result in results):
        lines.append(f"{SEEN} The weights were trained on a scene of this name, which flatters the score.")
    return [printable(line) for line in lines]


def eval_json(results: Sequence[Result], data_set: bool) -> str:
    """The scores of one scene; or of a data set its means, under the same keys, and each scene's by name."""
    scenes = {
        result.scene: result.scores.as_json() if result.scores else {"error": result.problem} for result in results
    }
    whole: dict[str, Any] = scenes[results[0].scene]
    if data_set:
        whole = strict({name: means(results)[0].figures[name] for name in SCORES})
        whole = {**whole, "per_view": {name: each.get("per_view") for name, each in scenes.items()}, "scenes": scenes}
    return json.dumps(whole, allow_nan=False) + "\n"


def bench_json(results: Sequence[Result]) -> str:
    whole = {"results": [result.as_json() for result in results], "means": [mean.as_json() for mean in means(results)]}
    return json.dumps(whole, allow_nan=False) + "\n"


def as_csv(results: Sequence[Result]) -> str:
    """A row for each result, unrounded."""

    def text(value: object) -> object:
        # A spreadsheet takes a cell that starts like this for a formula, and a leading apostrophe for text.
        return re.sub(r"^(?=\s*[=+\-@])", "'", printable(value)) if isinstance(value, str) else value

    rows = [
        {"setting": result.setting, "scene": result.scene, "method": result.method, **result.figures}
        | (vars(result.scores.conventions) if result.scores else {})
        | {name: value for name, value in result.facts.items() if not isinstance(value, list | dict)}
        | {"error": result.problem}
        for result in results
    ]
    file = io.StringIO()
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    writer = csv.DictWriter(file, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: text(value) for name, value in row.items()} for row in rows)
    return file.getvalue()


def as_markdown(results: Sequence[Result]) -> str:
    def text(plain: str) -> str:
        return re.sub(r"[\\`*_\[\]<>&|~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", plain)

    table = compact(results)
    rule = ["---"] * table.names + ["--:"] * (len(table.header) - table.names)
    rows = [list(map(text, table.header)), rule, *(list(map(text, row)) for row in table.rows)]
    settings: dict[str, list[str]] = {}
    for setting, some in by_setting(results).items():
        for note in notes(some):
            settings.setdefault(note, []).append(setting)
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    lines += ["", "Each scene has PSNR in dB / SSIM, as means over its views.", ""]
    lines += [text(f"- {'; '.join(names)}: {note}" if names[0] else f"- {note}") for note, names in settings.items()]
    return "\n".join(lines) + "\n"
