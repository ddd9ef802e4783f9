"""torch's Muon and Adam on float32 copies of a network's weights, which may themselves be bfloat16."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

from lftool.train.learner import Learner, Recipe


class Optimiser:
    def __init__(self, learner: Learner, recipe: Recipe, device: torch.device, dtype: torch.dtype) -> None:
        """Also moves the learner's network to `device` and `dtype`."""
        self.weights = {
            name: weight.detach().to(device, memory_format=torch.contiguous_format, copy=True)
            for name, weight in learner.network.named_parameters()
        }
        (learner.place or learner.network.to)(device, dtype)
        self.working = dict(learner.network.named_parameters())
        self.normalise = recipe.muon_rate is not None
        # Muon takes only matrices, so it is given views of the kernels.
        self.parts = {name: matrices(self.weights[name]) for name in learner.hidden if recipe.muon_rate}
        rest = [weight for name, weight in self.weights.items() if name not in self.parts]
        betas, epsilon = ((0.9, 0.99), 1e-10) if self.normalise else ((0.9, 0.999), 1e-8)
        self.optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, recipe.adam_rate, betas, epsilon)]
        if self.parts and recipe.muon_rate:
            hidden = [matrix for parts in self.parts.values() for matrix in parts]
            self.optimisers.append(torch.optim.Muon(hidden, recipe.muon_rate, weight_decay=0.02))

    def step(self, loss: Tensor, factor: float) -> None:
        """Weights that `loss` does not depend on stay as they are."""
        found = torch.autograd.grad(loss, list(self.working.values()), allow_unused=True)
        gradients = {
            name: gradient.float().contiguous()
            for name, gradient in zip(self.working, found, strict=True)
            if gradient is not None
        }
        if self.normalise:
            norm = torch.nn.utils.get_total_norm(gradients.values()) + 1e-12
            gradients = {name: gradient / norm for name, gradient in gradients.items()}
        for name, gradient in gradients.items():
            pairs = zip(self.parts[name], matrices(gradient), strict=True) if name in self.parts else None
            for weight, part in pairs or [(self.weights[name], gradient)]:
                weight.grad = part
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = factor * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        self.publish()

    def publish(self) -> None:
        for name, weight in self.working.items():
            weight.detach().copy_(self.weights[name])

    def state(self) -> dict[str, Tensor]:
        tensors = {f"weights/{name}": weight for name, weight in self.weights.items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, values in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in values.items()}
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for name, weight in self.weights.items():
            weight.copy_(tensors[f"weights/{name}"])
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for name in tensors:
                if name.startswith(f"{number}/"):
                    _, index, key = name.split("/")
                    state[int(index)][key] = tensors[name].clone()
            optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
        self.publish()


def matrices(weight: Tensor) -> tuple[Tensor, ...]:
    """A matrix, a kernel (out, ., ., .) or a stack of kernels, seen as matrices with a row for each output."""
    kernel = weight.shape[-4:]
    return weight.view(-1, kernel[0], kernel[1:].numel()).unbind()
