"""What the user asks for, checked before any file is read. Importing this does not import torch."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lftool import registry
from lftool.analysis.noise_model import NoiseModel
from lftool.checkpoint import About, about
from lftool.engine.options import RunOptions
from lftool.errors import LFToolError, UsageError
from lftool.io.options import choose
from lftool.lightfield import LightField
from lftool.method import DEFAULT_METHOD, SCALES, Method, Task
from lftool.sigma import parse_sigma

if TYPE_CHECKING:
    from lftool.engine.survey import Survey

DEGRADATIONS = ("auto", "bicubic", "box")

Sigma = float | str | NoiseModel
View = str | tuple[int, int]


@dataclass(frozen=True)
class Step:
    """One pass over the field: a network that enlarges by `own_scale`, reduced to `scale` if that is less."""

    own_scale: int
    scale: int
    weights: Path | None


@dataclass(frozen=True, eq=False)
class Job:
    """One method with all its settings, ready to run on any number of fields. See `lftool.denoise` for each."""

    task: Task
    scale: int = 1
    sigma: Sigma = "auto"
    method_name: str | None = None
    view: View | None = None
    given_options: Mapping[str, Any] | None = None
    running: RunOptions = RunOptions()  # noqa: RUF009
    degradation: str = "auto"

    def __post_init__(self) -> None:
        choose("--degradation", self.degradation, DEGRADATIONS)
        self.record()
        if not isinstance(self.sigma, NoiseModel):
            parse_sigma(self.sigma, 1)

    @cached_property
    def checkpoint(self) -> About | None:
        """What the weights that were asked for say of themselves."""
        return None if self.running.weights is None else about(Path(self.running.weights))

    @cached_property
    def method(self) -> Method:
        said = self.checkpoint if self.checkpoint and self.checkpoint.task == self.task else None
        method = registry.get_method(self.task, self.method_name or (said.method if said else None))
        return with_min_grid(method, said.min_grid) if said and said.min_grid else method

    @property
    def options(self) -> dict[str, Any]:
        trained = self.checkpoint.options if self.checkpoint and self.checkpoint.method == self.method.name else {}
        return self.method.settings({**trained, **(self.given_options or {})})

    @property
    def only_view(self) -> View | None:
        return parse_view(self.view)

    @cached_property
    def steps(self) -> list[Step]:
        return plan_steps(self.method, self.scale, self.running.weights, self.degradation)

    def suited_to(self, field: LightField) -> "Job":
        """This job with the degradation that `field` records, unless one was asked for."""
        if self.degradation == "auto":
            for step in reversed(field.history):
                if step.get("step") == "sr":
                    break
                if step.get("step") == "degrade" and step.get("scale", 1) != 1:
                    return replace(self, degradation="bicubic" if step.get("reduction") == "bicubic" else "box")
        return self

    def __call__(
        self, field: LightField, progress: Callable[[float], None] | None = None, found: "Survey | None" = None
    ) -> LightField:
        """Run on `field`, with what was `found` of it or of another frame of its series, or else measuring it."""
        from lftool.engine.run import run
        from lftool.engine.survey import value_range

        self.check(field)
        if found and field.pixels.dtype.kind == "f":
            value_range(field)  # It refuses NaN, as a survey would have.
        return run(self.suited_to(field), field, found or self.survey(field), progress or (lambda share: None))

    def survey(self, field: LightField) -> "Survey":
        from lftool.engine.survey import survey

        return survey(field, self.method, self.sigma)

    def check(self, field: LightField) -> None:
        least = self.method.min_grid
        if field.grid[0] < least[0] or field.grid[1] < least[1]:
            raise LFToolError(
                f"{self.method.name} needs a grid of at least {least[0]}x{least[1]} views and this one is "
                f"{field.grid[0]}x{field.grid[1]}; --method {DEFAULT_METHOD[self.method.task]} takes any grid"
            )
        self.view_in(field)

    def view_in(self, field: LightField) -> tuple[int, int] | None:
        """The only view that is wanted, in the field's own order."""
        if isinstance(self.only_view, str):
            return field.centre
        if self.only_view and (self.only_view[0] >= field.grid[0] or self.only_view[1] >= field.grid[1]):
            raise UsageError(f"a {field.grid[0]}x{field.grid[1]} grid, counted from 0, has no view {self.only_view}")
        return self.only_view

    def outline(self, field: LightField) -> LightField:
        """A stand-in for the result that has its shape and takes no memory, to check that it can be written."""
        self.check(field)
        shape = (
            *((1, 1) if self.only_view else field.grid),
            *(n * int(self.scale) for n in field.size),
            field.channels,
        )
        return field.after(self.suited_to(field).record(), np.broadcast_to(np.float32(0), shape))

    def record(self) -> dict[str, Any]:
        """The settings, as a step in a result's history."""
        files = [step.weights for step in self.steps if step.weights]
        scenes = {scene for path in files if (said := about(path)) for scene in said.trained_on}
        return {
            "step": self.method.task,
            "method": self.method.name,
            "scale": int(self.scale),
            "options": self.options,
            "ensemble": self.running.ensemble,
            "only_view": self.only_view,
            "weights": [path.name for path in files],
            "trained_on": sorted(scenes),
        }


