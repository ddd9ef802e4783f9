"""Every example in the README, the manual and --help is run, on tiny fields that have the names it uses."""

import os
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from lftool_plugins import planes, reslf
from PIL import Image
from support import ROOT, degrade, save_as_authors, scene

import lftool
from lftool.cli.app import COMMANDS, app
from lftool.lightfield import to_dtype

PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}
BLOCKS = {
    f"{name}:{number}": block
    for name, text in PAGES.items()
    for number, block in enumerate(re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
}
FIELDS = "scene.h5 shot.h5 a.h5 b.h5 scenes/a.h5 scenes/b.h5 sharp/a.h5 scene views gantry buddha monasRoom"
STAND_INS = {
    "SCENES": "scenes/a.h5",
    "DATA": "data.h5",
    "DENOISER": str(planes.WEIGHTS / "denoise.safetensors"),
    "ENLARGER": str(planes.WEIGHTS / "x4_box.safetensors"),
    "RESLF": str(reslf.WEIGHTS / "x2.safetensors"),
}
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]


def field(grid=(5, 5), sigma=3, side=24):
    return to_dtype(255 * degrade(scene(grid, (side, side)), sigma=sigma), np.dtype(np.uint8))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name in FIELDS.split():
        lftool.write(field(), folder / name)
    lftool.write(field((9, 9)), folder / "scene.mat")
    lftool.write(field((8, 8), side=32), folder / "data.h5")
    lftool.write(field((14, 14))[:, :, :12, :12], folder / "shot_eslf.png", out_layout="lenslet")
    lftool.write(field(), folder / "day1/a/cell.tif", out_layout="lenslet")
    lftool.write([lftool.LightField.of(field())] * 2, folder / "film.zarr")
    (folder / "photos").mkdir()
    Image.fromarray(field()[0, 0]).save(folder / "photos/a.png")
    (folder / "model").mkdir()
    save_as_authors(folder / "model", 2, ["3", "3h", "3v", "3hv", "5"], "blur")
    return folder


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


@pytest.fixture
def run(files, tmp_path, monkeypatch, cli, request, example_plugin):
    """Training ends after one step, no window opens, and a cluster is one on this machine."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr("lftool.train.options.Effort.share", lambda self, steps, seconds: min(1.0, steps))
    monkeypatch.setattr("lftool.train.api.validation_patches", lambda *_: 1)
    monkeypatch.setattr("lftool_napari.window.show", lambda *_: None)

    def line(text):
        program, *words = (STAND_INS.get(word, word) for word in shlex.split(text, comments=True))
        if program != "lftool":
            return check_paths(program, words)
        if "--scheduler" in words:
            words[words.index("--scheduler") + 1] = request.getfixturevalue("cluster").scheduler_address
        words = [name for word in words for name in ([word] if f"'{word}'" in text else expanded(word))]
        result = cli(*words)
        assert result.exit_code == 0, f"{text}\n{result.output}"
        return None

    return line


def expanded(word):
    return list(Path().glob(word)) if "*" in word else [word]


def check_paths(program, words):
    """Installing, testing and benchmarks take too long to run here; `.ci/run` does the first two."""
    assert program in ("pip", "uv", "python", "apt-get")
    if program != "apt-get":
        path, _, extras = words[0 if program == "python" else -1].removesuffix("]").partition("[")
        assert (ROOT / path).exists() and set(filter(None, extras.split(","))) <= EXTRAS.keys()


@pytest.mark.parametrize("name", BLOCKS)
def test_example(name, run, request, monkeypatch):
    language, text = BLOCKS[name]
    assert language in ("sh", "python", "toml", "text")
    if language == "sh":
        for line in filter(None, text.replace("\\\n", "").splitlines()):
            run(line)
    elif language == "python":
        if "dask_jobqueue" in text:
            address = request.getfixturevalue("cluster").scheduler_address
            local = SimpleNamespace(scheduler_address=address, scale=lambda jobs: None)
            monkeypatch.setitem(
                sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=lambda **_: nullcontext(local))
            )
            monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
        exec(text, {})
    elif language == "toml":
        assert tomllib.loads(text)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_help(command, run):
    for name in "sharp.h5", "small_x4.h5":
        shutil.copy("scene.h5", name)
    example = re.search(rf"Example: (lftool {command}\b.*)", typer.main.get_command(app).commands[command].help)
    run(example[1])


@pytest.mark.parametrize("page", PAGES)
def test_every_flag_in_the_text_exists(page):
    group = typer.main.get_command(app)
    flags = {flag for each in (group, *group.commands.values()) for item in each.params for flag in item.opts}
    spans = re.findall(r"`((?:lftool |--)[^`\n]*)`", PAGES[page])
    assert {flag for span in spans for flag in re.findall(r"--[a-z-]+", span)} <= flags | {"--help"}
