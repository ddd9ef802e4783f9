import csv
import io
import json
import time

import h5py
import numpy as np
import pytest
import torch
from markdown_it import MarkdownIt

import lftool
from lftool import Method, registry
from lftool.quality.cost import cost_of
from lftool.quality.degrade import degrade
from lftool.quality.metrics import evaluate
from lftool.quality.results import Result
from lftool.quality.scenes import among
from lftool.quality.tables import as_csv, as_markdown


@pytest.fixture
def bench(cli):
    def run(line, status=0):
        outcome = cli("bench", *line.split(), "--json")
        assert outcome.exit_code == status, outcome.stderr
        return json.loads(outcome.stdout)

    return run


def test_basiclfsrs_bicubic_row(cli, data):
    scenes = data / "scenes/buddha", data / "scenes/monasRoom"
    line = "--scale 2 --scale 4 --method bicubic --protocol basiclfsr --markdown"
    rows = cli("bench", *scenes, *line.split()).stdout.splitlines()[2:4]
    assert [row.split(" | ")[4] for row in rows] == ["37.686 / 0.9785", "32.576 / 0.9344"]


def test_one_command_scores_both_tasks_as_the_api_does(bench, cli, scenes, clean):
    found = bench("scenes --scale 2 --scale 4 --sigma 20 --method bicubic --method gaussian --seed 3 --save kept")
    results = {(each["setting"], each["scene"], each["method"]): each for each in found["results"]}
    field = lftool.LightField.of(clean)
    sharp = evaluate(lftool.sr(degrade(field, 4), 4, method="bicubic"), clean, channel="luma")
    smooth = evaluate(lftool.denoise(degrade(field, sigma=20, seed=3), 20, method="gaussian"), clean)
    assert len(results) == 6
    assert results["x4", "one", "bicubic"]["psnr"] == pytest.approx(sharp.psnr)
    assert results["sigma 20", "one", "gaussian"]["psnr"] == pytest.approx(smooth.psnr)
    again = json.loads(cli("eval", "kept/x4/bicubic", "scenes", "--channel", "luma", "--json").stdout)
    assert again["psnr"] == pytest.approx(found["means"][1]["psnr"])


def test_grey_is_matlabs(bench, scenes, clean):
    grey = lftool.LightField.of(clean @ np.float32([0.2989, 0.5870, 0.1140]), white=255)
    expected = evaluate(lftool.denoise(degrade(grey, sigma=10), 10, method="gaussian"), grey)
    (result,) = bench("scenes/one.h5 --sigma 10 --grey --method gaussian")["results"]
    assert result["psnr"] == pytest.approx(expected.psnr, abs=1e-3)


@pytest.mark.parametrize("noise", ["white", "poisson", "lenslet"])
def test_methods_are_told_the_true_noise_unless_blind(bench, scenes, noise):
    line = f"scenes/one.h5 --sigma 20 --scale 2 --method planes --noise {noise}"
    sharp, told = bench(line)["results"]
    blind = bench(line + " --blind")["results"][1]
    assert (sharp["sigma_used"], told["sigma_used"]) == pytest.approx((0, 20)) and told["psnr"] > 28
    assert blind["sigma_used"] != pytest.approx(20)


def test_a_method_that_cannot_take_a_scene_is_marked_and_has_no_mean(bench, scenes, clean):
    lftool.write(np.tile(clean, (2, 2, 1, 1, 1))[:5, :5, :16, :16], "scenes/wide.npy")
    found = bench("scenes --sigma 20 --method apa-syn --method average")
    assert ["5x5" in (each["error"] or "") for each in found["results"][::2]] == [True, True, False]
    assert [(mean["scenes"], mean["psnr"] is None) for mean in found["means"]] == [(1, True), (3, False)]


def test_a_damaged_scene_or_a_failing_plugin_does_not_end_the_bench(bench, scenes, monkeypatch):
    broken = Method("broken", "denoise", "", lambda setup: lambda tile: 1 / 0, uses_views=False)
    monkeypatch.setitem(registry.installed().methods, ("denoise", "broken"), broken)
    (scenes / "scenes/one.h5").write_bytes(b"damaged")
    results = bench("scenes --sigma 20 --method broken --method average", status=1)["results"]
    assert "one.h5" in results[1]["error"] and "ZeroDivisionError" in results[2]["error"] and results[3]["psnr"] > 15


def test_a_training_scene_is_flagged(cli, scenes):
    (scenes / "scenes/one.h5").rename("Jelly_beans_3x3.h5")
    line = "bench Jelly_beans_3x3.h5 scenes --scale 2 --method planes --method bicubic --csv"
    rows = csv.DictReader(io.StringIO(cli(*line.split()).stdout))
    assert [row["trained_on_scene"] for row in rows] == ["True", "False", "False", "False"]
    assert among("Danger_de_Mort__Decoded", ["Danger de Mort"]) and not among("toy_car", ["toy"])


