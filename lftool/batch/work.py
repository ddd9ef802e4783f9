"""One input on its way to its result, in steps that may run on different threads or machines."""

import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lftool.batch.change import Progress
from lftool.batch.loading import bytes_in, loaded
from lftool.batch.order import Order, digest_of
from lftool.batch.outcome import Outcome
from lftool.batch.overlap import light_bytes, overlapped
from lftool.engine import memory
from lftool.errors import UsageError
from lftool.io import scratch, staging
from lftool.io.detect import by_ending
from lftool.io.files import check_write, least_size, read, read_series, write
from lftool.io.formats import GIF, IMAGE
from lftool.io.lazy import Frames, reading
from lftool.lightfield import LightField
from lftool.quality.difference import residual_of

log = logging.getLogger(__name__)

Save = Callable[[], None]


class Work:
    """Opening one does nothing but look, and raises whatever can be known to go wrong."""

    def __init__(self, order: Order, path: Path) -> None:
        self.order, self.path, self.target = order, path, order.target(path)
        with reading(path):
            self.stamp = order.stamp(path)
        self.done = order.is_done(self.target, self.stamp)
        if self.done:
            return
        with self.allowance():
            small = order.settings["command"] == "sr"
            self.frames = read_series(path, lazy=True, low_resolution=small, **asdict(order.reading))
            self.first = self.frames[0]
            if (target := order.target(path, self.first, len(self.frames))) != self.target:
                self.target, self.done = target, order.is_done(target, self.stamp)
            if not self.done:
                self.check()

    def allowance(self) -> AbstractContextManager[None]:
        folder = staging.existing_folder(self.target.absolute().parent)
        return scratch.within(self.order.change.memory, folder if folder.is_dir() else None)

    def check(self) -> None:
        order, count = self.order, len(self.frames)
        self.outline = order.change.outline(self.first, self.target)
        self.output = check_write(self.outline, order.destination(self.target), frames=count, **asdict(order.writing))
        self.by_frame = count > 1 and order.change.costly
        if order.residual:
            if count > 1 or order.change.view_in(self.first):
                raise UsageError("--residual goes with one whole field, not with a series or --only-view")
            if order.residual.resolve() == self.target.resolve():
                raise UsageError(f"--residual {order.residual} is also the result's name; choose another")
            if by_ending(order.residual) in (IMAGE, GIF):
                raise UsageError(f"--residual holds floats, which {order.residual} cannot; write .h5, .tif or .npy")
            residual = residual_of(self.first, self.first)
            check_write(residual, order.residual, inputs=[self.path], force=order.writing.force)
        # Beside the result, the disk holds the frames of a series, and unrounded pixels that do not fit in memory.
        spare = self.output.bytes // count * len(self.missing()) if self.by_frame else 0
        if order.change.costly and (unrounded := bytes_in(self.outline)) > scratch.SMALL:
            spare += unrounded * memory.crowds(unrounded, memory.room(order.change.memory))
        if spare:
            with staging.writing(self.target):
                staging.check_room(staging.existing_folder(self.target.parent), least_size(self.output) + spare)

    @property
    def outcome(self) -> Outcome:
        """If all goes well."""
        return Outcome(self.path, "skipped" if self.done else "done", self.target)

    @property
    def light(self) -> bool:
        """Whether its input and result, or those of one frame, may wait in memory while others are computed."""
        return self.done or bytes_in(self.first) + bytes_in(self.outline) <= light_bytes(self.order.change.memory)

    def load(self) -> "Work":
        if not self.done and len(self.frames) == 1:
            with self.allowance():
                self.first = loaded(self.first)
                self.frames = [self.first]
        return self

    def measure(self) -> Any:
        first, count = self.first, len(self.frames)
        series = f"{count} frames of " if count > 1 else ""
        if self.order.change.costly:
            log.info("%s: %s%dx%d views of %dx%d pixels, %s", self.path, series, *first.shape[:4], first.dtype)
        if self.by_frame and (kept := count - len(self.missing())):
            log.info("%d of its frames were made before", kept)
            if kept == count:
                return None
        with self.allowance():
            return self.order.change.measure(self.frames if count == 1 else Frames(count, self.frame))

    def frame(self, time: int) -> LightField:
        with self.allowance():
            return loaded(self.frames[time])

    def apply(self, field: LightField, found: Any, progress: Progress) -> LightField:
        with self.allowance():
            return self.order.change.apply(field, found, self.target, progress)

    def compute(self, progress: Progress) -> Save:
        """Do all but write the result, and give the function that does."""
        if self.done:
            return self.drop_frames
        found, count = self.measure(), len(self.frames)
        if self.by_frame:
            self.make_frames(self.missing(), found, progress)
            return self.join
        if count == 1:
            result = self.apply(self.first, found, progress)
            return lambda: self.save([result])

        def frame(time: int) -> LightField:
            progress(time / count)
            return self.apply(self.frame(time), found, lambda share: None)

        return lambda: self.save(Frames(count, frame))

    def save(self, results: Sequence[LightField]) -> None:
        order = self.order
        # One conversion leaves no file beside a GIF or JPEG.
        stamp = self.stamp if order.many or order.change.costly else None
        with self.allowance():
            write(results, order.destination(self.target), stamp=stamp, **asdict(order.writing))
            if order.residual:
                write(residual_of(self.first, results[0]), order.residual, force=order.writing.force)
        self.drop_frames()

    @property
    def kept(self) -> Path:
        """The hidden folder in which a series' frames wait until all are made."""
        target = self.target.resolve()
        return target.parent / f"{staging.HIDDEN}{digest_of(target.name)}.frames"

    def part(self, time: int) -> Path:
        return self.kept / digest_of(self.stamp) / f"{time}.npy"

    def missing(self) -> list[int]:
        made = {file.stem for file in self.part(0).parent.glob("*.npy")}
        return [time for time in range(len(self.frames)) if str(time) not in made]

    def make_frames(self, times: Sequence[int], found: Any, progress: Progress) -> None:
        def compute(number: int, frame: LightField) -> tuple[Save, bool]:
            result = self.apply(frame, found, lambda share: progress((number + share) / len(times)))
            return lambda: write(result, self.part(times[number]), dtype=self.order.writing.dtype, force=True), light

        light = self.light
        for _, error in overlapped(len(times), lambda number: self.frame(times[number]), lambda _: light, compute):
            if error:
                raise error

    def join(self) -> None:
        def frame(time: int) -> LightField:
            part = read(self.part(time), lazy=True)
            return self.output.like.replace(pixels=part.pixels, history=part.history)

        self.save(Frames(len(self.frames), frame))

    def drop_frames(self) -> None:
        shutil.rmtree(self.kept, ignore_errors=True)
