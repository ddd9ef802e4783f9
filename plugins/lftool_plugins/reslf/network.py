"""The resLF network, which makes one view from the four stacks of views that cross at it."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lftool.engine.layers import blank, conv

STACK_LENGTH = {"3": 3, "3h": 3, "3v": 3, "3hv": 3, "5": 5, "7": 7, "9": 9}
"""The paper's seven networks: one for each ring of inner views, two for the sides and one for the corners."""


class Conv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3)

    def forward(self, x: Tensor, relu: bool = False, onto: Tensor | None = None) -> Tensor:
        x = x.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        return conv(x, self.weight, self.bias, padding=(1, 1), relu=relu, onto=onto)


def residual_blocks(width: int) -> list[nn.Module]:
    return [nn.ModuleDict({"0": Conv(width, width), "2": Conv(width, width)}) for _ in range(4)]


def run_blocks(blocks: Iterable, x: Tensor, pulse: Callable[[float], None]) -> Tensor:
    hidden = None
    for done, block in enumerate(blocks):
        pulse(done / 4)
        hidden = block["0"](x, relu=True, onto=blank(hidden))
        x = block["2"](hidden, onto=x)
    return x


class ResLF(nn.Module):
    """The networks of `names`, which share everything after their first layer."""

    def __init__(self, scale: int, names: Iterable[str] = STACK_LENGTH) -> None:
        super().__init__()
        self.stems = nn.ModuleDict({name: Conv(STACK_LENGTH[name], 32) for name in names})
        self.branch = nn.ModuleList(residual_blocks(32))
        self.merge = nn.ModuleList([*residual_blocks(128), Conv(128, 32)])
        self.centre = Conv(1, 32)
        self.upsample = nn.ModuleList(Conv(32, 128) for _ in range(scale // 2))
        self.out = Conv(32, 1)

    def place(self, device: torch.device, dtype: torch.dtype) -> "ResLF":
        """With no skip connection the picture itself passes through the last layers, so they stay in float32."""
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.branch.to(dtype)
        self.merge.to(dtype)
        return self

    def forward(self, name: str, stacks: Tensor, pulse: Callable[[float], None]) -> Tensor:
        """(B, H * scale, W * scale) from (B, 4, n, H, W): the views at (u, v+d), (u+d, v), (u+d, v+d), (u+d, v-d)."""
        *blocks, narrow = self.merge
        x = self.stems[name](stacks.flatten(0, 1)).to(narrow.weight.dtype)
        x = run_blocks(self.branch, x, lambda share: pulse(0.2 * share))
        x = x.unflatten(0, (-1, 4)).permute(0, 3, 4, 1, 2).flatten(3).movedim(-1, 1)
        x = narrow(run_blocks(blocks, x, lambda share: pulse(0.2 + 0.7 * share)))
        pulse(0.9)
        targets = stacks[:, 0, stacks.shape[2] // 2, None]
        # View by view, as 32 channels at the full size take more memory than all the rest.
        return torch.cat([self.enlarge(*pair) for pair in zip(x.split(1), targets.split(1), strict=True)])[:, 0]

    def enlarge(self, features: Tensor, target: Tensor) -> Tensor:
        """`out` after the layers of `upsample`, each shuffled to twice the size.

        All of that is linear, so the last layer is made to give what each of the nine taps of `out` would make of
        its 32 channels, and those only have to be summed.
        """
        x, (*layers, last) = features + self.centre(target), self.upsample
        for layer in layers:
            x = F.pixel_shuffle(layer(x), 2)
        taps = self.out.weight.flip(2, 3).reshape(32, 9).T
        weight, bias = (taps @ last.get_parameter(name).reshape(32, -1) for name in ("weight", "bias"))
        x = F.pixel_shuffle(conv(x, weight.view(36, 32, 3, 3), bias.flatten(), padding=(1, 1)), 2)
        return F.fold(x.flatten(2), x.shape[2:], 3, padding=1) + self.out.get_parameter("bias")
