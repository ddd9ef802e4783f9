import os
import tomllib
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from support import EXAMPLE
from typer.testing import CliRunner

from lftool import registry

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, phases=[Phase.explicit, Phase.generate]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data, with `scenes/` and `formats/` in it."""
    if not os.environ.get("LFTOOL_TEST_DATA"):
        pytest.skip("LFTOOL_TEST_DATA does not name the real data")
    return Path(os.environ["LFTOOL_TEST_DATA"]).resolve()


@pytest.fixture
def cli():
    """Runs a command in this process. Any exception that would reach the user as a traceback fails the test."""
    from lftool.cli.app import app

    return lambda *words: CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def add_method(monkeypatch):
    """Registers a method for the length of one test."""
    return lambda method: monkeypatch.setitem(registry.installed().methods, (method.task, method.name), method)


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Installs a module of the given source as a plugin, ahead of the built-in ones."""
    entries = list(entry_points(group="lftool"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "entry_points", lambda group: entries)

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        entries.insert(0, EntryPoint(name, name, "lftool"))
        registry.installed.cache_clear()

    yield install
    registry.installed.cache_clear()


@pytest.fixture
def example_plugin(install_plugin):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text("utf-8"))["project"]
    for module in project["entry-points"]["lftool"].values():
        install_plugin(module, (EXAMPLE / f"{module}.py").read_text("utf-8"))
