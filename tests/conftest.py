import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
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
