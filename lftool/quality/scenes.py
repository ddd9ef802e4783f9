"""Finding scenes in folders, naming them, and telling when two names mean one scene."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.detect import by_ending, format_to_read
from lftool.io.files import read_series
from lftool.io.folder import frame_name
from lftool.io.formats import IMAGE
from lftool.io.inputs import expand
from lftool.io.lazy import reading
from lftool.io.naming import split_path
from lftool.io.options import ReadOptions
from lftool.io.scenes import is_scene

log = logging.getLogger(__name__)

TAGS = re.compile(r"_(x\d+|denoised|degraded)$")
"""What lftool's commands add to the name of their input."""


def scenes_in(path: Path) -> list[Path]:
    """The scenes in a folder of them; otherwise `path` itself."""
    with reading(path):
        format_to_read(path)
        if not path.is_dir() or is_scene(path):
            return [path]
        inside = [each for each in sorted(path.iterdir()) if not each.name.startswith(".") and is_scene(each)]
    return inside or [path]


def find_scenes(given: Iterable[Path], options: ReadOptions) -> dict[str, Path]:
    """The scenes by name. Those that would share one go by their paths."""
    names = {scene: name_of(scene) for scene in expand(given, options).paths}
    if missing := [scene for scene in names if not scene.exists()]:
        raise LFToolError(f"{missing[0]}: no such file or folder")
    uses = Counter(name.lower() for name in names.values())
    return {name if uses[name.lower()] == 1 else scene.as_posix(): scene for scene, name in names.items()}


def by_frame(scenes: dict[str, Path], options: ReadOptions) -> tuple[dict[str, Path], dict[str, int]]:
    """The scenes, with each frame of a series as one of its own, and the times of those."""
    paths: dict[str, Path] = {}
    times: dict[str, int] = {}
    for name, path in scenes.items():
        count = 1
        with suppress(LFToolError):  # It fails in its turn.
            count = 1 if by_ending(path) == IMAGE else len(read_series(path, lazy=True, **asdict(options)))
        frames = {f"{name}/{frame_name(time, count)}": time for time in range(count)} if count > 1 else {}
        paths |= dict.fromkeys(frames or [name], path)
        times |= frames
    return paths, times


def name_of(path: Path) -> str:
    return split_path(path)[0]


def match(results: Sequence[Path], references: Sequence[Path]) -> dict[str, tuple[Path, Path]]:
    """Each reference's name, with the result of that name, give or take a tag such as _x4, and the reference."""
    known = {name_of(path).lower() for path in references}
    found: dict[str, list[Path]] = {}
    for path in results:
        name = name_of(path).lower()
        while name not in known and TAGS.search(name):
            name = TAGS.sub("", name)
        found.setdefault(name, []).append(path)
    pairs: dict[str, tuple[Path, Path]] = {}
    for path in references:
        name = name_of(path)
        if name in pairs:
            raise LFToolError(f"the references {pairs[name][1]} and {path} have one name; move one of them away")
        if len(own := found.get(name.lower(), [])) > 1:
            raise LFToolError(f"both {own[0]} and {own[1]} are results for {name}; move one of them away")
        if own:
            pairs[name] = own[0], path
    if not pairs:
        raise LFToolError(f"no result has the name of a reference: compare {results[0]} with {references[0]}")
    paired = {path for pair in pairs.values() for path in pair}
    for paths, lack in (results, "no reference"), (references, "no result"):
        if alone := [path.name for path in paths if path not in paired]:
            log.warning("left out, with %s of the same name: %s", lack, ", ".join(alone))
    return pairs


def among(name: str, others: Iterable[str]) -> bool:
    """Whether a scene is one of `others`, whatever its case, punctuation and tags such as _5x5 or __Decoded."""

    def key(text: str) -> str:
        words = re.split(r"[\W_]+", text.lower())
        return "".join(word for word in words if not re.fullmatch(r"\d*x\d+|decoded|eslf|lf|hr", word)) or text

    return key(name) in map(key, others)
