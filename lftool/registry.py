"""The methods and formats that the installed plugins offer."""

import logging
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from lftool import hooks
from lftool.errors import UsageError
from lftool.format import Format
from lftool.method import DEFAULT_METHOD, Method, Task

log = logging.getLogger(__name__)


@dataclass
class Registry:
    methods: dict[tuple[Task, str], Method] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)

    def add(self, entry: EntryPoint) -> None:
        """Take all that one plugin offers, or nothing if it fails."""
        # A manager of its own, so that a hook which raises does not keep other plugins' hooks from running.
        manager = pluggy.PluginManager("lftool")
        manager.add_hookspecs(hooks)
        manager.register(entry.load(), entry.name)
        manager.check_pending()
        new_methods: list[Method] = []
        new_formats: list[Format] = []
        manager.hook.register_methods(register=new_methods.append)
        manager.hook.register_formats(register=new_formats.append)
        by_task = {(method.task, method.name): method for method in new_methods}
        by_name = {format.name: format for format in new_formats}
        taken = [name for _, name in by_task.keys() & self.methods.keys()] + list(by_name.keys() & self.formats.keys())
        if taken:
            raise ValueError(f"the name {taken[0]!r} is taken")
        self.methods |= by_task
        self.formats |= by_name


@cache
def installed() -> Registry:
    registry = Registry()
    # Our own come first, so that a stranger cannot take their names.
    for entry in sorted(entry_points(group="lftool"), key=lambda entry: not entry.dist or entry.dist.name != "lftool"):
        try:
            registry.add(entry)
        except (Exception, SystemExit) as error:
            log.warning("plugin %s (%s) was skipped: %s: %s", entry.name, entry.value, type(error).__name__, error)
    return registry


def methods(task: Task | None = None) -> list[Method]:
    """The methods for `task` or for both, the default first."""
    found = [method for method in installed().methods.values() if task in (None, method.task)]
    return sorted(found, key=lambda method: (method.task != "sr", method.name != DEFAULT_METHOD[method.task]))


def get_method(task: Task, name: str | None = None) -> Method:
    name = DEFAULT_METHOD[task] if name is None else name
    if (task, name) not in installed().methods:
        names = ", ".join(method.name for method in methods(task))
        raise UsageError(f"unknown {task} method {name!r}; choose one of: {names}")
    return installed().methods[task, name]


def formats() -> list[Format]:
    return list(installed().formats.values())
