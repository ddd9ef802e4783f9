import numpy as np
import pytest
import torch
from lftool_plugins.planes.network import plane_conv

import lftool
from lftool import Setup, Tile, registry
from lftool.checkpoint import about, read_tensors
from lftool.method import resolved
from lftool.train.api import train
from lftool.train.learner import Batch, Lesson, root_mean_square
from lftool.train.optimiser import Optimiser
from lftool.train.options import Data, Goal
from lftool.train.patches import Draw
from lftool.train.plan import make_plan
from lftool.train.sources import Simulated
from lftool.train.textures import Textures

CPU = torch.device("cpu")
TRAINABLE = [(method, scale) for method in registry.methods() if method.train for scale in method.scales]
QUICK = {"steps": 3, "patch": 8, "batch": 1, "device": "cpu"}


def learner_of(method, scale, paper=False):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return resolved(method.train)(Lesson(scale, (5, 5), 20 / 255, method.settings({}), paper))


@pytest.mark.parametrize(("method", "scale"), TRAINABLE, ids=[f"{m.name}-{scale}" for m, scale in TRAINABLE])
def test_a_step_stays_on_its_device(method, scale):
    meta, learner = torch.device("meta"), learner_of(method, scale)
    plan = make_plan(Goal(method.name, scale, "20", noise="mixed"), Data())
    optimiser = Optimiser(learner, learner.recipe, meta, torch.bfloat16)
    source, random = Simulated(plan, learner.recipe, [], Textures(), 0.1), np.random.default_rng(scale)
    for loss, _ in learner.phases:
        optimiser.step(loss(source.batch(Draw(random, torch.Generator(), meta), most=1), random), 1)
    assert {tensor.device for name, tensor in optimiser.state().items() if not name.endswith("step")} == {meta}


@pytest.mark.parametrize(("task", "scale", "channels"), [("sr", 2, 1), ("denoise", 1, 1), ("denoise", 1, 3)])
def test_planes_is_trained_on_what_it_gives_in_use(scene, task, scale, channels):
    method = registry.get_method(task)
    learner = learner_of(method, scale)
    learner.network.load_state_dict(read_tensors(method.weights[scale]))
    pixels, sigma = torch.from_numpy(scene[:3, :2, :16, :8, :channels]).unflatten(2, (2, 8)).movedim(2, 0), 0.05
    network = resolved(method.load)(Setup(scale, CPU, torch.float32, method.weights[scale], {}))
    with torch.inference_mode():
        results = [network(Tile(patch, torch.full((channels,), sigma))) for patch in pixels]
    loss = learner.phases[0][0](Batch(pixels, torch.full_like(pixels, sigma), torch.stack(results)), None)
    assert loss.item() == pytest.approx(root_mean_square(torch.zeros(1, 1)).item(), rel=1e-3)


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("plane", ["uh", "vw"])
def test_bfloat16_gradients_are_right_for_few_rows_of_views(rows, plane):
    random, grid = torch.Generator().manual_seed(0), (4, rows) if plane == "uh" else (rows, 4)
    x, weight = torch.randn(3, *grid, 32, 32, 64, generator=random), torch.randn(64, 3, 3, 64, generator=random) / 24
    found = []
    for dtype in torch.float32, torch.bfloat16:
        kernel = weight.to(dtype, copy=True).requires_grad_()
        loss = plane_conv(x.to(dtype), kernel, plane).square().sum()
        dirt = [torch.full((2**power,), torch.nan) for power in range(10, 23) for _ in range(2)]
        del dirt
        found.append(torch.autograd.grad(loss, kernel)[0].float())
    assert (found[0] - found[1]).norm() < 0.02 * found[0].norm()


def test_a_reslf_ablation_sees_only_its_direction_when_loaded(scene, tmp_path):
    out = tmp_path / "w.safetensors"
    train([], out, method="reslf", scale=2, set=["stacks=horizontal"], preset="paper", **QUICK)
    field = lftool.LightField.of(scene[:3, :3, :16, :16, 0], view_order="as-is")
    method = registry.get_method("sr", "reslf")
    assert lftool.sr(field, weights=out).history[-1]["options"]["stacks"] == "horizontal"
    network = resolved(method.load)(Setup(2, CPU, torch.float32, out, about(out).options))
    pixels = torch.from_numpy(np.asarray(field))

    def centre(changed):
        noise = torch.zeros_like(pixels)
        noise[changed] = 0.1
        return network(Tile(pixels + noise, torch.zeros(1), (1, 1)))

    assert torch.equal(centre((0, 1)), centre((2, 2)))
    assert not torch.equal(centre((0, 1)), centre((1, 0)))


def test_both_of_apa_s_networks_learn_any_grid_and_level(scene, tmp_path):
    out, small = tmp_path / "w.safetensors", scene[:3, :4]
    status = train(small, out, method="apa", sigma=35, **QUICK | {"steps": 6})
    assert status.best_step == 6
    trained, shipped = read_tensors(out), read_tensors(registry.get_method("denoise", "apa").weights[1])
    for stage in "syn", "view":
        change = (trained[f"3x4_35.{stage}.2.weight"] - shipped[f"8x8_50.{stage}.2.weight"]).abs().max()
        assert 0 < change < 0.01
    for grid in (3, 4), (5, 5):
        field = lftool.LightField.of(scene[: grid[0], : grid[1], :16, :16, 0])
        assert lftool.denoise(field, 35, weights=out).history[-1]["method"] == "apa"
    with pytest.raises(lftool.LFToolError, match="at least 3x4"):
        lftool.denoise(scene[:3, :3], 35, weights=out)


def test_x2_can_start_from_x4(tmp_path):
    x4 = registry.get_method("sr").weights[4]
    train([], tmp_path / "w.safetensors", scale=2, start=x4, **QUICK | {"steps": 1})
    trained = read_tensors(tmp_path / "w.safetensors")
    assert len(trained["head"]) == 4
    assert torch.allclose(trained["body"], read_tensors(x4)["body"], atol=1e-3)


@pytest.mark.parametrize(
    ("task", "name", "scale", "wanted"), [("sr", "reslf", 2, (35, 64, 1e-3)), ("denoise", "apa", 1, (32, 50, 1e-4))]
)
def test_the_papers_recipes_use_adam_alone(task, name, scale, wanted):
    learner = learner_of(registry.get_method(task, name), scale, paper=True)
    (adam,) = Optimiser(learner, learner.recipe, CPU, torch.float32).optimisers
    assert isinstance(adam, torch.optim.Adam)
    assert (learner.recipe.patch, learner.recipe.batch, adam.defaults["lr"]) == wanted


def test_apa_s_own_recipe_runs_both_stages(tmp_path):
    options = {"method": "apa", "sigma": "20", "preset": "paper", "start": "scratch", "views": "5x5"}
    status = train([], tmp_path / "apa.safetensors", **options, steps=8, batch=2)
    assert status.step == 8 and status.psnr > status.first_psnr
