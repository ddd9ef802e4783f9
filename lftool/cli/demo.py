from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from lftool.cli.console import out, progress_bar, say


def command(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="Default: a new folder, lftool-demo.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace the files of an earlier demo.")] = False,
) -> None:
    """Render a scene, degrade it and restore it, and write pictures and scores. It needs no input.

    Example: lftool demo
    """
    from lftool.demo import run_demo

    names = (Path("lftool-demo" if number == 1 else f"lftool-demo-{number}") for number in count(1))
    folder = output or next(name for name in names if force or not name.exists())
    with progress_bar("demo") as progress:
        scores = run_demo(folder, force, progress, device=device)
    table = Table("mean of 5x5 RGB views", "PSNR (dB)", "SSIM", box=box.SIMPLE_HEAD, pad_edge=False)
    for name, score in scores.items():
        table.add_row(name, f"{score['psnr']:.2f}", f"{score['ssim']:.4f}")
    out.print(table)
    say(f"before and after: {folder / 'sr.png'} and {folder / 'denoise.png'}")
    say(f"try it yourself: lftool sr {folder / 'small.h5'} --scale 4")
