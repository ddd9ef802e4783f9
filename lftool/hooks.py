"""The hooks that a plugin may implement. They only register: heavy imports and weights wait for the first run."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from lftool.format import Format
    from lftool.method import Method

hookspec = pluggy.HookspecMarker("lftool")
hookimpl = pluggy.HookimplMarker("lftool")


@hookspec
def register_methods(register: Callable[["Method"], None]) -> None:
    """Call `register` with each method that the plugin offers."""


@hookspec
def register_formats(register: Callable[["Format"], None]) -> None:
    """Call `register` with each file format that the plugin reads or writes."""
