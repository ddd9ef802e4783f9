"""What the library logs while a batch runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

REPEATING = ("lftool.engine.run", "lftool.engine.arrange")
"""The loggers that speak for every field or frame."""

Message = tuple[str, int, str]
"""The logger's name, the level and the text."""


@contextmanager
def without_repeats() -> Iterator[None]:
    last: dict[str, str] = {}

    def is_new(record: logging.LogRecord) -> bool:
        before, last[record.name] = last.get(record.name), record.getMessage()
        return before != last[record.name]

    for name in REPEATING:
        logging.getLogger(name).addFilter(is_new)
    try:
        yield
    finally:
        for name in REPEATING:
            logging.getLogger(name).removeFilter(is_new)


class Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[Message] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.name, record.levelno, record.getMessage()))


@contextmanager
def collected() -> Iterator[list[Message]]:
    """Keeps a worker's messages, to be shown where the command was typed."""
    log, collector = logging.getLogger("lftool"), Collector()
    log.setLevel(logging.INFO)
    log.addHandler(collector)
    try:
        yield collector.messages
    finally:
        log.removeHandler(collector)
