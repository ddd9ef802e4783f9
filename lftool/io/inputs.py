"""From the names, patterns and folders that a user gives to the light fields that are meant."""

import glob
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lftool.io.options import LAYOUTS, ReadOptions
from lftool.io.record import STAMP
from lftool.io.scenes import scenes_under
from lftool.io.staging import HIDDEN
from lftool.io.stamps import BESIDE, record_at

log = logging.getLogger(__name__)

RESULT_STEPS = ("sr", "denoise", "residual", "refocus")


@dataclass(frozen=True)
class Inputs:
    paths: list[Path]
    many: bool
    """Whether they are a batch: anything but one field that was named."""


def expand(given: Iterable[str | Path], reading: ReadOptions, converting: bool = False) -> Inputs:
    """A name that stands for nothing is kept, to fail in its turn."""
    packed = reading.layout in LAYOUTS or reading.axes is not None
    names = [Path(name).expanduser() for name in given]
    named, found = set(), list[Path]()
    for name in names:
        matches = [name] if name.exists() else sorted(map(Path, glob.glob(str(name), recursive=True)))  # noqa: PTH207
        scenes = outermost([scene for match in matches for scene in scenes_under(match, packed)])
        if scenes in ([], [name]):
            named.add(name)
        found += scenes or [name]
    if len(names) == 1 and named:
        return Inputs(names, False)
    unique = {path.resolve(): path for path in found if not is_bookkeeping(path)}
    return Inputs(without_results(list(unique.values()), named, converting) or names, True)


def is_bookkeeping(path: Path) -> bool:
    return path.name.endswith(BESIDE) or any(part.startswith(HIDDEN) for part in path.parts)


def outermost(scenes: list[Path]) -> list[Path]:
    """A pattern such as **/* also matches the views of a scene."""
    every = set(scenes)
    return [scene for scene in scenes if every.isdisjoint(scene.parents)]


def without_results(paths: list[Path], named: set[Path], converting: bool) -> list[Path]:
    """Leave out our own results, unless they are all that was found, as when one command follows another.

    A shell passes the matches of a pattern as names, so a named result goes too if its input is among them.
    """
    records = {path: record_at(path) for path in paths}
    results = {path for path in paths if is_result(records[path], converting)}
    only_results, uses = results >= set(paths) - named, Counter(path.name for path in paths)

    def is_left_out(path: Path) -> bool:
        if path not in named and not only_results:
            return True
        stamp = records[path].get(STAMP, {})
        input_is_here = uses[stamp.get("input")] > (stamp.get("input") == path.name)
        return input_is_here and (not converting or is_converted(records[path]))

    left_out = set(filter(is_left_out, results))
    if left_out:
        log.info(
            "left out %d of lftool's own results, such as %s; name one alone to use it", len(left_out), min(left_out)
        )
    return [path for path in paths if path not in left_out]


def is_result(record: dict[str, Any], converting: bool) -> bool:
    """A converted file is a scene like any other, except to a further conversion."""
    last = (record.get("history") or [{}])[-1].get("step")
    return last in RESULT_STEPS or (converting and is_converted(record))


def is_converted(record: dict[str, Any]) -> bool:
    return record.get(STAMP, {}).get("options", {}).get("command") == "convert"
