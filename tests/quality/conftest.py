import numpy as np
import pytest

import lftool
from lftool.render import render_scene


@pytest.fixture(scope="session")
def clean():
    """An 8-bit scene whose size neither 2 nor 4 divides."""
    return np.rint(255 * np.asarray(render_scene((3, 3), (35, 42))).clip(0, 1)).astype(np.uint8)


@pytest.fixture
def scenes(tmp_path, monkeypatch, clean):
    """The working folder, with the folder `scenes` of a file, a folder of views and something else."""
    monkeypatch.chdir(tmp_path)
    lftool.write(clean, "scenes/one.h5")
    lftool.write(clean[:2, :2, ::-1, ::-1], "scenes/two")
    (tmp_path / "scenes/notes.txt").write_text("not a scene")
    return tmp_path
