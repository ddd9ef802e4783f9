import json

import numpy as np
import pytest

from lftool import registry

STRANGER = """
from lftool import Method, Option, hookimpl

@hookimpl
def register_methods(register):
    load = lambda setup: lambda tile: tile.pixels * setup.options["gain"]
    register(Method("{name}", "denoise", "[bold]Dims", load, options=(Option("gain", 0.5, "How much.", maximum=1),)))
"""


def test_a_stranger_s_method_is_listed_and_runs_with_its_options(install_plugin, cli, tmp_path):
    install_plugin("stranger", STRANGER.format(name="dim"))
    assert "[bold]Dims" in cli("methods").stdout
    listed = {row["name"]: row for row in json.loads(cli("methods", "--json").stdout)}
    assert listed["dim"]["options"][0]["default"] == 0.5
    np.save(tmp_path / "a.npy", np.full((2, 2, 4, 4, 1), 100, np.uint8))
    for wrong in ("gian=1", "gain=much", "gain=2"):
        assert cli("denoise", tmp_path / "a.npy", "--method", "dim", "--set", wrong).exit_code == 2
    assert cli("denoise", tmp_path / "a.npy", "--method", "dim", "--set", "gain=0.25").exit_code == 0
    assert (np.load(tmp_path / "a_denoised.npy") == 25).all()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("cannot_import", "import no_such_module"),
        ("exits", "raise SystemExit(3)"),
        ("raises_late", STRANGER.format(name="half") + "    1 / 0"),
        ("misspelt", STRANGER.format(name="half").replace("register_methods", "register_method")),
        ("usurper", STRANGER.format(name="planes")),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_load(install_plugin, cli, name, source):
    before = [(method.name, method.summary) for method in registry.methods()]
    install_plugin(name, source)
    result = cli("methods")
    assert result.exit_code == 0 and f"plugin {name} " in result.stderr
    assert [(method.name, method.summary) for method in registry.methods()] == before
