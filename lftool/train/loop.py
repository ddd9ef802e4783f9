"""The one training loop."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from time import monotonic
from typing import Any

import torch
from torch import Tensor

from lftool.checkpoint import About
from lftool.errors import LFToolError
from lftool.train.files import Files
from lftool.train.learner import Learner, Loss
from lftool.train.optimiser import Optimiser
from lftool.train.options import Effort
from lftool.train.patches import Draw
from lftool.train.sources import Source
from lftool.train.validation import Validation

log = logging.getLogger(__name__)

ROWS, ROW_SECONDS, SAVE_SECONDS = 100, 10, 5
VALIDATIONS, FEWEST_STEPS, MOST_STEPS = 8, 60, 2000
"""How often the weights are validated in a run, and the bounds on the steps between two validations."""


@dataclass
class Status:
    """How a run stands. PSNR is that of validation, in dB."""

    first_psnr: float
    best_psnr: float
    psnr: float
    best_step: int = 0
    """Zero while nothing has beaten the weights that the run started from."""
    validated: int = 0
    step: int = 0
    share: float = 0.0
    seconds: float = 0.0
    views: int = 0
    loss: float | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Loop:
    learner: Learner
    source: Source
    validation: Validation
    optimiser: Optimiser
    effort: Effort
    rate: float
    files: Files
    about: About
    settings: Mapping[str, Any]

    def begin(self, first: dict[str, Tensor], about: About, psnr: float) -> None:
        self.best, self.best_about, self.status = first, about, Status(psnr, psnr, psnr)
        self.status.rows.append({"step": 0, "seconds": 0, "views": 0, "psnr": round(psnr, 4)})

    def resume(self, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
        self.optimiser.restore(tensors)
        self.best = {name.removeprefix("best/"): tensor for name, tensor in tensors.items() if name.startswith("best/")}
        self.best_about, self.status = About(**facts["about"]), Status(**facts["status"])
        if self.status.share < 1:
            # The budget may have changed. Even a spent one gets a last step, which ends in a validation.
            self.status.share = min(self.effort.share(self.status.step, self.status.seconds), 1 - 1e-9)
        self.status.best_psnr = self.validation.psnr(self.best)  # Another device draws other patches.
        log.info("resuming at step %d, with %.0f%% of the budget spent", self.status.step, 100 * self.status.share)

    def run(self, progress: Callable[[Status], None]) -> Status:
        status, losses = self.status, []
        self.save()
        start = monotonic() - status.seconds
        noted = saved = status.seconds
        while status.share < 1:
            progress(status)
            loss_of, done = self.phase(status.share)
            factor = self.rate * self.source.recipe.schedule(done)
            draw = Draw.of([2, status.step, self.effort.seed], self.validation.device)
            batch = self.source.batch(draw)
            loss = loss_of(batch, draw.random)
            self.optimiser.step(loss, factor)
            losses.append(loss.detach())

            before = status.share
            status.step, status.views = status.step + 1, status.views + batch.pixels.shape[:3].numel()
            status.seconds = monotonic() - start
            status.share = self.effort.share(status.step, status.seconds)
            due = self.is_due(before)
            if due or int(status.share * ROWS) > int(before * ROWS) or status.seconds > noted + ROW_SECONDS:
                self.note(float(torch.stack(losses).mean()), factor, due)
                losses, noted = [], status.seconds
                if due or status.seconds > saved + SAVE_SECONDS:
                    self.save()
                    saved = status.seconds
        self.files.state.unlink()
        progress(status)
        return status

    def phase(self, share: float) -> tuple[Loss, float]:
        """The loss to minimise at this share of the budget, and how much of its phase is done."""
        share *= sum(length for _, length in self.learner.phases)
        for loss, length in self.learner.phases:
            if share < length:
                return loss, share / length
            share -= length
        return loss, 1

    def is_due(self, share_before: float) -> bool:
        status, since = self.status, self.status.step - self.status.validated
        crossed = int(status.share * VALIDATIONS) > int(share_before * VALIDATIONS)
        return status.share == 1 or since >= MOST_STEPS or (crossed and since >= FEWEST_STEPS)

    def note(self, loss: float, factor: float, validate: bool) -> None:
        status = self.status
        if not math.isfinite(loss):
            self.files.state.unlink()
            raise LFToolError(
                f"training diverged by step {status.step}; {self.files.checkpoint} has the best weights until then. "
                "Give a lower --rate"
            )
        status.loss = loss
        row = {"step": status.step, "seconds": round(status.seconds, 2), "views": status.views}
        row |= {"rate": round(factor, 6), "loss": float(f"{loss:.6g}")}
        if validate:
            weights = halved(self.optimiser.weights)
            status.psnr, status.validated = self.validation.psnr(weights), status.step
            row["psnr"] = round(status.psnr, 4)
            if status.psnr > status.best_psnr:
                self.best, self.best_about = weights, self.about
                status.best_psnr, status.best_step = status.psnr, status.step
        status.rows.append(row)

    def save(self) -> None:
        """The state goes first: whatever else a kill cuts short is written again from it."""
        status = self.status
        tensors = self.optimiser.state() | {f"best/{name}": tensor for name, tensor in self.best.items()}
        facts = {"settings": self.settings, "status": asdict(status), "about": asdict(self.best_about)}
        self.files.write_state(tensors, facts | {"patches": len(self.validation.batches)})
        made = {**self.settings, "best_step": status.best_step, "validation_psnr": round(status.best_psnr, 3)}
        self.files.write_checkpoint(self.best, replace(self.best_about, training=made))
        self.files.write_log(status.rows)


def halved(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """As a checkpoint holds them."""
    return {name: weight.to("cpu", torch.float16, copy=True).contiguous() for name, weight in weights.items()}
