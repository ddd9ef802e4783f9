"""One job, from an input file to a result file."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from lftool.engine import memory
from lftool.engine.job import Job
from lftool.engine.options import parse_size
from lftool.errors import UsageError
from lftool.io.files import check_write, read_series, write
from lftool.io.lazy import Frames, LazyArray, slices
from lftool.io.naming import result_path
from lftool.io.options import ReadOptions, WriteOptions
from lftool.io.staging import existing_folder
from lftool.lightfield import LightField

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    """What to do with each of some input files."""

    job: Job
    inputs: tuple[Path, ...]
    output: str | None
    reading: ReadOptions
    writing: WriteOptions
    residual: Path | None = None

    def carry_out(self, path: Path, progress: Callable[[float], None]) -> Path:
        """Restore the field or series in `path`, and give the name of the result."""
        frames = read_series(path, lazy=True, low_resolution=self.job.task == "sr", **asdict(self.reading))
        first, writing = frames[0], asdict(self.writing)
        log.info("%s: %dx%d views of %dx%d pixels, %s", path, *first.shape[:4], first.dtype)
        outline, target = self.job.outline(first), self.target(first)
        check_write(outline, target, frames=len(frames), inputs=self.inputs, **writing)
        if self.residual:
            self.check_residual(first, target, len(frames))
        job = replace(self.job, scratch=existing_folder(target.absolute().parent))
        first = self.loaded(first)
        found = job.survey(first)

        def restored(time: int) -> LightField:
            frame = self.loaded(frames[time]) if time else first
            return job(frame, lambda share: progress((time + share) / len(frames)), found)

        result = restored(0) if len(frames) == 1 else Frames(len(frames), restored)
        write(result, target, **writing)
        if self.residual and isinstance(result, LightField):
            write(residual_of(first, result), self.residual, force=self.writing.force)
        return target

    def target(self, field: LightField) -> Path:
        tag = f"x{self.job.scale}" if self.job.task == "sr" else "denoised"
        if not (view := self.job.view_in(field)):
            return result_path(field, self.output, tag, len(self.inputs) > 1)
        tag += "_view_{}_{}".format(*view)
        path = result_path(field, self.output, tag, len(self.inputs) > 1)
        if self.output is not None and path == Path(self.output):
            return path
        fits_png = field.dtype.name in ("uint8", "uint16") and field.signal_channels == (
            3 if field.colour == "rgb" else 1
        )
        return path.with_name(path.name[: path.name.rindex(tag)] + tag + (".png" if fits_png else ".tif"))

    def check_residual(self, field: LightField, target: Path, frames: int) -> None:
        assert self.residual
        if len(self.inputs) > 1 or frames > 1 or self.job.only_view:
            raise UsageError("--residual goes with one whole field, not with several, a series or --only-view")
        if self.residual.resolve() == target.resolve():
            raise UsageError(f"--residual {self.residual} is also the result's name; choose another")
        check_write(residual_of(field, field), self.residual, inputs=self.inputs, force=self.writing.force)

    def loaded(self, field: LightField) -> LightField:
        """The field in memory if it is small beside what there is, since tiles and analysis read it several times."""
        size = prod(field.shape) * field.pixels.dtype.itemsize
        small = size < memory.room(parse_size(self.job.running.memory)) / 6
        return field.replace(pixels=np.asarray(field)) if small else field


def residual_of(noisy: LightField, clean: LightField) -> LightField:
    """What denoising removed, as floats in the input's units."""

    def fetch(*spans: range) -> np.ndarray:
        return np.subtract(noisy.pixels[slices(*spans)], clean.pixels[slices(*spans)], dtype=np.float32)

    dtype = np.dtype(np.float32)
    pixels = LazyArray((*noisy.shape[:4], noisy.signal_channels), dtype, fetch)
    return clean.after({"step": "residual"}, pixels).replace(dtype=dtype, extra=None, black=0.0, source=None)
