"""What a command does to each field, as a batch sees it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from lftool.lightfield import LightField

Progress = Callable[[float], None]


class Change(Protocol):
    @property
    def tag(self) -> str:
        """What a result's name gains."""

    @property
    def memory(self) -> int | None: ...

    @property
    def enlargement(self) -> int:
        """How many times wider the views become."""

    @property
    def costly(self) -> bool:
        """Whether it takes far longer than reading and writing, so that a series' finished frames are worth keeping."""

    def settings(self) -> dict[str, Any]:
        """All that decides the result, by the names of the options."""

    def on_worker(self, memory: int | None, gpu: int | None) -> "Change":
        """The same, with the worker's memory and GPU where the user has not chosen."""

    def view_in(self, field: LightField) -> tuple[int, int] | None:
        """The only view that is wanted."""

    def outline(self, field: LightField, target: Path) -> LightField:
        """A stand-in for the result, without its pixels."""

    def measure(self, frames: Sequence[LightField]) -> Any:
        """What `apply` needs to know, once for all frames."""

    def apply(self, field: LightField, found: Any, target: Path, progress: Progress) -> LightField: ...
