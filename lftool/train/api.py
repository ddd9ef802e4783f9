"""Setting a run up: the way in for scripts and the command line."""

import logging
import math
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from lftool.checkpoint import About, about, read_tensors
from lftool.engine.device import describe, is_missing_operation, is_out_of_memory, pick_device, pick_dtype
from lftool.errors import LFToolError, UsageError
from lftool.io.options import ReadOptions
from lftool.method import resolved
from lftool.train.files import Files
from lftool.train.learner import Learner, Lesson, Recipe
from lftool.train.loop import Loop, Status, halved
from lftool.train.material import Given, Material
from lftool.train.optimiser import Optimiser
from lftool.train.options import Data, Effort, Goal
from lftool.train.plan import Plan, make_plan
from lftool.train.store import Store
from lftool.train.validation import Validation

log = logging.getLogger(__name__)

FINE_TUNING_RATE = 0.25
Group = TypeVar("Group", Goal, Data, Effort, ReadOptions)


def train(
    scenes: Given | Sequence[Given],
    output: str | Path,
    *,
    progress: Callable[[Status], None] | None = None,
    **options: Any,
) -> Status:
    """Train a method on `scenes` (files, `LightField`s or arrays), and keep its best weights in `output`.

    `options` are the flags of `lftool train`, with `start` for --from. `progress` is called before each step, and may
    raise `Cancelled`; the same call then goes on from where the run was last saved.
    """
    goal, data, effort = take(Goal, options), take(Data, options), take(Effort, options)
    reading = take(ReadOptions, options)
    for name in options:
        raise UsageError(f"unknown option {name!r}; the options are the flags of lftool train")
    given = [scenes] if isinstance(scenes, Given) else list(scenes)
    plan, files = make_plan(goal, data), Files(Path(output).expanduser())
    inputs = [*given, *(data.degraded or ()), *(data.validate or ()), plan.origin]
    files.check([Path(item) for item in inputs if isinstance(item, str | Path)], effort.force)
    device = pick_device(effort.device)
    with closing(Store(files.folder)) as store, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        material = Material(given, plan, data, reading, effort, store)
        try:
            with torch.inference_mode(False), torch.enable_grad():
                status = prepared(plan, material, effort, files, device, Path(folder)).run(progress or (lambda _: None))
        except RuntimeError as error:
            if device.type != "cpu" and is_missing_operation(error):
                cause = str(error).splitlines()[0]
                raise LFToolError(
                    f"{device} lacks an operation that training needs ({cause}); use --device cpu"
                ) from None
            if not is_out_of_memory(error):
                raise
            raise LFToolError(f"out of memory on {device}; give a smaller --batch or --patch, with --force") from None
    if not status.best_step:
        log.warning("nothing beat the first weights on validation, so %s holds those; try a longer run", output)
    return status


def take(group: type[Group], options: dict[str, Any]) -> Group:
    return group(**{item.name: options.pop(item.name) for item in fields(group) if item.name in options})


def prepared(plan: Plan, material: Material, effort: Effort, files: Files, device: torch.device, folder: Path) -> Loop:
    method = plan.method
    dtype = pick_dtype(effort.precision, device) if method.bfloat16 else torch.float32
    origin = read_tensors(plan.origin) if plan.origin else {}
    learner = make_learner(plan, material, effort.seed, origin)
    recipe = adjusted(learner.recipe, material.data, effort, device)
    source, held = material.sources(recipe)
    log.info("training %s on %s in %s", method.name, describe(device), str(dtype).removeprefix("torch."))

    said = about(plan.origin) if plan.origin else None
    seen = tuple(dict.fromkeys([*(said.trained_on if said else ()), *material.names]))
    new = About(
        method.name, method.task, plan.scale, plan.degradation, seen, options=plan.options, min_grid=learner.min_grid
    )
    rate = effort.rate or (FINE_TUNING_RATE if origin and not plan.paper else 1)
    settings = asdict(plan) | asdict(effort) | {"method": method.name, "rate": rate, "rendered": recipe.rendered}
    settings |= {"batch": recipe.batch, "patch": recipe.patch, "data": material.store.checksum}
    settings["origin"] = plan.origin and zlib.crc32(plan.origin.read_bytes())
    settings = {name: value for name, value in settings.items() if name not in ("device", "precision", "force")}

    state = files.read_state(settings, effort.force)
    patches = state[1]["patches"] if state else validation_patches(effort, device)
    validation = Validation(held, patches, device, dtype, folder)
    optimiser = Optimiser(learner, recipe, device, dtype)
    loop = Loop(learner, source, validation, optimiser, effort, rate, files, new, settings)
    if state:
        loop.resume(*state)
    else:
        loop.begin(*first_weights(halved(optimiser.weights), halved(origin), validation, new, said))
    return loop


def first_weights(
    initial: dict[str, Tensor], origin: dict[str, Tensor], validation: Validation, new: About, said: About | None
) -> tuple[dict[str, Tensor], About, float]:
    """What training has to beat, its description and its PSNR: the `origin` weights, if they can do this job."""
    if origin:
        with suppress(LFToolError):  # They are for another scale or grid.
            old = replace(new, degradation=said.degradation, min_grid=said.min_grid) if said else new
            return origin, old, validation.psnr(origin)
    return initial, new, validation.psnr(initial)


def validation_patches(effort: Effort, device: torch.device) -> int:
    """More for a longer run, whose checkpoints lie closer together and which can spare the time."""
    if device.type != "cpu":
        return 128
    steps = min(effort.steps or math.inf, 200 * effort.limit)
    return int(min(max(steps / 80, 8), 96))


def make_learner(plan: Plan, material: Material, seed: int, origin: dict[str, Tensor]) -> Learner:
    """With those of the `origin` weights that fit it."""
    make = resolved(plan.method.train)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        learner = make(Lesson(plan.scale, material.grid, material.sigma, plan.options, plan.paper))
    if plan.origin:
        shapes = {name: tensor.shape for name, tensor in learner.network.state_dict().items()}
        fitting = {name: t for name, t in learner.inherit(origin).items() if shapes.get(name) == t.shape}
        if not fitting:
            raise LFToolError(f"{plan.origin} holds no weights for {plan.method.name}")
        learner.network.load_state_dict(fitting, strict=False)
        fresh = len(shapes) - len(fitting)
        log.info("starting from %s%s", plan.origin.name, f"; {fresh} tensors do not fit and start anew" * (fresh > 0))
    return learner


def adjusted(recipe: Recipe, data: Data, effort: Effort, device: torch.device) -> Recipe:
    batch = effort.batch or (device.type != "cpu" and recipe.gpu_batch) or recipe.batch
    rendered = recipe.rendered if data.rendered is None else data.rendered
    return replace(recipe, batch=batch, patch=effort.patch or recipe.patch, rendered=rendered)
