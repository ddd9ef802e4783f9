"""What a run leaves on disk: the checkpoint, the log, and until it ends the state to resume from."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lftool.checkpoint import About, read_tensors
from lftool.errors import LFToolError, UsageError
from lftool.io import staging

ENDING = ".safetensors"
COLUMNS = ("step", "seconds", "views", "rate", "loss", "psnr")


@dataclass(frozen=True)
class Files:
    checkpoint: Path

    @property
    def log(self) -> Path:
        return self.checkpoint.with_suffix(".log.csv")

    @property
    def state(self) -> Path:
        return self.checkpoint.with_suffix(".resume")

    @property
    def folder(self) -> Path:
        """For temporary files: on the result's disk, since the system's folder may be small or held in memory."""
        return staging.existing_folder(self.checkpoint.absolute().parent)

    def check(self, inputs: Sequence[Path], force: bool) -> None:
        if self.checkpoint.suffix.lower() != ENDING:
            raise UsageError(f"-o names the checkpoint, which ends in {ENDING}, unlike {self.checkpoint}")
        for path in (self.checkpoint, self.log):
            with staging.writing(path):
                staging.check_inputs(path, inputs)
                staging.check_room(self.folder, 0)
                if path.is_dir():
                    raise LFToolError("it is a folder; choose another name")
                if path.exists() and not force and not self.state.exists():
                    raise LFToolError("it exists; give --force to replace it")

    def write_checkpoint(self, weights: Mapping[str, Tensor], about: About) -> None:
        self.write(self.checkpoint, save(dict(weights), about.as_metadata()))

    def write_log(self, rows: Sequence[Mapping[str, Any]]) -> None:
        staged = staging.staged(self.log, self.folder, False)
        with staging.writing(self.log), staged as path, path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(rows)

    def write_state(self, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
        self.write(self.state, save(dict(tensors), {"run": json.dumps(facts)}))

    def read_state(self, settings: Mapping[str, Any], force: bool) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """What `write_state` was given by an unfinished run with these `settings`, whatever its budget was."""
        if not self.state.exists():
            return None
        try:
            with safe_open(self.state, "numpy") as file:
                facts = json.loads(file.metadata()["run"])
            changed = [name for name, value in settings.items() if facts["settings"].get(name) != value]
            changed = [name for name in changed if name not in ("steps", "minutes")]
            if not changed:
                return read_tensors(self.state), facts
            cause = f"is of an unfinished run that differs in its {changed[0]}; repeat that run's command to go on, or"
        except (SafetensorError, ValueError, KeyError, TypeError):
            cause = "is damaged;"
        if force:
            return None
        raise LFToolError(f"{self.state} {cause} give --force to start anew")

    def write(self, path: Path, data: bytes) -> None:
        with staging.writing(path), staging.staged(path, self.folder, False) as temporary:
            temporary.write_bytes(data)
