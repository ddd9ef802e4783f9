"""What only a process of its own can show: SIGKILL at random moments and at the worst ones, and peak memory."""

import multiprocessing
import os
import random
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import lftool
from lftool.io import staging

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="forks and sends SIGKILL")

X2 = "--scale", "2", "--method", "bicubic"
KILLS = int(os.environ.get("LFTOOL_TEST_KILLS", 8))


def start(*words, first=""):
    """The command in a process of its own, forked from one that has done the slow imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["lftool.cli.app", "lftool.cli.batch", "lftool.engine.run", "zarr", "h5py", "scipy.io"]
    )
    code = f"import os\nos.chdir({str(Path.cwd())!r})\n{first}\nfrom lftool.cli.app import app\napp(words)"
    process = context.Process(target=exec, args=(code, {"words": list(words)}))
    process.start()
    return process


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).rglob("*") if path.is_file()}


def test_killed_at_random_moments(fields, is_enlarged):
    made = fields("set/a.h5", "set/b.tif", "set/c.zarr", "set/d.npy", "set/e.png", "set/f", "set/g.mat", size=(64, 64))
    made |= fields("set/h.h5", frames=5)
    results = {Path("out", f"{Path(name).stem}_x2{Path(name).suffix}"): pixels for name, pixels in made.items()}
    inputs, words, chance = contents("set"), ("sr", "set", *X2, "-o", "out"), random.Random(0)

    def listing():
        return {Path(folder, name) for folder, *names in os.walk("out") for name in names[0] + names[1]}

    def whole_results():
        there = [path for path in Path("out").glob("*") if not path.name.startswith(".")]
        assert all(is_enlarged(path, results[path]) for path in there)
        return len(there)

    kills = leftovers = 0
    while kills < KILLS:
        # The moment is counted in changes to the disk, so that it falls within the work on any machine.
        process, changes, seen = start(*words), chance.randint(1, 6), listing()
        while changes and process.is_alive():
            time.sleep(chance.uniform(0, 0.004))
            changes, seen = changes - (listing() != seen), listing()
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        kills += process.exitcode == -9
        leftovers += any(Path("out").glob(".lftool-*"))
        if whole_results() == len(results):
            shutil.rmtree("out")
    process = start(*words)
    process.join()
    assert process.exitcode == 0 and leftovers
    assert whole_results() == len(results) == len(list(Path("out").iterdir())) and contents("set") == inputs


DIE_AMONG_THE_RENAMES = """
import pathlib
replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: os.kill(os.getpid(), 9) if new.name == "02_00.png" else replace(old, new)
"""


def test_killed_while_views_are_moved_into_a_folder(fields, cli, is_enlarged):
    pixels = fields("set/a")["set/a"]
    Path("out/a_x2").mkdir(parents=True)
    Path("out/a_x2/notes.txt").write_text("mine")
    start("sr", "set", *X2, "-o", "out", first=DIE_AMONG_THE_RENAMES).join()
    with pytest.raises(lftool.LFToolError, match="killed"):
        lftool.read("out/a_x2")
    assert cli("sr", "set", *X2, "-o", "out").exit_code == 0
    assert is_enlarged("out/a_x2", pixels) and len(list(Path("out/a_x2").iterdir())) == 11


def test_a_rerun_leaves_a_running_write_alone_and_takes_it_for_no_scene(fields, cli):
    fields("a.h5")
    elsewhere, old = Path(".lftool-0123abcd-1-x.partial"), Path(".lftool-0123abcd-2-x.partial")
    for folder in elsewhere, old:
        folder.mkdir()
    os.utime(old, (0, 0))
    with staging.staged(Path("b.npy"), Path(), merge=False) as temporary:
        np.save(temporary, np.zeros((3, 3, 8, 8)))
        assert cli("sr", ".", ".*/*", *X2).stdout.split() == ["a_x2.h5"]
    assert Path("b.npy").exists() and elsewhere.exists() and not old.exists()


PEAK = """
import pathlib, re, psutil, sys
limit = psutil.Process().memory_info().rss // 2**20 + 350
sys.exit = lambda status: pathlib.Path("peak").write_text(
    f"{status} {limit} " + re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
)
words += ["--memory", f"{limit}M"]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_one_huge_view_stays_under_the_limit(fields):
    np.save("view.npy", np.full((1, 1, 2000, 4000), 7, np.uint8))  # 490 MB at x4, until it is rounded
    start("sr", "view.npy", "--scale", "4", "--method", "bicubic", "-o", "views", first=PEAK).join()
    status, limit, peak = map(int, Path("peak").read_text().split())
    assert status == 0 and peak / 1024 < limit
