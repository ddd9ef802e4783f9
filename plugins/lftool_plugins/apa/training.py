"""How APA starts, the losses of its two stages and the paper's recipe."""

import numpy as np
import torch
from torch import Tensor, nn

from lftool.train.learner import Batch, Learner, Lesson, Recipe, root_mean_square
from lftool_plugins.apa.apply import FAINTEST, best_suited, pairs_in
from lftool_plugins.apa.network import APA

USUAL_SIGMA = 20 / 255


def learner(lesson: Lesson) -> Learner:
    """One pair of networks for the scenes' grid.

    The paper trains the synthesis, and then the view network on its fixed output. Both at once learn faster.
    """
    sigma = lesson.sigma or USUAL_SIGMA
    net = APA(lesson.grid, int(np.clip(round(255 * sigma), 1, 100)))
    for name, parameter in net.named_parameters():
        bound = (3 / parameter[0].numel()) ** 0.5 if name.endswith("weight") else 0
        nn.init.uniform_(parameter, -bound, bound)
    measure = (lambda error: error.square().mean()) if lesson.paper else root_mean_square

    def at_level(batch: Batch) -> tuple[Tensor, Tensor]:
        """Noisy and clean views (B, U, V, H, W), scaled as they are in use so that their noise has the net's level."""
        gain = (
            net.level / 255 / batch.sigma.square().mean((1, 2, 3, 4)).sqrt().clamp(min=FAINTEST)[..., None, None, None]
        )
        return batch.pixels[..., 0] * gain, batch.target[..., 0] * gain

    def view_error(
        mean: Tensor, parallax: Tensor, noisy: Tensor, clean: Tensor, count: int, random: np.random.Generator
    ) -> Tensor:
        """Of `count` views from each patch."""
        patches = np.arange(len(noisy)).repeat(count).tolist()
        views = [(patch, *random.integers(net.grid).tolist()) for patch in patches]
        parallax, noisy, clean = (torch.stack([x[view] for view in views]) for x in (parallax, noisy, clean))
        return measure(net.compensate(mean[patches], parallax, noisy) - clean)

    def synthesis_error(mean: Tensor, parallax: Tensor, clean: Tensor) -> Tensor:
        return measure(mean[:, None, None] + parallax - clean)

    def synthesis_loss(batch: Batch, random: np.random.Generator) -> Tensor:
        noisy, clean = at_level(batch)
        return synthesis_error(*net.synthesise(noisy), clean)

    def view_loss(batch: Batch, random: np.random.Generator) -> Tensor:
        noisy, clean = at_level(batch)
        with torch.no_grad():
            mean, parallax = net.synthesise(noisy)
        return view_error(mean, parallax, noisy, clean, 1, random)

    def joint_loss(batch: Batch, random: np.random.Generator) -> Tensor:
        """The synthesis keeps an error of its own, since `apa-syn` uses it alone."""
        noisy, clean = at_level(batch)
        mean, parallax = net.synthesise(noisy)
        return view_error(mean, parallax, noisy, clean, 2, random) + 0.5 * synthesis_error(mean, parallax, clean)

    def inherit(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The nearest pair's. The view network suits any grid, as do the inner layers of the synthesis."""
        pairs = pairs_in(tensors)
        nearest = best_suited(pairs, net.grid, sigma) or best_suited(pairs, (999, 999), sigma)
        old = f"{nearest.name}." if nearest else ""
        return {f"{net.name}.{key.removeprefix(old)}": tensor for key, tensor in tensors.items() if key.startswith(old)}

    if lesson.paper:
        recipe = Recipe(32, 50, {net.grid: 1}, 1e-4, None, schedule=lambda share: 1, shear=0, rendered=0)
        phases = [(synthesis_loss, 0.65), (view_loss, 0.35)]
    else:
        recipe = Recipe(patch=32, batch=4, grids={net.grid: 1}, muon_rate=4e-3, gpu_batch=28, shear=0)
        phases = [(joint_loss, 1)]
    nets = nn.ModuleDict({net.name: net})
    nets.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = [f"{net.name}.{stage}.{layer}.weight" for stage in ("syn", "view") for layer in "024"]
    return Learner(nets, phases, recipe, hidden, inherit=inherit, min_grid=net.grid)
