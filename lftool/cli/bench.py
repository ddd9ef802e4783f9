from pathlib import Path
from typing import Annotated

import typer

from lftool.cli.console import progress_bar, say
from lftool.cli.scores import Reporting
from lftool.engine.options import RunOptions
from lftool.io.options import ReadOptions
from lftool.quality.options import Degrading, Scoring, Trials


def command(
    scenes: Annotated[
        list[Path], typer.Argument(help="Clean light fields, series, folders of them, or patterns.", readable=False)
    ],
    trials: Trials,
    degrading: Degrading,
    scoring: Scoring,
    reporting: Reporting,
    reading: ReadOptions,
    running: RunOptions,
    save: Annotated[
        Path | None, typer.Option(help="Keep each result, unrounded, as DIR/SETTING/METHOD/SCENE.h5.", metavar="DIR")
    ] = None,
) -> None:
    """Compare methods: degrade clean scenes, restore them with each method, and score and time the results.

    Example: lftool bench scenes/ --scale 4 --sigma 20 --report bench.html
    """
    from lftool.quality.plan import plan
    from lftool.quality.scenes import by_frame, find_scenes
    from lftool.quality.tables import bench_json

    settings, found = plan(trials, degrading, scoring, running), find_scenes(scenes, reading)
    reporting.check(found.values())

    from lftool.quality.bench import Bench

    found, times = by_frame(found, reading)
    folder, pictures = save and save.expanduser(), bool(reporting.report)
    bench = Bench(found, settings, reading, degrading, trials.blind, folder, reporting.force, pictures, times)
    bench.check()
    results, total = [], len(found) * sum(len(setting.jobs) for setting in settings)
    for result in bench.run(progress_bar):
        results.append(result)
        outcome = f"{result.scores.psnr:.2f} dB in {result.facts['seconds']:.2f} s" if result.scores else result.problem
        style = "red" if result.problem and not result.unsuited else None
        say(f"[{len(results)}/{total}] {result.scene}, {result.setting}, {result.method}: {outcome}", style)
    order = [setting.name for setting in settings]
    reporting.deliver(sorted(results, key=lambda result: order.index(result.setting)), bench_json)
