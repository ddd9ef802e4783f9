"""The checks that lftool's own methods and formats pass, for a plugin's tests. They need no test framework."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from lftool import registry
from lftool.errors import UsageError
from lftool.format import Format
from lftool.method import Method
from lftool.testing import formats, methods

__all__ = ["Check", "checks"]


@dataclass(frozen=True)
class Check:
    """Call it: it raises `AssertionError` if its subject falls short. As a string, it is a name for the test."""

    subject: Method | Format
    function: Callable[[Any], None]

    def __call__(self) -> None:
        self.function(self.subject)

    def __str__(self) -> str:
        kind = self.subject.task if isinstance(self.subject, Method) else "format"
        return f"{kind}-{self.subject.name}-{self.function.__name__}"


def checks(*names: str, without: Collection[str] = ()) -> list[Check]:
    """The checks for the installed methods and formats of these `names`.

    Args:
        names: As they were registered. A format must be one that is both written and read.
        without: Checks to leave out, such as "stays_on_its_device" for a method that computes in NumPy.
    """
    every = [Check(method, check) for method in registry.methods() for check in methods.CHECKS]
    both_ways = [format for format in registry.formats() if format.reads and format.writes]
    every += [Check(format, check) for format in both_ways for check in formats.CHECKS]
    for name in set(names) - {check.subject.name for check in every}:
        raise UsageError(f"there is no method {name!r}, nor such a format to write and read; is its package installed?")
    return [check for check in every if check.subject.name in names and check.function.__name__ not in without]
