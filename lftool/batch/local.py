"""Working through inputs in this process."""

from collections.abc import Generator, Sequence
from pathlib import Path

from lftool.batch.change import Progress
from lftool.batch.order import Order, size_of
from lftool.batch.outcome import Outcome
from lftool.batch.overlap import light_bytes, overlapped
from lftool.batch.work import Save, Work
from lftool.io.detect import by_ending
from lftool.io.formats import IMAGE, MATLAB

Ended = Generator[tuple[Path, Outcome | BaseException], None, None]

COMPRESSION = 4
"""How many times larger than its file a field is taken to be, until it has been opened."""


def run_here(order: Order, paths: Sequence[Path], progress: Progress) -> Ended:
    outcomes = {}

    def read(number: int) -> Work:
        work = Work(order, paths[number])
        return work.load() if work.light else work

    def is_light(number: int) -> bool:
        path, limit = paths[number], order.change.memory
        # Opening these decodes them, to a size that nothing foretells.
        if limit and by_ending(path) in (IMAGE, MATLAB):
            return False
        return COMPRESSION * size_of(path) <= light_bytes(limit)

    def compute(number: int, work: Work) -> tuple[Save, bool]:
        outcomes[number] = work.outcome
        save = work.load().compute(lambda share: progress((number + share) / len(paths)))
        return save, work.done or (work.light and len(work.frames) == 1)

    for number, error in overlapped(len(paths), read, is_light, compute):
        progress((number + 1) / len(paths))
        yield paths[number], error or outcomes.pop(number)
