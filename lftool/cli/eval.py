from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lftool.cli.console import progress_bar, say
from lftool.cli.scores import Reporting
from lftool.io.options import ReadOptions
from lftool.quality.options import Scoring


def command(
    result: Annotated[Path, typer.Argument(help="The light field to score, or a folder of them.")],
    reference: Annotated[Path, typer.Argument(help="The true light field, or a folder of them with the same names.")],
    scoring: Scoring,
    reporting: Reporting,
    reading: ReadOptions,
) -> None:
    """Score a result against its reference: PSNR, SSIM, EPI SSIM and parallax.

    Example: lftool eval small_x4.h5 scene.h5 --channel luma --report scores.html
    """
    from lftool.quality.compare import compare, pair_up
    from lftool.quality.scenes import name_of
    from lftool.quality.tables import eval_json

    result, reference = result.expanduser(), reference.expanduser()
    scenes, data_set = pair_up(result, reference)
    reporting.check(path for pair in scenes.values() for path in pair)
    results = []
    with progress_bar(result.name) as progress:
        for each in compare(scenes, name_of(result), reading, scoring, pictures=bool(reporting.report)):
            results.append(each)
            progress(len(results) / len(scenes))
            if each.problem:
                say(f"error: {each.scene}: {each.problem}", "red")
    reporting.deliver(results, partial(eval_json, data_set=data_set))
