"""What is to be trained and from which weights, worked out before any scene is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lftool import registry
from lftool.checkpoint import About, about
from lftool.errors import UsageError
from lftool.method import Method, Task
from lftool.sigma import parse_sigma
from lftool.train.options import MIXED, SCRATCH, Data, Goal


@dataclass(frozen=True)
class Plan:
    method: Method
    scale: int
    options: dict[str, Any]
    paper: bool
    origin: Path | None
    """The checkpoint to start from."""
    reduction: str
    sigma: str
    """The noise to add: a level as users write it, or `MIXED`."""
    noise: str
    degradation: str
    """All this in words, for the checkpoint."""


def make_plan(goal: Goal, data: Data) -> Plan:
    origin = None if goal.start in (None, SCRATCH) else Path(str(goal.start))
    said = about(origin) if origin else None
    method, scale = choose_method(goal, data, said)
    check_degradation(goal, data, method)
    simulated = said is not None and said.degradation.startswith(("bicubic", "box", "gaussian", MIXED))
    reduction = goal.reduction or (said.degradation.partition(",")[0] if said and simulated else "bicubic")
    if goal.start is None:
        origin = (method.weights if data.degraded else method.shipped(reduction)).get(scale)
    wide = method.noise == "map"
    sigma = str(goal.sigma) if goal.sigma is not None else MIXED if wide else "0" if scale > 1 else "20"
    noise = goal.noise or (MIXED if sigma == MIXED else "white")
    if data.degraded or data.noisy:
        degradation = "real pairs" if data.degraded else "noise learnt from captures"
    else:
        added = f"{noise} noise" + f" of sigma {sigma}" * (sigma != MIXED)
        degradation = ", ".join([reduction] * (scale > 1) + [added] * (scale == 1 or sigma not in (MIXED, "0")))
    given = dict(said.options if said else {}) | dict(setting.partition("=")[::2] for setting in goal.set or ())
    options = method.settings(given)
    return Plan(method, scale, options, goal.preset == "paper", origin, reduction, sigma, noise, degradation)


def choose_method(goal: Goal, data: Data, said: About | None) -> tuple[Method, int]:
    if goal.scale is not None:
        scale = goal.scale
    elif goal.sigma is not None or data.noisy:
        scale = 1
    elif said:
        scale = said.scale
    elif data.degraded:
        scale = 1
    else:
        raise UsageError("say what to learn, with --scale 2, --sigma 20, --noisy or --degraded")
    task: Task = "denoise" if scale == 1 else "sr"
    method = registry.get_method(task, goal.method or (said.method if said else None))
    if method.train is None:
        able = ", ".join(each.name for each in registry.methods(task) if each.train)
        raise UsageError(f"{method.name} cannot be trained; choose one of: {able}")
    if scale not in method.scales:
        own = " or ".join(map(str, method.scales))
        raise UsageError(f"{method.name} is trained with --scale {own}, not {scale}; sr makes other scales from these")
    if said and (said.method, said.task) != (method.name, task):
        raise UsageError(
            f"--from {goal.start} holds {said.method} weights for {said.task}, not {method.name} for {task}"
        )
    return method, scale


def check_degradation(goal: Goal, data: Data, method: Method) -> None:
    if (data.degraded or data.noisy) and (goal.sigma, goal.noise, goal.reduction) != (None, None, None):
        flag = "--noisy" if data.noisy else "--degraded"
        raise UsageError(
            f"with {flag} the degradation is the captures' own; leave out --sigma, --noise and --reduction"
        )
    if method.task == "sr" and data.noisy:
        raise UsageError("--noisy adapts a denoiser; leave out --scale")
    if method.task == "denoise" and goal.reduction:
        raise UsageError("--reduction goes with --scale")
    if method.task == "denoise" and goal.sigma not in (None, MIXED) and not parse_sigma(str(goal.sigma), 1):
        raise UsageError("a denoiser learns nothing from --sigma 0; give a level such as 20")
