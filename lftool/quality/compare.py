"""Scoring results that lie in files against their references."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.files import read
from lftool.io.options import ReadOptions
from lftool.quality.metrics import score
from lftool.quality.options import Scoring
from lftool.quality.report.pictures import Exhibit, Framing
from lftool.quality.results import Result
from lftool.quality.scenes import match, name_of, scenes_in
from lftool.quality.scoring import Pair


def pair_up(result: Path, reference: Path) -> tuple[dict[str, tuple[Path, Path]], bool]:
    """The scenes by name, and whether they came from a folder of scenes."""
    results, references = scenes_in(result), scenes_in(reference)
    if (results, references) == ([result], [reference]):
        return {name_of(reference): (result, reference)}, False
    return match(results, references), True


def compare(
    scenes: dict[str, tuple[Path, Path]], method: str, reading: ReadOptions, scoring: Scoring, pictures: bool = False
) -> Iterator[Result]:
    """One of several scenes that fails is marked, and the others go on."""

    def one(name: str, paths: tuple[Path, Path]) -> Result:
        result, reference = (read(path, lazy=True, **asdict(reading)) for path in paths)
        pair = Pair(result, reference, scoring)
        return Result(name, method, scores=score(pair), exhibit=Exhibit.of(pair, Framing(pair)) if pictures else None)

    for name, paths in scenes.items():
        try:
            yield one(name, paths)
        except LFToolError as error:
            if len(scenes) == 1:
                raise
            yield Result(name, method, problem=str(error))
