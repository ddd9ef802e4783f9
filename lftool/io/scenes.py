"""Telling a light field from a folder of them."""

import logging
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io import quilt
from lftool.io.detect import by_ending, is_zarr
from lftool.io.folder import RECORD_FILE, pictures_in
from lftool.io.lazy import reading
from lftool.io.pictures import KINDS
from lftool.io.stamps import record_at
from lftool.io.view_names import arrange, view_files

log = logging.getLogger(__name__)


def is_scene(path: Path, packed: bool = False) -> bool:
    """Whether `path` is one light field. `packed` says that each picture is one, rather than a view."""
    if not path.is_dir():
        return bool((format := by_ending(path)) and format.reads)
    if is_zarr(path) or (path / RECORD_FILE).is_file():
        return True
    pictures = [] if packed else pictures_in(path)
    try:
        views = view_files(pictures) if pictures else []
    except LFToolError:
        views = [name for name in pictures if any(map(str.isdigit, name))]
    if len(views) < 2 or is_packed(path / min(views)):
        return False
    # A data set may have a few figures, or a preview of each scene.
    return len(views) > len(others_in(path)) or (len(views) >= 9 and make_a_grid(views))


def make_a_grid(views: list[str]) -> bool:
    try:
        return bool(arrange(views))
    except LFToolError:
        return False


def others_in(folder: Path) -> list[Path]:
    """What may be a scene, and is no picture."""
    return [each for each in visible(folder) if each.suffix.lower() not in KINDS and (each.is_dir() or is_scene(each))]


def previews_in(folder: Path) -> set[str]:
    """The pictures that lie beside scenes of the same name."""
    stems = {each.stem for each in others_in(folder)}
    beside = (folder / name for name in pictures_in(folder) if Path(name).stem in stems)
    previews = {each.name for each in beside if KINDS[each.suffix.lower()] != "tif" and not is_packed(each)}
    if previews:
        log.info("%s: left out %d previews of its scenes, such as %s", folder, len(previews), min(previews))
    return previews


def is_packed(picture: Path) -> bool:
    """Whether a picture's name or header shows that it holds more than one view."""
    if quilt.tiles_in(picture.name) or picture.stem.lower().endswith("eslf") or record_at(picture):
        return True
    if KINDS[picture.suffix.lower()] != "tif":
        return False
    from lftool.io import tiff

    try:
        with reading(picture), tiff.opened(picture) as file:
            return any(axis not in "YXSC" for axis in file.series[0].axes)
    except LFToolError:
        return False


def visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith("."))


def scenes_under(path: Path, packed: bool = False, above: frozenset[Path] = frozenset()) -> list[Path]:
    """`path` if it is a scene, or else the scenes in it at any depth. A folder that cannot be listed counts as one."""
    try:
        if is_scene(path, packed):
            return [path]
        if not path.is_dir() or path.resolve() in above:
            return []
        previews = set() if packed else previews_in(path)
        inside = (each for each in visible(path) if each.name not in previews)
        return [scene for each in inside for scene in scenes_under(each, packed, above | {path.resolve()})]
    except OSError:
        return [path]
