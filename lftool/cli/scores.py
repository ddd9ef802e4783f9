"""What `eval` and `bench` share: where their tables and report go."""

import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from lftool.cli.console import out, say
from lftool.errors import UsageError
from lftool.options import option

if TYPE_CHECKING:
    from lftool.quality.results import Result

ENDINGS = (".json", ".csv", ".md")


@dataclass(frozen=True)
class Reporting:
    json: bool = option("Print JSON, with the scores of every view.", None, bool, False)
    csv: bool = option("Print CSV, with a row for each result.", None, bool, False)
    markdown: bool = option("Print a Markdown table, with a column for each scene.", None, bool, False)
    output: list[Path] | None = option(
        "Also write the scores to a .json, .csv or .md file. May be repeated.", "FILE", list[Path], short="-o"
    )
    report: Path | None = option("Write one page with the scores, crops, error maps and charts.", "FILE.html", Path)
    force: bool = option("Replace existing files.", None, bool, False)

    def __post_init__(self) -> None:
        if self.json + self.csv + self.markdown > 1:
            raise UsageError("give one of --json, --csv and --markdown; -o FILE writes the others")
        for path in self.output or ():
            if path.suffix.lower() not in ENDINGS:
                raise UsageError(f"-o names a file that ends with one of {', '.join(ENDINGS)}, not {path}")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--report names a file that ends with .html, not {self.report}")

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(path.expanduser() for path in (*(self.output or ()), self.report) if path))

    def check(self, inputs: Iterable[Path]) -> None:
        from lftool.quality.text_files import check_text

        inputs = list(inputs)
        for path in self.files:
            check_text(path, inputs, self.force)

    def deliver(self, results: Sequence["Result"], as_json: Callable[[Sequence["Result"]], str]) -> None:
        """Print and write the results, and end with status 1 if any failed or none has a score."""
        from lftool.quality import tables
        from lftool.quality.text_files import write_text

        writers = {".json": as_json, ".csv": tables.as_csv, ".md": tables.as_markdown}
        asked = [ending for ending, on in zip(ENDINGS, (self.json, self.csv, self.markdown), strict=True) if on]
        if asked:
            typer.echo(writers[asked[0]](results).encode(), nl=False)
        else:
            print_tables(results)
        for path in self.files:
            write_text(path, writers.get(path.suffix.lower(), as_page)(results), self.force)
            say(f"wrote {path}")
        if any(each.problem and not each.unsuited for each in results) or not any(each.scores for each in results):
            raise typer.Exit(1)


def as_page(results: Sequence["Result"]) -> str:
    from lftool.quality.report.page import as_html

    return as_html(results, shlex.join(["lftool", *sys.argv[1:]]))


def print_tables(results: Sequence["Result"]) -> None:
    from rich import box
    from rich.table import Table

    from lftool.quality import tables
    from lftool.quality.results import FIGURES, by_setting

    for number, (setting, some) in enumerate(by_setting(results).items()):
        # Beside time and memory, SSIM's extremes would not fit a terminal.
        plain = tables.detailed(some, [name for name in FIGURES if not (setting and name.startswith("ssim_m"))])
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, title in enumerate(plain.header):
            table.add_column(title.replace(" ", "\n"), justify="left" if place < plain.names else "right")
        for place, row in enumerate(plain.rows):
            table.add_row(*row, style="bold" if place >= len(some) else None)
        # A figure is never cut short: a table that is too wide runs over the edge.
        table.width = out.measure(table, options=out.options.update(width=10_000)).maximum
        if setting:
            out.print("\n" * bool(number) + setting, style="bold")
        out.print(table, crop=False, width=table.width)
        for note in tables.notes(some):
            out.print(note, style="dim", soft_wrap=True)
    if len(results) == 1 and not results[0].setting and (scores := results[0].scores) and scores.view_psnr.size > 1:
        for title, values, digits in ("PSNR", scores.view_psnr, 2), ("SSIM", scores.view_ssim, 4):
            out.print(f"\n{title} of each view", style="bold")
            for views in values:
                out.print(" ".join(f"{value:6.{digits}f}" for value in views), soft_wrap=True)
