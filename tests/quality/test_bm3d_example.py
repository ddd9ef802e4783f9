import tomllib
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path

import pytest

import lftool
from lftool import registry
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr

EXAMPLE = Path(__file__).parents[2] / "examples/lftool-bm3d"
HAS_BM3D = find_spec("bm3d") is not None


@pytest.fixture
def plugin(monkeypatch):
    """The example, registered through the entry point that it declares."""
    monkeypatch.syspath_prepend(EXAMPLE)
    declared = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]["lftool"]
    own = registry.Registry()
    own.add(EntryPoint("bm3d", declared["bm3d"], "lftool"))
    monkeypatch.setitem(registry.installed().methods, ("denoise", "bm3d"), own.methods["denoise", "bm3d"])


def test_the_example_is_listed(cli, plugin):
    assert "bm3d" in cli("methods").stdout


@pytest.mark.skipif(not HAS_BM3D, reason="bm3d is not installed")
@pytest.mark.parametrize("part", [(slice(None), slice(None)), (slice(7), 1)])
def test_the_example_denoises(plugin, clean, part):
    field = lftool.LightField.of(clean[:1, :2, part[0], :, part[1]])
    noisy = degrade(field, sigma=30)
    assert psnr(lftool.denoise(noisy, 30, method="bm3d"), field) > psnr(noisy, field) + 3
