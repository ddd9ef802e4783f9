"""What is to be done with each input, where its result goes, and whether that is there already."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lftool.batch.change import Change
from lftool.errors import LFToolError
from lftool.io import parameters
from lftool.io.detect import by_ending, ends_in_slash, is_zarr
from lftool.io.folder import RECORD_FILE
from lftool.io.formats import ZARR
from lftool.io.naming import result_name, retiled, split_path
from lftool.io.options import ReadOptions, WriteOptions
from lftool.io.pictures import KINDS
from lftool.io.record import STAMP, plain
from lftool.io.stamps import record_at
from lftool.lightfield import LightField


@dataclass(frozen=True)
class Order:
    change: Change
    output: str | None
    reading: ReadOptions
    writing: WriteOptions
    ending: str | None = None
    """Of the results that `output` does not name; by default each input's."""
    residual: Path | None = None
    many: bool = False
    resume: bool = False
    """Whether a result that this order has made before counts as done, rather than as being in the way."""

    @property
    def names_result(self) -> bool:
        """Whether `output` is the result itself, rather than a folder of results."""
        if self.output is None or self.many:
            return False
        is_folder = ends_in_slash(self.output) and by_ending(Path(self.output)) != ZARR
        return not is_folder or not (self.change.tag or self.ending is not None)

    def target(self, path: Path, field: LightField | None = None, frames: int = 1) -> Path:
        """The result of `path`. Only a single view's name, and that of a part of a quilt, depend on its `field`."""
        if self.names_result:
            return Path(self.output or "").expanduser()
        (stem, ending), tag = split_path(path), self.change.tag
        if field and (view := self.change.view_in(field)):
            channels = 3 if field.colour == "rgb" else 1
            fits_png = field.dtype.name in ("uint8", "uint16") and field.signal_channels == channels
            tag, ending = tag + "_view_{}_{}".format(*view), ".png" if fits_png and frames == 1 else ".tif"
        elif field:
            ending = retiled(ending, field)
        return result_name(path, self.output, stem, tag, ending if self.ending is None else self.ending)

    def destination(self, target: Path) -> str:
        """With a slash at the end if it is a folder of views, whose name may look as if it had an ending."""
        is_folder = ends_in_slash(self.output or "") if self.names_result else by_ending(target) is None
        return f"{target}{'/' * is_folder}"

    @cached_property
    def settings(self) -> dict[str, Any]:
        every = self.change.settings() | asdict(self.reading) | asdict(replace(self.writing, force=False))
        chosen = {name: value for name, value in every.items() if value is not None and value is not False}
        return json.loads(json.dumps(chosen, default=plain))

    def stamp(self, path: Path) -> dict[str, Any]:
        """What a result says of how it was made. As for rsync, an input has changed if its size or time has."""
        states = [(file.name, (state := file.stat()).st_size, state.st_mtime_ns) for file in files_of(path)]
        return {"input": path.name, "state": digest_of(states), "options": self.settings}

    def is_done(self, target: Path, stamp: dict[str, Any]) -> bool:
        """Raises if `target` was made in another way."""
        if not self.resume or self.writing.force or not target.exists():
            return False
        made = record_at(target).get(STAMP)
        if not made or made == stamp:
            return bool(made)
        old, new = made.get("options", {}), stamp["options"]
        if others := sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name)):
            flags = ["command"] if "command" in others else ["--" + name.replace("_", "-") for name in others]
            cause = f"with another {' and '.join(flags)}"
        else:
            cause = "from another input, or before this one changed"
        raise LFToolError(f"{target} was made {cause}; give --force to replace it")


def files_of(path: Path) -> list[Path]:
    """The files that a scene is read from."""
    if not path.is_dir():
        return [path] if path.exists() else []
    if is_zarr(path):
        return sorted(file for file in path.rglob("*") if file.is_file() and file.name != ".DS_Store")
    files = [*path.glob("[!.]*"), *path.glob("t[0-9]*/[!.]*")]
    described = (RECORD_FILE, parameters.FILE)
    return sorted(file for file in files if file.suffix.lower() in KINDS or file.name.lower() in described)


def size_of(path: Path) -> int:
    try:
        return sum(file.stat().st_size for file in files_of(path))
    except OSError:
        return 0


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
