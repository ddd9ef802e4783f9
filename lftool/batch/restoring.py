"""`sr` and `denoise` as the change that a batch makes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lftool.batch.change import Progress
from lftool.batch.series import survey_series
from lftool.engine.job import Job
from lftool.engine.options import parse_size
from lftool.io.stamps import digest
from lftool.lightfield import LightField


@dataclass(frozen=True)
class Restoring:
    job: Job
    costly = True

    @property
    def tag(self) -> str:
        return f"x{self.job.scale}" if self.job.task == "sr" else "denoised"

    @property
    def memory(self) -> int | None:
        return parse_size(self.job.running.memory)

    @property
    def enlargement(self) -> int:
        return self.job.scale

    def settings(self) -> dict[str, Any]:
        job = self.job
        paths = [step.weights for step in job.steps if step.weights]
        files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        return asdict(job.running) | {
            "command": job.task,
            "method": job.method.name,
            "scale": job.scale,
            "sigma": job.sigma,
            "set": job.options,
            "only_view": job.only_view,
            "degradation": job.degradation,
            "weights": [digest(file) for file in files if file.is_file()],
            "device": None,
            "memory": None,
        }

    def on_worker(self, memory: int | None, gpu: int | None) -> "Restoring":
        running = self.job.running
        device = running.device if gpu is None else f"cuda:{gpu}"
        return Restoring(replace(self.job, running=replace(running, memory=running.memory or memory, device=device)))

    def view_in(self, field: LightField) -> tuple[int, int] | None:
        return self.job.view_in(field)

    def outline(self, field: LightField, target: Path) -> LightField:
        return self.job.outline(field)

    def measure(self, frames: Sequence[LightField]) -> Any:
        return self.job.survey(frames[0]) if len(frames) == 1 else survey_series(self.job, frames)

    def apply(self, field: LightField, found: Any, target: Path, progress: Progress) -> LightField:
        return self.job(field, progress, found)
