"""A command from its inputs to its results, in this process or on a cluster."""

import shutil
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from lftool.batch.change import Progress
from lftool.batch.local import COMPRESSION, run_here
from lftool.batch.messages import without_repeats
from lftool.batch.options import BatchOptions
from lftool.batch.order import Order, size_of
from lftool.batch.outcome import Outcome, failure
from lftool.batch.work import Work
from lftool.errors import LFToolError, UsageError
from lftool.io import staging
from lftool.io.detect import by_ending, ends_in_slash, known_endings
from lftool.io.files import least_size
from lftool.io.naming import split_path
from lftool.io.scenes import is_scene


def run(order: Order, paths: Sequence[Path], batch: BatchOptions, progress: Progress) -> Generator[Outcome, None, None]:
    """What became of each input, as it ends. Outside a batch, a failure is raised."""
    order = replace(order, ending=parse_ending(batch.out_format), resume=order.many)
    if order.names_result and order.ending is not None:
        raise UsageError(f"--out-format does not apply, since {order.output} names the result; end a folder with /")
    targets = [order.target(path) for path in paths]
    if order.many:
        check_batch(order, paths, targets)
    for folder in {staging.existing_folder(target.parent) for target in targets}.difference(map(Path.resolve, targets)):
        staging.sweep(folder)
    for target in filter(Path.is_dir, targets):
        staging.sweep(target, finish=True)
    if order.many:
        prepare_folders(order, paths, targets)
    if batch.workers is None and batch.scheduler is None:
        ended = run_here(order, paths, progress)
    else:
        try:
            from lftool.batch.cluster import run_on_cluster
        except ModuleNotFoundError as error:
            raise LFToolError(
                f'a cluster needs the extra lftool[dask] ({error}); in the checkout, run: pip install ".[dask]"'
            ) from None
        ended = run_on_cluster(order, paths, batch, progress)
    with without_repeats(), closing(ended):
        for path, outcome in ended:
            if isinstance(outcome, Outcome):
                yield replace(outcome, input=path)
            elif order.many:
                yield failure(path, outcome)
            else:
                raise outcome


def parse_ending(name: str | None) -> str | None:
    if name is None or name == "views":
        return name and ""
    ending = "." + name.lstrip(".")
    if not (format := by_ending(Path("name" + ending))) or not format.writes or Path(ending).name != ending:
        raise UsageError(f"--out-format is views or one of {known_endings(writing=True)}, not {name!r}")
    return ending


def check_batch(order: Order, paths: Sequence[Path], targets: Sequence[Path]) -> None:
    """Refuse results that would replace each other or an input."""
    if order.residual:
        raise UsageError("--residual goes with one whole field, not with several")
    if order.output is not None and not ends_in_slash(order.output):
        out = Path(order.output).expanduser()
        # As in `lftool convert scene*`, where the last scene has been taken for OUT.
        if out.is_file() or by_ending(out) or (is_scene(out) and not any(map(Path.exists, targets))):
            raise UsageError(f"with several inputs, OUT is a folder of results, not {out}; end a folder's name with /")
    inputs = {path.resolve(): path for path in paths}
    holders = {folder: path for place, path in inputs.items() for folder in place.parents} | inputs
    one_view = "only_view" in order.settings
    if one_view:  # The view and the pixels decide how such a name goes on.
        holders |= {
            place.with_name(place.name.rpartition("_view_")[0] or place.name): path for place, path in inputs.items()
        }
    taken: dict[str, Path] = {}
    for path, target in zip(paths, targets, strict=True):
        place = target.resolve()
        place = place.with_name(f"{split_path(path)[0]}_{order.change.tag}") if one_view else place
        if place in holders:
            raise LFToolError(f"the result of {path} would replace the input {holders[place]}; choose another folder")
        # Many disks do not tell A from a.
        if (other := taken.setdefault(str(place).casefold(), path)) != path:
            raise LFToolError(f"{other} and {path} would both be written to {target}; rename one, or run them apart")


def prepare_folders(order: Order, paths: Sequence[Path], targets: Sequence[Path]) -> None:
    """Make the folders for the results, if their disks have room for all that are missing."""
    disks: dict[int, tuple[Path, list[Path]]] = {}
    for path, target in zip(paths, targets, strict=True):
        if not target.exists():
            folder = staging.existing_folder(target.parent)
            disks.setdefault(folder.stat().st_dev, (folder, []))[1].append(path)
    for folder, some in disks.values():
        # Opening every input takes long, so it is done only if their sizes leave a doubt.
        if 4 * COMPRESSION * sum(map(size_of, some)) * order.change.enlargement**2 > shutil.disk_usage(folder).free:
            with staging.writing(folder):
                staging.check_room(folder, sum(size_needed(order, path) for path in some))
    if order.output is not None:
        with staging.writing(Path(order.output)):
            targets[0].parent.mkdir(parents=True, exist_ok=True)


def size_needed(order: Order, path: Path) -> int:
    with suppress(LFToolError):  # It will fail in its turn.
        work = Work(order, path)
        return 0 if work.done else least_size(work.output)
    return 0