def test_a_method_may_be_given_twice_with_other_settings(bench, scenes):
    weights = registry.get_method("sr", "planes").weights[2]
    (scenes / "mine.safetensors").write_bytes(weights.read_bytes())
    line = "scenes/two --scale 2 --method planes:precision=float32 --method planes:weights=mine.safetensors,ensemble"
    plain, mine = bench(line)["results"]
    assert (plain["precision"], mine["weights"]) == ("float32", ["mine.safetensors"]) and mine["psnr"] != plain["psnr"]


def test_a_basiclfsr_file_gives_its_own_small_views(bench, scenes, clean):
    sharp = clean[:, :, :32, :40, 1] / np.float32(255)
    small = sharp[:, :, ::2, ::2]
    (scenes / "SR_3x3_2x").mkdir()
    with h5py.File("SR_3x3_2x/scene.h5", "w") as file:
        for key, views in ("Hr_SAI_y", sharp), ("Lr_SAI_y", small):
            file[key] = views.transpose(1, 3, 0, 2).reshape(3 * views.shape[3], -1)
    results = bench("SR_3x3_2x --scale 2 --scale 4 --method bicubic --protocol basiclfsr")["results"]
    inputs = (small, 2), (degrade(sharp, 4), 4)
    expected = [evaluate(lftool.sr(views, scale, method="bicubic"), sharp).psnr for views, scale in inputs]
    assert [result["psnr"] for result in results] == pytest.approx(expected)


def test_scenes_of_one_name_stay_apart(bench, scenes, clean):
    lftool.write(clean, "more/one.npy")
    results = bench("scenes/one.h5 more scenes/one.h5 --sigma 5 --method average --save kept")["results"]
    assert [result["scene"] for result in results] == ["scenes/one.h5", "more/one.npy"]
    assert len(list(scenes.glob("kept/sigma_5/average/*.h5"))) == 2


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("", 2, "--scale 4"),
        ("--scale 5", 2, "2, 3, 4, 8"),
        ("--sigma auto", 2, "give --sigma a level"),
        ("--scale 2 --method apa", 2, "bicubic"),
        ("--scale 2 --sigma 5 --method bicubic", 2, "no --method does denoise"),
        ("--scale 2 --method bicubic:sharp=1", 2, "no option"),
        ("--scale 2 --grey", 2, "--sigma"),
        ("--scale 2 --weights scenes/one.h5", 2, "NAME:weights=PATH"),
        ("--scale 2 missing", 1, "no such file"),
        ("--scale 2 --device cuda:99", 1, "no device"),
        ("--scale 2 --report old.html", 1, "--force"),
        ("--scale 2 --save .", 1, "--force"),
    ],
)
def test_wrong_calls_are_refused_before_any_work(cli, scenes, clean, line, status, message):
    (scenes / "old.html").write_text("mine")
    lftool.write(clean, "x2/bicubic/two.h5")
    run = cli("bench", "scenes", *line.split())
    assert run.exit_code == status and message in run.stderr and "[1/" not in run.stderr
    assert (scenes / "old.html").read_text() == "mine"


@pytest.mark.parametrize("name", ['<b>&"x', "=1+1", " @SUM(A1)", "a|b*c*_d_`e`[f](g)\\", "-2,3", "&amp;~~x~~"])
def test_names_stay_text_in_csv_and_markdown(clean, name):
    results = [Result(name, name, "x2", evaluate(clean // 2, clean))]
    (row,) = csv.DictReader(io.StringIO(as_csv(results)))
    assert row["scene"] == ("'" + name if name.strip()[0] in "=+-@" else name)
    tokens = MarkdownIt("js-default", {"html": True}).parse(as_markdown(results))
    cells = [[(child.type, child.content) for child in token.children] for token in tokens if token.type == "inline"]
    assert cells.count([("text", name.strip())]) == 2


def test_the_terminal_shows_names_and_figures_whole(cli, scenes):
    name = "[red]" + "long" * 20
    (scenes / "scenes/two").rename(name)
    run = cli("bench", name, "--sigma", 20, "--method", "average", "-o", "scores.json")
    (result,) = json.loads((scenes / "scores.json").read_text())["results"]
    assert any(result["scene"] in line and f"{result['epi_ssim']:.4f}" in line for line in run.stdout.splitlines())


def test_peak_memory_counts_what_is_freed_again():
    with cost_of(torch.device("cpu")) as cost:
        held = np.ones(100 << 20, np.uint8)
        time.sleep(0.3)
        del held
    assert 90 < cost["peak_memory_mb"] < 130
