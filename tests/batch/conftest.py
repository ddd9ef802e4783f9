import numpy as np
import pytest

import lftool


@pytest.fixture
def fields(tmp_path, monkeypatch):
    """Writes small 8-bit fields, or series of them, in the working folder, and gives the pixels of each."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)

    def write(*names, frames=1, size=(12, 16)):
        made = {name: random.integers(0, 256, (frames, 3, 3, *size, 3), np.uint8) for name in names}
        for name, pixels in made.items():
            lftool.write([lftool.LightField.of(frame) for frame in pixels], name, force=True)
        return made

    return write


@pytest.fixture
def is_enlarged():
    """Whether a file holds every frame of `pixels` as bicubic enlarges it twice."""

    def check(path, pixels):
        expected = [lftool.sr(frame, 2, method="bicubic") for frame in pixels]
        return np.array_equal([np.asarray(frame) for frame in lftool.read_series(path)], expected)

    return check
