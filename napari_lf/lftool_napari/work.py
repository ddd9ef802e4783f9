"""Work in a thread of its own, so that the window stays alive."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from lftool import Cancelled, LFToolError, LightField
from lftool.io.lazy import LazyArray, slices

log = logging.getLogger(__name__)

Progress = Callable[[float], None]


class Task(logging.Handler):
    """One piece of work. It gathers what lftool logs from its thread."""

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        super().__init__(logging.INFO)
        self.work, self.thread = work, 0
        self.share, self.cancelled = 0.0, False
        self.notes: list[str] = []
        self.result: Any = None
        self.error: str | None = None

    def progress(self, share: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.share = share

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.notes.append("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())

    def run(self) -> None:
        """Keeps only an error's words: its traceback would keep the work's memory."""
        self.thread, logger = threading.get_ident(), logging.getLogger("lftool")
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(self)
        try:
            self.progress(0)
            self.result = self.work(self.progress)
        except Exception as error:
            self.error = None if self.cancelled else explain(error)
        finally:
            logger.removeHandler(self)
            del self.work


def explain(error: Exception) -> str:
    if isinstance(error, LFToolError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; close other programs or layers, or open a part with --views or --crop"
    log.error("unexpected failure", exc_info=error)
    return f"{type(error).__name__}: {error}"


class Worker(QObject):
    """Runs one task at a time. Of those that are asked for meanwhile, only the latest is kept."""

    ended = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pool = ThreadPoolExecutor(1, "lftool")
        self.queue: list[tuple[Task, Callable[[Task], None]]] = []
        self.ended.connect(self.deliver, Qt.ConnectionType.QueuedConnection)
        queue = self.queue
        self.destroyed.connect(lambda: cancel_all(queue))
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)

    @property
    def task(self) -> Task | None:
        return self.queue[0][0] if self.queue else None

    def start(self, work: Callable[[Progress], Any], done: Callable[[Task], None]) -> None:
        """`work` is given the function to report progress to, and must not touch the window. `done` may."""
        self.queue[1:] = [(Task(work), done)]
        if len(self.queue) == 1:
            self.pool.submit(self.run, self.queue[0][0])

    def cancel(self) -> None:
        cancel_all(self.queue)

    def run(self, task: Task) -> None:
        task.run()
        with suppress(RuntimeError):  # The window has been closed.
            self.ended.emit(None)

    def deliver(self, _: None) -> None:
        task, done = self.queue.pop(0)
        if self.queue:
            self.pool.submit(self.run, self.queue[0][0])
        done(task)


def cancel_all(queue: list[tuple[Task, Any]]) -> None:
    for task, _ in queue:
        task.cancelled = True


def watched(field: LightField, progress: Progress, passes: float = 1) -> LightField:
    """`field`, reporting how much of it has been read. Work that takes no `progress` can be cancelled through it."""
    total, taken = passes * prod(field.shape), 0

    def fetch(*spans: range) -> np.ndarray:
        nonlocal taken
        progress(min(taken / total, 1))
        taken += prod(map(len, spans))
        return field.pixels[slices(*spans)]

    return field.replace(pixels=LazyArray(field.shape, field.pixels.dtype, fetch))
