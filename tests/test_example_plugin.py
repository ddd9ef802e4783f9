"""examples/lftool-example, found through its own entry points. `.ci/installed` tries it with pip."""

import json

import numpy as np
import pytest
from support import EXAMPLE, ROOT, scene

import lftool
from lftool.testing import checks

pytestmark = pytest.mark.usefixtures("example_plugin")


def test_it_conforms():
    found = checks("unsharp", "text")
    assert len(found) == 10
    for check in found:
        check()


@pytest.mark.parametrize("name", ["lftool_unsharp.py", "lftool_text.py", "test_conformance.py"])
def test_the_manual_shows_each_short_file_whole(name):
    source = (EXAMPLE / name).read_text("utf-8")
    assert source.count("\n") < 40 and source in (ROOT / "docs/plugins.md").read_text("utf-8")


def test_it_is_listed_and_benched_with_its_option(cli, tmp_path):
    assert "--set amount=0.3" in cli("methods").stdout
    lftool.write(scene(), tmp_path / "a.h5")
    methods = "--method", "unsharp", "--method", "unsharp:amount=0", "--method", "bicubic"
    results = json.loads(cli("bench", tmp_path / "a.h5", "--scale", 2, *methods, "--json").stdout)["results"]
    sharp, plain, bicubic = (result["psnr"] for result in results)
    assert sharp > plain == pytest.approx(bicubic, abs=0.01)


def test_a_batch_keeps_its_format_and_resumes(cli, tmp_path):
    pixels = (scene((2, 2), (12, 12)) * 255).astype(np.uint8)
    for name in "a", "b.v2":
        lftool.write(pixels, tmp_path / f"{name}.lf.json")
    words = "sr", tmp_path, "--scale", 2, "--method", "unsharp", "--set", "amount=1"
    assert "2 done" in cli(*words).stderr
    expected = lftool.sr(pixels, 2, method="unsharp", options={"amount": 1})
    np.testing.assert_array_equal(lftool.read(tmp_path / "b.v2_x2.lf.json"), expected)
    assert "0 done, 2 skipped" in cli(*words).stderr
