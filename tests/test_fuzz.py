"""Whatever our parsers are given, they return or raise an `LFToolError`."""

import json
from contextlib import suppress
from dataclasses import asdict, fields
from math import prod

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import lftool
from lftool import LFToolError, registry
from lftool.checkpoint import about
from lftool.engine.options import RunOptions
from lftool.io.in_memory import read_array
from lftool.io.options import LAYOUTS, ReadOptions, WriteOptions
from lftool.io.record import record_of
from lftool.io.view_names import arrange, view_files
from lftool.quality.options import Degrading

thorough = settings(max_examples=6 * settings().max_examples, suppress_health_check=list(HealthCheck))
PIXELS = np.random.default_rng(0).integers(0, 255, (2, 3, 8, 8, 3), np.uint8)
PIECES = ["0", "1", "2", "5", "03", "-", "+", ".", "e", "9" * 30, "9" * 5000, "x", ",", ":", "_", " ", "²", "٣", "\0"]
WORDS = ["nan", "inf", "1e39", "1e-320", "counts", "G", "u", "v", "h", "w", "c", "t", "n", "swap", "gaussian:", "cuda:"]
nearly_right = st.lists(st.sampled_from(PIECES + WORDS), max_size=7).map("".join) | st.text(max_size=6)
leaves = st.none() | st.booleans() | st.integers(-2, 9) | st.integers() | st.floats() | nearly_right
keys = st.sampled_from(["step", "scale", "options", "input", "reduction", "stacks"])
any_json = st.recursive(leaves, lambda part: st.lists(part, max_size=3) | st.dictionaries(keys, part), max_leaves=4)


@thorough
@given(st.lists(st.sampled_from([*PIECES[:10], "_", "x", "y", "col", "row", "#", "#", "#"]), max_size=7), st.data())
def test_view_names(template, data):
    numbers = st.integers(0, 3) | st.integers(-20, 10**22)
    places = data.draw(st.sets(st.tuples(*[numbers] * template.count("#")), min_size=1, max_size=9))
    names = sorted({"".join(template).replace("#", "{}").format(*place) + ".png" for place in places})
    with suppress(LFToolError):
        views = view_files(names)
        rows = arrange(views, data.draw(st.none() | st.tuples(st.integers(1, 3), st.integers(1, 3))))
        assert sorted(name for row in rows for name in row) == views and len(set(map(len, rows))) == 1


@thorough
@given(
    st.lists(st.sampled_from([0, 1, 2, 3, 4, 6, 9]), max_size=6),
    st.none() | st.sampled_from(["views", *LAYOUTS]),
    st.none() | st.tuples(st.integers(1, 4), st.integers(1, 4)),
    st.none() | st.lists(st.sampled_from("tuvnc"), unique=True).flatmap(lambda some: st.permutations([*some, *"hw"])),
)
def test_layouts(shape, layout, grid, axes):
    shape = [*shape, 4, 4, 4, 4, 4, 4, 4][: len(axes)] if axes else shape
    array = np.arange(prod(shape), dtype=np.float32).reshape(shape)
    with suppress(LFToolError):
        frames = read_array(array, layout=layout, grid=grid, axes=axes and "".join(axes))
        values = np.concatenate([np.ravel(frame) for frame in frames])
        assert layout == "quilt" or sorted(values) == list(range(array.size))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    lftool.write(PIXELS, (folder := tmp_path_factory.mktemp("fuzz")) / "plain.h5")
    return folder


@thorough
@given(st.data(), nearly_right)
def test_options(folder, data, text):
    def named(kind):
        return [item.name for item in fields(kind) if item.metadata["kind"] is str and item.name != "weights"]

    calls = [lambda n=n: lftool.read(folder / "plain.h5", **{n: text}) for n in named(ReadOptions)]
    calls += [lambda n=n: lftool.write(PIXELS, folder / "o.npy", force=True, **{n: text}) for n in named(WriteOptions)]
    calls += [lambda n=n: Degrading(**{n: text}) for n in named(Degrading)]
    for name in "sigma", "only_view", *named(RunOptions):
        calls.append(lambda n=name: lftool.denoise(PIXELS, method="gaussian", **{n: text}))
    with suppress(LFToolError):
        data.draw(st.sampled_from(calls))()


@thorough
@given(st.data(), any_json)
def test_checkpoint_metadata(folder, data, value):
    shipped = registry.get_method("sr").weights[2]
    said = asdict(about(shipped))
    said[data.draw(st.sampled_from(list(said)))] = value
    save_file(load_file(shipped), folder / "w.safetensors", {"lftool": json.dumps(said)})
    with suppress(LFToolError):
        assert lftool.sr(PIXELS[:1, :2], sigma=0, weights=folder / "w.safetensors").shape == (1, 2, 16, 16, 3)


@thorough
@given(st.data(), any_json)
def test_records(folder, cli, data, value):
    record = json.loads(record_of(lftool.LightField.of(PIXELS), layout="views", axes="uvhwc", keys=["LF"], made={}))
    record[data.draw(st.sampled_from(list(record)))] = value
    (inputs := folder / "inputs").mkdir(exist_ok=True)
    with h5py.File(inputs / "r.h5", "w") as file:
        file["LF"], file.attrs["lftool"] = PIXELS, json.dumps(record)
    enlarging = "--scale", 2, "--method", "bicubic", "--force", "-o", folder / "out"
    for words in ["info", inputs / "r.h5"], ["sr", inputs, *enlarging]:
        result = cli(*words)
        assert result.exit_code == 0 or ("r.h5" in result.stderr and "Error:" not in result.stderr)
