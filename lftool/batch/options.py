"""The options of working through many inputs."""

from dataclasses import dataclass

from lftool.errors import UsageError
from lftool.options import option


@dataclass(frozen=True)
class BatchOptions:
    out_format: str | None = option(
        "The format of results that -o does not name: an ending such as h5, or views. Default: the input's.", "ENDING"
    )
    workers: int | None = option("Share the work among so many local processes, at most one a GPU.", "N", int)
    scheduler: str | None = option("Share the work among the workers of this Dask scheduler.", "ADDRESS")

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise UsageError("give --workers to start a cluster or --scheduler to join one, not both")
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"--workers is 1 or more, not {self.workers}")
