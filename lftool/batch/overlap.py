"""Reading the next item and writing the last while this one is computed."""

import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lftool.engine import memory
from lftool.errors import Cancelled
from lftool.io.scratch import SMALL

Item = TypeVar("Item")


def light_bytes(limit: int | None) -> int:
    """The most that may wait in memory. Under a limit it has to fit in the engine's reserve."""
    return SMALL if limit else memory.room(None) // 8


def overlapped(
    count: int,
    read: Callable[[int], Item],
    is_light: Callable[[int], bool],
    compute: Callable[[int, Item], tuple[Callable[[], None], bool]],
) -> Iterator[tuple[int, BaseException | None]]:
    """Each item's number, in order, once it is written or has failed.

    `compute` runs on this thread. It gives the function that writes, and whether that may run in the background.
    Only items that are light are read ahead.
    """
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        ahead: dict[int, Future[Item]] = {}
        behind: dict[int, Future[None]] = {}

        def start(number: int) -> tuple[Callable[[], None], bool]:
            item = ahead.pop(number).result() if number in ahead else read(number)
            if number + 1 < count and is_light(number + 1):
                ahead[number + 1] = reader.submit(read, number + 1)
            return compute(number, item)

        def written() -> Iterator[tuple[int, BaseException | None]]:
            while behind:
                number, future = behind.popitem()
                yield number, future.exception()

        def carry_out(number: int) -> Iterator[tuple[int, BaseException | None]]:
            save, in_background = start(number)
            yield from written()
            if in_background and number + 1 < count:
                behind[number] = writer.submit(save)
            else:
                save()
                yield number, None

        for number in range(count):
            try:
                yield from carry_out(number)
            except Cancelled:
                raise
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # They hold the pixels.
                yield from written()
                yield number, error
