"""The outcome of scoring: one result for each setting, scene and method, and their means over the scenes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lftool.quality.metrics import Scores, finite, mean_psnr

if TYPE_CHECKING:
    from lftool.quality.report.pictures import Exhibit

SCORES = ("psnr", "psnr_min", "psnr_max", "ssim", "ssim_min", "ssim_max", "epi_ssim", "parallax_area")
FIGURES = (*SCORES, "seconds", "peak_memory_mb")
Figures = Mapping[str, float | None]


@dataclass(frozen=True, eq=False)
class Result:
    scene: str
    method: str
    setting: str = ""
    """The degradation, in words."""
    scores: Scores | None = None
    problem: str | None = None
    """Why there are no scores."""
    unsuited: bool = False
    """Whether the problem is only that the method does not take such a scene."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """How it was made and what that cost, as plain data."""
    exhibit: "Exhibit | None" = None

    @property
    def seen(self) -> bool:
        """Whether the weights were trained on a scene of this name."""
        return bool(self.facts.get("trained_on_scene"))

    @property
    def figures(self) -> Figures:
        scored = self.scores.figures() if self.scores else {}
        return {name: scored.get(name, self.facts.get(name)) for name in FIGURES}

    def as_json(self) -> dict[str, Any]:
        names = {"setting": self.setting, "scene": self.scene, "method": self.method, "error": self.problem}
        return names | dict(self.facts) | strict(self.figures) | (self.scores.as_json() if self.scores else {})


@dataclass(frozen=True)
class Mean:
    setting: str
    method: str
    scenes: int
    figures: Figures
    """All None if the method lacks a scene that another has, since its mean would not compare."""
    seen: bool

    def as_json(self) -> dict[str, Any]:
        return {"setting": self.setting, "method": self.method, "scenes": self.scenes} | strict(self.figures)


def strict(figures: Figures) -> dict[str, float | None]:
    return {name: finite(value) for name, value in figures.items()}


def grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def by_setting(results: Iterable[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.setting)


def means(results: Iterable[Result]) -> list[Mean]:
    """For each setting and method: the mean of each figure over the scenes, but the largest of the peak memories."""
    found = []
    for setting, some in by_setting(results).items():
        scenes = len({result.scene for result in some if result.scores})
        for method, own in grouped(some, lambda result: result.method).items():
            rows = [result.figures for result in own if result.scores]
            figures = {name: combined(name, [row[name] for row in rows if len(rows) == scenes]) for name in FIGURES}
            found.append(Mean(setting, method, len(rows), figures, any(result.seen for result in own)))
    return found


def combined(name: str, values: list[float | None]) -> float | None:
    known = np.array([value for value in values if value is not None])
    if not known.size:
        return None
    return mean_psnr(known) if name.startswith("psnr") else float(known.max() if "memory" in name else known.mean())
