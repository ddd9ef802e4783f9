"""A damaged file of any format ends in a result or a clear error: no crash, no hang, no flood of memory."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lftool import LFToolError, read, registry, write

COPIES = os.environ.get("LFTOOL_DAMAGED_COPIES", "100")
SYNONYMS = {".jpeg", ".pgm", ".pnm", ".hdf5", ".hdf", ".he5", ".tiff", ".btf"}
ENDINGS = [ending for each in registry.formats() if each.reads for ending in each.endings if ending not in SYNONYMS]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("ending", ["", ".ome.tif", *ENDINGS])
def test_damaged_copies(ending, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 9, (3, 3, 8, 8, 3), np.uint8)
    write(pixels, path := tmp_path / f"f{ending}")
    words = [sys.executable, Path(__file__).with_name("damage.py"), path, COPIES]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr[-2000:])
    assert len(done.stdout.splitlines()) == int(COPIES)


def test_a_matlab_element_of_no_known_type_is_kept_from_scipy(tmp_path):
    write(np.zeros((3, 3, 8, 8), np.uint8), path := tmp_path / "f.mat")
    tag = struct.pack("<II", 2, 3 * 3 * 8 * 8)
    path.write_bytes(path.read_bytes().replace(tag, b"\2\xec" + tag[2:]))
    with pytest.raises(LFToolError, match="type 60418"):
        read(path)
