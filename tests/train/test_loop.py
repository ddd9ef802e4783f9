import csv
import subprocess
import sys

import numpy as np
import pytest
import torch

import lftool
from lftool.checkpoint import about, read_tensors
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.render import render_scene
from lftool.train import loop
from lftool.train.api import train


def same(one, other):
    one, other = read_tensors(one), read_tensors(other)
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def stop_at(step):
    def progress(status):
        if status.step == step:
            raise lftool.Cancelled

    return progress


def test_training_helps_on_an_unseen_scene_and_the_checkpoint_needs_nothing_else(tiny, scene, tmp_path):
    out = tmp_path / "new" / "w.safetensors"
    status = train(scene, out, scale=2, reduction="gaussian:1.5", steps=150, **tiny)
    clean = np.asarray(render_scene((3, 3), (48, 48), seed=9))
    small = degrade(clean, 2, reduction="gaussian:1.5")
    assert psnr(lftool.sr(small, weights=out), clean) > psnr(lftool.sr(small, 2, method="bicubic"), clean) + 0.5
    said = about(out)
    assert (said.method, said.scale, said.degradation, said.trained_on) == ("tiny", 2, "gaussian:1.5", ("scene 1",))
    rows = list(csv.DictReader(out.with_suffix(".log.csv").read_text().splitlines()))
    assert int(rows[-1]["step"]) == 150
    assert max(float(row["psnr"]) for row in rows if row["psnr"]) == pytest.approx(status.best_psnr, abs=1e-3)
    assert sorted(path.name for path in out.parent.iterdir()) == ["w.log.csv", "w.safetensors"]


KILLED = """
import os, sys
from lftool.train import api, loop
loop.SAVE_SECONDS = 0
api.train([], sys.argv[1], progress=lambda status: status.step == 2 and os._exit(9), **eval(sys.argv[2]))
"""


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    options = {"scale": 2, "start": "scratch", "steps": 4, "patch": 8, "seed": 5, "device": "cpu"}
    whole, broken, steps = tmp_path / "whole.safetensors", tmp_path / "broken.safetensors", []
    assert train([], whole, **options).best_step == 4
    assert subprocess.run([sys.executable, "-c", KILLED, broken, repr(options)]).returncode == 9
    assert not same(whole, broken)
    train([], broken, progress=lambda status: steps.append(status.step), **options)
    assert steps == [2, 3, 4]
    assert whole.read_bytes() == broken.read_bytes()


def test_the_seed_decides_the_weights_and_the_random_state_is_left_alone(tiny, scene, tmp_path):
    before = torch.get_rng_state()
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        with torch.no_grad():
            train(scene, tmp_path / f"{name}.safetensors", sigma=30, steps=10, seed=seed, **tiny)
    assert same(tmp_path / "a.safetensors", tmp_path / "b.safetensors")
    assert not same(tmp_path / "a.safetensors", tmp_path / "c.safetensors")
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("change", [{"sigma": 20}, {"seed": 1}, {"scenes": np.flip}])
def test_an_unfinished_run_is_not_resumed_with_other_settings_or_data(tiny, scene, tmp_path, change):
    run = {"scenes": scene, "output": tmp_path / "w.safetensors", "sigma": 30, "steps": 6, **tiny}
    with pytest.raises(lftool.Cancelled):
        train(progress=stop_at(3), **run)
    run |= {name: value(scene) if callable(value) else value for name, value in change.items()}
    with pytest.raises(lftool.LFToolError, match=r"unfinished run.*--force"):
        train(**run)
    assert train(force=True, **run).step == 6


@pytest.mark.parametrize(("steps", "last"), [(9, 9), (2, 4)])
def test_a_run_can_be_resumed_with_another_budget(tiny, scene, tmp_path, monkeypatch, steps, last):
    monkeypatch.setattr(loop, "SAVE_SECONDS", -1)
    with pytest.raises(lftool.Cancelled):
        train(scene, tmp_path / "w.safetensors", sigma=30, steps=6, progress=stop_at(3), **tiny)
    status = train(scene, tmp_path / "w.safetensors", sigma=30, steps=steps, **tiny)
    assert status.step == status.validated == last


def test_fine_tuning_never_hands_back_worse_weights(tiny, scene, tmp_path, caplog):
    good, after = tmp_path / "good.safetensors", tmp_path / "after.safetensors"
    train(scene, good, sigma=30, steps=40, **tiny)
    status = train(scene, after, start=good, sigma=25, steps=5, rate=300)
    assert status.psnr < status.first_psnr == status.best_psnr
    assert same(good, after)
    assert about(after).degradation == about(good).degradation
    assert "nothing beat" in caplog.text


def test_a_run_that_diverges_says_so_and_leaves_usable_weights(tiny, scene, tmp_path):
    with pytest.raises(lftool.LFToolError, match="diverged"):
        train(scene, tmp_path / "w.safetensors", sigma=30, steps=9, rate=1e30, **tiny)
    assert read_tensors(tmp_path / "w.safetensors")["weight"].isfinite().all()


def test_a_budget_in_minutes_counts_the_time_before_a_stop(tiny, scene, tmp_path, monkeypatch):
    clock = iter(range(0, 10**6, 6))
    monkeypatch.setattr(loop, "monotonic", lambda: next(clock))
    run = {"scenes": scene, "output": tmp_path / "w.safetensors", "sigma": 30, "minutes": 1, **tiny}
    with pytest.raises(lftool.Cancelled):
        train(progress=stop_at(4), **run)
    status = train(**run)
    assert (status.step, status.seconds) == (10, 60)


@pytest.mark.parametrize("scale", [1, 2])
def test_real_pairs_of_different_exposure_teach_the_degradation(tiny, scene, tmp_path, scale):
    def captured(clean):
        return degrade(clean, 2, reduction="gaussian:1.5") if scale == 2 else degrade(clean, 1, 25)

    out, clean = tmp_path / "w.safetensors", np.asarray(render_scene((3, 3), (48, 48), seed=9))
    train((scene * 30000).astype(np.uint16), out, degraded=[captured(scene)], scale=scale, steps=150, **tiny)
    seen = captured(clean)
    plain = lftool.sr(seen, 2, method="bicubic") if scale == 2 else seen
    assert psnr((lftool.sr if scale == 2 else lftool.denoise)(seen, weights=out), clean) > psnr(plain, clean) + 0.5


def test_a_pair_must_match(tiny, scene, tmp_path):
    other = np.asarray(render_scene((5, 5), (64, 48), seed=4))
    for partner, words in (other, "shows something else"), (scene[:, :, :32], "sizes that differ"):
        with pytest.raises(lftool.LFToolError, match=words):
            train(scene, tmp_path / "w.safetensors", degraded=[partner], steps=1, **tiny)
