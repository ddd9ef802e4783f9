"""A job on one field: the plan of passes and parts, and the memory and device to carry it out with."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
import torch

from lftool import registry
from lftool.analysis.noise_model import NoiseModel
from lftool.engine import memory
from lftool.engine.arrange import arrange
from lftool.engine.device import CPU, describe, is_missing_operation, pick_device, pick_dtype
from lftool.engine.ensemble import ensembled
from lftool.engine.images import enlarge
from lftool.engine.job import Job, Step
from lftool.engine.networks import get_network
from lftool.engine.options import parse_size
from lftool.engine.restorer import Restorer, Stage
from lftool.engine.runner import Part, Runner
from lftool.engine.survey import NOTICEABLE, Survey
from lftool.engine.window import Canvas, Window
from lftool.errors import LFToolError
from lftool.io.scratch import ALLOWANCE
from lftool.lightfield import LightField, Pixels

log = logging.getLogger(__name__)

FAR_OUT = 64
"""On an offset of so many times their range, pixels that are finer than float32 get a float64 result."""


def run(job: Job, field: LightField, survey: Survey, progress: Callable[[float], None]) -> LightField:
    device = pick_device(job.running.device)
    try:
        return Run(job, field, survey, device).result(progress)
    except RuntimeError as error:
        if device == CPU or not is_missing_operation(error):
            raise
        cause = f"{device} lacks an operation that {job.method.name} needs ({str(error).splitlines()[0]})"
    if job.running.device != "auto":
        raise LFToolError(f"{cause}; use --device cpu")
    log.warning("%s; using the CPU", cause)
    return Run(job, field, survey, CPU).result(progress)


@dataclass
class Run:
    job: Job
    field: LightField
    survey: Survey
    device: torch.device

    def __post_init__(self) -> None:
        self.dtype = pick_dtype(self.job.running.precision, self.device) if self.job.method.bfloat16 else torch.float32

    def result(self, progress: Callable[[float], None]) -> LightField:
        job, precision = self.job, str(self.dtype).removeprefix("torch.")
        log.info("%s on %s in %s", job.method.name, describe(self.device), precision)
        zooms = [prod(step.scale for step in job.steps[:number]) for number in range(len(job.steps))]
        passes = [self.parts(step, zoom) for step, zoom in zip(job.steps, zooms, strict=True)]
        ends = np.cumsum([0, *(sum(part.work(part.canvas.area) for part in parts) for parts in passes)])
        pixels: Pixels = self.field.pixels
        for number, (step, parts) in enumerate(zip(job.steps, passes, strict=True)):
            grid = (1, 1) if job.only_view and step is job.steps[-1] else self.field.grid
            shape = (*grid, pixels.shape[2] * step.scale, pixels.shape[3] * step.scale, self.field.channels)
            result, room = self.allocate(shape, max(part.least_memory() for part in parts))

            def report(share: float, number: int = number) -> None:
                progress(float(np.interp(share, (0, 1), ends[number : number + 2]) / ends[-1]))

            Runner(pixels, result, step.scale, self.survey.low, self.survey.span, self.device, room, report).run(parts)
            pixels = result
        found = {"sigma": self.survey.noise.level * 255 / self.field.white, "view_order": self.survey.geometry.order}
        return self.field.after(job.record() | found | {"device": str(self.device), "precision": precision}, pixels)

    def allocate(self, shape: tuple[int, ...], least: float) -> tuple[Any, float]:
        """An empty result, and the memory that it leaves for tiles, which is `least` or more."""
        limit = parse_size(self.job.running.memory)
        far_out = abs(self.survey.low) > FAR_OUT * self.survey.span
        dtype = np.result_type(self.field.pixels.dtype, np.float32) if far_out else np.dtype(np.float32)
        room, size = memory.room(limit), dtype.itemsize * prod(shape)
        least = least if self.device.type != "cuda" else 0
        if room < least:
            if limit is None or limit - memory.in_use() - memory.RESERVE >= least:
                raise LFToolError("too little memory is free; close other programs, or take fewer views with --views")
            need = int(limit - room + least) // memory.MB
            raise LFToolError(f"--memory is too small for this job: give it at least {need + 50}M")
        in_memory = room - size >= least and not memory.crowds(size, room)
        result = np.empty(shape, dtype) if in_memory else memory.DiskArray(shape, ALLOWANCE.get().folder, dtype)
        room -= size * in_memory
        return result, room if limit else min(room, max(least, memory.ENOUGH))

    def parts(self, step: Step, zoom: int) -> list[Part]:
        """What one pass does, to views that earlier passes have enlarged `zoom` times."""
        field, method, survey = self.field, self.job.method, self.survey
        if zoom > 1:
            geometry = replace(survey.geometry, disparities=survey.geometry.disparities * zoom)
            survey = replace(survey, geometry=geometry, noise=NoiseModel.uniform(field, 0), limits=None)
        only = self.job.view_in(field) if step is self.job.steps[-1] else None
        size, signal = (field.size[0] * zoom, field.size[1] * zoom), field.signal_channels
        noisy = survey.noise.level >= NOTICEABLE * survey.span
        stage, cleaner, parts = self.stage(step), self.cleaner() if noisy else None, []
        nothing_to_remove = method.task == "denoise" and method.noise != "none" and not survey.noise.sigma.any()
        windows = narrowed(arrange(survey.geometry, method, size, noisy, survey.apart), only)
        for window, channels in product(windows, field.channel_groups):
            if nothing_to_remove or (window.wanted.size == 1 and method.min_grid != (1, 1)):
                parts.append(plain_part(window, size, channels, step.scale, "bicubic"))
                continue
            restorer = Restorer(stage, step.scale, cleaner, survey, window, channels, only is not None)
            canvas = Canvas(window, size, channels, restorer.margin, restorer.block)
            opacity = partial(restorer.opacity, tolerance=window.tolerance) if window.tolerance else None
            effort = 1.0 if window.wanted.size > 1 else 0.6
            parts.append(Part(canvas, restorer, restorer.bytes_per_pixel(self.dtype), effort, opacity))
        if field.extra:
            # Unlike bicubic, bilinear never overshoots, so alpha and weight stay in their range.
            windows = narrowed([Window.alone(np.array(view)) for view in np.ndindex(field.grid)], only)
            parts += [plain_part(one, size, slice(signal, signal + 1), step.scale, "bilinear") for one in windows]
        return parts

    def stage(self, step: Step) -> Stage:
        job = self.job
        network = get_network(job.method, step.own_scale, self.device, self.dtype, step.weights, job.options)
        return Stage(job.method, ensembled(network) if job.running.ensemble else network, step.own_scale)

    def cleaner(self) -> Stage | None:
        """The denoiser that goes before an enlarger which heeds noise: the one of the same name, if there is one."""
        method = self.job.method
        denoiser = registry.installed().methods.get(("denoise", method.name))
        if method.task != "sr" or method.noise == "none" or denoiser is None:
            return None
        network = get_network(denoiser, 1, self.device, self.dtype, denoiser.weights.get(1), denoiser.settings({}))
        return Stage(denoiser, network, 1)


def narrowed(windows: list[Window], only: tuple[int, int] | None) -> list[Window]:
    """The windows that make the view `only`, wanting nothing else; or all of them."""
    if only is None:
        return windows
    windows = [replace(window, wanted=window.wanted & (window.index == only).all(-1)) for window in windows]
    return [window for window in windows if window.wanted.any()]


def plain_part(window: Window, size: tuple[int, int], channels: slice, scale: int, mode: str) -> Part:
    """Pixels that no network is for: they are only brought to the new size."""
    canvas = Canvas(window, size, channels, margin=2, block=1)
    return Part(canvas, lambda tile, _: enlarge(tile, scale, mode), 48 * (1 + scale**2), effort=0.02)
