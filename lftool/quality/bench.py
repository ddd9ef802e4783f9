"""Degrading, restoring and scoring scenes with several methods."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from lftool.engine.device import describe, pick_device
from lftool.errors import Cancelled, LFToolError
from lftool.io.files import check_write, read_series, write
from lftool.io.formats import HDF5
from lftool.io.options import ReadOptions
from lftool.lightfield import LightField
from lftool.quality.cost import cost_of
from lftool.quality.degrade import degrade, true_noise
from lftool.quality.metrics import score
from lftool.quality.options import Degrading
from lftool.quality.plan import Setting
from lftool.quality.report.pictures import Exhibit, Framing
from lftool.quality.results import Result
from lftool.quality.scenes import among, name_of
from lftool.quality.scoring import Pair, as_grey, protocol_part

log = logging.getLogger(__name__)

Progress = Callable[[float], None]
WARM_UP = 16
"""The side of the views on which a method is first run, untimed, to load its network and libraries."""


@dataclass
class Bench:
    scenes: dict[str, Path]
    settings: Sequence[Setting]
    reading: ReadOptions
    degrading: Degrading
    blind: bool = False
    save: Path | None = None
    """The folder to keep the results in."""
    force: bool = False
    pictures: bool = False
    """Whether to keep what a report shows of each result."""
    times: Mapping[str, int] | None = None
    """Which frame of its series a scene is."""

    def check(self) -> None:
        """Refuse now what would otherwise fail only after some of the work."""
        trials = [(setting, method) for setting in self.settings for method in setting.jobs]
        for setting, method in trials:
            pick_device(setting.jobs[method].running.device)
        if not self.save:
            return
        paths = [self.saved(self.save, *trial, scene) for trial in trials for scene in self.scenes]
        if len({str(path).lower() for path in paths}) < len(paths):
            raise LFToolError("two results would be saved under one name; rename a scene or a file of weights")
        for path in paths:
            check_write(LightField.of(np.zeros((1, 1, 1, 1))), path, inputs=self.scenes.values(), force=self.force)

    def saved(self, folder: Path, setting: Setting, method: str, scene: str) -> Path:
        def plain(text: str) -> str:
            return re.sub(r"[^\w.=+-]+", "_", text).lstrip(".")

        stem = scene if scene == name_of(self.scenes[scene]) else plain(scene)
        return folder / plain(setting.name) / plain(method) / f"{stem}.h5"

    def run(
        self, progress: Callable[[str], AbstractContextManager[Progress | None]] = lambda title: nullcontext()
    ) -> Iterator[Result]:
        """The results, scene by scene. `progress` is given a title for each, and gives the function to report to."""
        for scene, path in self.scenes.items():
            try:
                field = read_series(path, **asdict(self.reading))[(self.times or {}).get(scene, 0)]
            except LFToolError as error:
                for setting in self.settings:
                    yield from failed(scene, setting, error)
                continue
            for setting in self.settings:
                yield from self.in_setting(scene, field, setting, progress)
            del field

    def in_setting(
        self,
        scene: str,
        field: LightField,
        setting: Setting,
        progress: Callable[[str], AbstractContextManager[Progress | None]],
    ) -> Iterator[Result]:
        try:
            clean = protocol_part(as_grey(field) if setting.grey else field, setting.scoring)
            degraded = self.degraded(clean, setting)
            size = degraded.size[0] * setting.scale, degraded.size[1] * setting.scale
            clean = clean.replace(pixels=clean.pixels[:, :, : size[0], : size[1]])
            same = Pair(clean, clean, setting.scoring)
            framing = Framing(same, degraded, setting.scale) if self.pictures else None
        except LFToolError as error:
            yield from failed(scene, setting, error)
            return
        for method, job in setting.jobs.items():
            try:
                job.check(degraded)
            except LFToolError as error:
                yield Result(scene, method, setting.name, problem=str(error), unsuited=True)
                continue
            try:
                with progress(f"{scene}, {setting.name}, {method}") as report:
                    outcome = self.trial(scene, setting, method, clean, degraded, framing, report)
            except Cancelled:
                raise
            except Exception as error:  # A plugin may raise anything, and the other methods' results still count.
                problem = str(error) if isinstance(error, LFToolError) else f"{method} raised {error!r}"
                outcome = Result(scene, method, setting.name, problem=problem)
            yield outcome

    def degraded(self, clean: LightField, setting: Setting) -> LightField:
        if small := self.own_small_views(clean, setting):
            return degrade(small, 1, setting.sigma, **asdict(self.degrading))
        return degrade(clean, setting.scale, setting.sigma, **asdict(self.degrading))

    def own_small_views(self, clean: LightField, setting: Setting) -> LightField | None:
        """The low-resolution views of a BasicLFSR test file, if they are what this setting asks for."""
        source = clean.source
        if not source or source.format != HDF5.name or setting.scale == 1:
            return None
        if self.reading.crop or self.degrading.reduction != "bicubic":
            return None
        small = read_series(source.path, lazy=True, low_resolution=True, **asdict(self.reading))[0]
        if tuple(n * setting.scale for n in small.size) != clean.size or small.channels != clean.channels:
            return None
        log.info("%s: using its own low-resolution views", source.path.name)
        return protocol_part(small, setting.scoring, multiple=1)

    def trial(
        self,
        scene: str,
        setting: Setting,
        method: str,
        clean: LightField,
        degraded: LightField,
        framing: Framing | None,
        progress: Progress | None,
    ) -> Result:
        job = replace(setting.jobs[method], sigma="auto" if self.blind else true_noise(degraded))
        with logging_from(logging.ERROR):
            job(degraded.replace(pixels=degraded.pixels[:, :, :WARM_UP, :WARM_UP]))
        with logging_from(logging.WARNING), cost_of(pick_device(job.running.device)) as cost:
            result = job(degraded, progress)
        step = result.history[-1]
        facts = {"task": job.method.task, "scale": setting.scale, "sigma": degraded.history[-1]["sigma"]}
        facts |= asdict(self.degrading) | {"blind": self.blind, "sigma_used": step["sigma"]} | cost
        facts |= {name: step[name] for name in ("device", "precision", "weights")}
        facts |= {"hardware": describe(torch.device(step["device"])), "threads": torch.get_num_threads()}
        facts["trained_on_scene"] = among(name_of(self.scenes[scene]), step["trained_on"])
        pair = Pair(result, clean, setting.scoring)
        scores = score(pair)
        if self.save:
            unrounded = result.replace(dtype=np.dtype(np.float32), source=None)
            write(unrounded, self.saved(self.save, setting, method, scene), force=self.force)
        exhibit = Exhibit.of(pair, framing) if framing else None
        return Result(scene, method, setting.name, scores, facts=facts, exhibit=exhibit)


def failed(scene: str, setting: Setting, error: Exception) -> list[Result]:
    return [Result(scene, method, setting.name, problem=str(error)) for method in setting.jobs]


@contextmanager
def logging_from(level: int) -> Iterator[None]:
    """Keep the engine from saying for every result what the table says once."""
    logger = logging.getLogger("lftool")
    before = logger.level
    logger.setLevel(max(level, before))
    try:
        yield
    finally:
        logger.setLevel(before)
