"""What a Dask worker does. Any task may be run again, on any worker, after the death of another."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distributed import get_worker

from lftool.batch.messages import Message, collected
from lftool.batch.order import Order
from lftool.batch.outcome import Outcome
from lftool.batch.work import Work

ONE_AT_A_TIME = threading.Lock()
"""A field takes all of a worker's cores and memory, however many threads Dask gave it."""
OF_DASKS_LIMIT = 0.75
"""Dask pauses a worker at 0.8 of its memory limit, and kills it at 0.95."""
LAST_SERIES: dict[tuple[str, Path], Work] = {}


@dataclass(frozen=True)
class Assignment:
    """An order, and what each worker of a local cluster has for it."""

    order: Order
    run: str
    threads: int = 1
    memory: int | None = None
    gpus: bool = False


@dataclass(frozen=True)
class Split:
    """A series that has been measured, and whose frames can now be made anywhere."""

    found: Any
    missing: list[int]


def begin(work: Work) -> Outcome | Split:
    if not work.done and work.by_frame:
        return Split(work.measure(), work.missing())
    work.load().compute(lambda share: None)()
    return work.outcome


def make_frames(work: Work, times: Sequence[int], found: Any) -> None:
    if not work.done:
        work.make_frames([time for time in times if not work.part(time).exists()], found, lambda share: None)


def join(work: Work) -> Outcome:
    if work.done or work.missing():  # Its first run got as far as the result, on a worker that then died.
        work.compute(lambda share: None)()
    else:
        work.join()
    return replace(work.outcome, status="done")


def perform(step: Callable[..., Any], given: Assignment, path: Path, *more: Any) -> tuple[Any, list[Message]]:
    """The step's result or its error, and what was logged."""
    with ONE_AT_A_TIME, collected() as messages:
        try:
            work = LAST_SERIES.pop((given.run, path), None)
            LAST_SERIES.clear()
            if work is None or step is not make_frames:
                work = Work(equipped(given), path)
            if step is not begin:
                messages.clear()
            if step is make_frames:
                LAST_SERIES[given.run, path] = work
            return step(work, *more), messages
        except Exception as error:
            return error.with_traceback(None), messages


def equipped(given: Assignment) -> Order:
    worker, change = get_worker(), given.order.change
    if change.costly:
        import torch

        # Dask starts its workers with OMP_NUM_THREADS=1.
        torch.set_num_threads(max(given.threads, worker.state.nthreads))
    memory = given.memory or int(OF_DASKS_LIMIT * (worker.memory_manager.memory_limit or 0)) or None
    return replace(given.order, change=change.on_worker(memory, int(str(worker.name)) if given.gpus else None))