@cache
def with_min_grid(method: Method, grid: tuple[int, int]) -> Method:
    """Always the same object, since loaded networks are kept by their method."""
    return replace(method, min_grid=grid)


def scale_or_trained(scale: int | None, weights: str | Path | None) -> int | None:
    """`scale`, or without one the scale that `weights` were trained for, if they say."""
    said = about(Path(weights)) if scale is None and weights is not None else None
    if said and said.task != "sr":
        raise UsageError(f"{weights} holds {said.method} weights for denoising; use them with denoise")
    return said.scale if said else scale


def parse_view(view: View | None) -> View | None:
    if view is None:
        return None
    text = view.strip().lower() if isinstance(view, str) else ",".join(map(str, view))
    if text in ("centre", "center"):
        return "centre"
    if match := re.fullmatch(r"(\d{1,9}) *, *(\d{1,9})", text):
        return int(match[1]), int(match[2])
    raise UsageError(f"--only-view is centre or U,V (row and column, from 0), not {view!r}")


def chains(method: Method) -> dict[int, tuple[int, ...]]:
    """Each scale that `method` offers, and the shortest chain of its own scales that gets at least that far."""
    if method.task == "denoise":
        return {1: (1,)}
    own = sorted(method.scales, reverse=True)
    every = [chain for length in (1, 2, 3) for chain in combinations_with_replacement(own, length)]
    found = {}
    for scale in sorted({*SCALES, *own}):
        # Only the last network is reduced, and to a whole factor.
        if able := [chain for chain in every if prod(chain) >= scale and scale % prod(chain[:-1]) == 0]:
            found[scale] = min(able, key=lambda chain: (prod(chain), len(chain)))
    return found


def plan_steps(method: Method, scale: int, weights: str | Path | None, reduction: str) -> list[Step]:
    offered = chains(method)
    if scale not in offered:
        raise UsageError(f"--scale is one of {', '.join(map(str, offered))}, not {scale!r}")
    chain = offered[scale]
    files = method.shipped(reduction)
    if weights is not None:
        if not method.weights and not isinstance(method.load, str):
            raise UsageError(f"{method.name} has no weights to replace")
        said = about(Path(weights))
        if said and (said.task != method.task or said.scale not in chain):
            made_for = f"x{said.scale}" if said.task == "sr" else "denoising"
            raise UsageError(f"{weights} holds {said.method} weights for {made_for}, which this job does not use")
        files |= dict.fromkeys([said.scale] if said else chain, Path(weights))
    scales = *chain[:-1], int(scale) // prod(chain[:-1])
    return [Step(own, wanted, files.get(own)) for own, wanted in zip(chain, scales, strict=True)]
