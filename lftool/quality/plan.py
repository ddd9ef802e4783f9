"""What a benchmark is to run: its settings and methods, checked before any work. This does not import torch."""

import re
from dataclasses import dataclass, replace

from lftool import registry
from lftool.engine.job import Job
from lftool.engine.options import RunOptions
from lftool.errors import UsageError
from lftool.method import Task
from lftool.quality.degrade import check_degradation
from lftool.quality.options import Degrading, Scoring, Trials
from lftool.sigma import parse_sigma


@dataclass(frozen=True, eq=False)
class Setting:
    """One degradation, the way to score it, and the methods that are to undo it."""

    name: str
    scale: int
    sigma: str
    grey: bool
    scoring: Scoring
    jobs: dict[str, Job]


def plan(trials: Trials, degrading: Degrading, scoring: Scoring, running: RunOptions) -> list[Setting]:
    if not trials.scale and not trials.sigma:
        raise UsageError("say what to measure, with --scale 4 or --sigma 20; either may be given several times")
    for flag, given, needs, present in (
        ("--grey", trials.grey, "--sigma", trials.sigma),
        ("--protocol basiclfsr", scoring.basiclfsr, "--scale", trials.scale),
        ("--sr-sigma", trials.sr_sigma != "0", "--scale", trials.scale),
    ):
        if given and not present:
            raise UsageError(f"{flag} applies to the settings that {needs} gives, and there are none")
    cases: list[tuple[Task, int, str]] = [("sr", scale, trials.sr_sigma) for scale in trials.scale or ()]
    cases += [("denoise", 1, sigma) for sigma in trials.sigma or ()]
    chosen = choose_methods(trials.method, list(dict.fromkeys(task for task, _, _ in cases)))
    weighted = {text for task, texts in chosen.items() for text in texts if takes_weights(task, text)}
    if running.weights and len(weighted) != 1:
        raise UsageError("--weights needs exactly one method with weights; or write --method NAME:weights=PATH")
    settings = {}
    for task, scale, sigma in cases:
        check_degradation(scale, sigma)
        grey, noisy = trials.grey and task == "denoise", task == "denoise" or bool(parse_sigma(sigma, 1))
        words = [f"x{scale}", degrading.reduction] if task == "sr" else []
        words += [f"sigma {sigma.strip()}", degrading.noise] * noisy + ["grey"] * grey + ["blind"] * trials.blind
        name = " ".join(word for word in words if word not in ("bicubic", "white"))
        if task == "sr":
            rules = replace(scoring, channel="luma" if scoring.channel == "auto" else scoring.channel)
        else:
            rules = replace(scoring, protocol="standard")
        jobs = {text: job_for(text, task, scale, running) for text in chosen[task]}
        settings[name] = Setting(name, scale, sigma, grey, rules, jobs)
    return list(settings.values())


def choose_methods(asked: list[str] | None, tasks: list[Task]) -> dict[Task, list[str]]:
    """For each task, those of the `asked` methods that do it; or else all that do."""
    offered = {task: [method.name for method in registry.methods(task)] for task in tasks}
    if not asked:
        return offered
    chosen = {task: [text for text in asked if text.partition(":")[0] in names] for task, names in offered.items()}
    choices = "; ".join(f"for {task}: {', '.join(names)}" for task, names in offered.items())
    for text in asked:
        if not any(text in texts for texts in chosen.values()):
            raise UsageError(f"--method {text} is none of the methods {choices}")
    for task, texts in chosen.items():
        if not texts:
            raise UsageError(f"no --method does {task}; add one of: {', '.join(offered[task])}")
    return chosen


def takes_weights(task: Task, text: str) -> bool:
    return bool(registry.get_method(task, text.partition(":")[0]).weights)


def job_for(text: str, task: Task, scale: int, running: RunOptions) -> Job:
    """`text` is NAME or NAME:KEY=VALUE,... with the method's own options, or weights, precision or ensemble."""
    name, _, rest = text.partition(":")
    options = dict(part.partition("=")[::2] for part in re.split(r",(?=\w+(?:=|,|$))", rest) if part)
    weights = options.pop("weights", running.weights if takes_weights(task, text) else None)
    ensemble = options.pop("ensemble", str(running.ensemble)).lower()
    if ensemble not in ("", "true", "false"):
        raise UsageError(f"ensemble is true or false, not {ensemble!r}")
    precision = options.pop("precision", running.precision)
    running = replace(running, weights=weights, precision=precision, ensemble=ensemble != "false")
    return Job(task, scale, method_name=name, given_options=options, running=running)
