"""Finding scenes in folders, naming them, and telling when two names mean one scene."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io.detect import by_ending, format_to_read, is_zarr
from lftool.io.folder import RECORD_FILE, pictures_in
from lftool.io.lazy import reading
from lftool.io.naming import split_name
from lftool.io.view_names import view_files
from lftool.lightfield import Source

log = logging.getLogger(__name__)

TAGS = re.compile(r"_(x\d+|denoised|degraded)$")
"""What lftool's commands add to the name of their input."""


def is_scene(path: Path) -> bool:
    """Whether `path` is one light field, rather than a folder of them or something else."""
    if not path.is_dir():
        return bool((format := by_ending(path)) and format.reads)
    if is_zarr(path) or (path / RECORD_FILE).is_file():
        return True
    pictures = pictures_in(path)
    try:
        return bool(pictures) and len(view_files(pictures)) > 1
    except LFToolError:
        return any(character.isdigit() for name in pictures for character in name)


def scenes_in(path: Path) -> list[Path]:
    """The scenes in a folder of them; otherwise `path` itself."""
    with reading(path):
        format_to_read(path)
        if not path.is_dir() or is_scene(path):
            return [path]
        inside = [each for each in sorted(path.iterdir()) if not each.name.startswith(".") and is_scene(each)]
    return inside or [path]


def find_scenes(paths: Iterable[Path]) -> dict[str, Path]:
    """The scenes by name. Those that would share one go by their paths."""
    unique = {scene.resolve(): scene for path in paths for scene in scenes_in(path.expanduser())}
    names = {scene: name_of(scene) for scene in unique.values()}
    uses = Counter(name.lower() for name in names.values())
    return {name if uses[name.lower()] == 1 else scene.as_posix(): scene for scene, name in names.items()}


def name_of(path: Path) -> str:
    path = path.resolve() if path.name in ("", "..") else path
    format = "folder" if path.is_dir() and not is_zarr(path) else "file"
    return split_name(path, Source(path, format, ""))[0]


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
