"""APA's two networks, for one grid and one noise level."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lftool.engine.images import box_mean, gaussian_blur
from lftool.engine.layers import conv

GUIDE_RADIUS, GUIDE_EPSILON = 9, 1e-6


class FourLayers(nn.ModuleDict):
    """Zero-padded once, by the 8 pixels that the four convolutions take off."""

    def __init__(self, inputs: int, outputs: int) -> None:
        shapes = ((inputs, 100, 11), (100, 100, 5), (100, 50, 3), (50, outputs, 1))
        super().__init__({str(2 * i): nn.Conv2d(*shape) for i, shape in enumerate(shapes)})

    def forward(self, x: Tensor) -> Tensor:
        for i, layer in enumerate(self.values()):
            weight: Tensor = layer.get_parameter("weight")
            x, weight = (x, weight) if i else columns_as_channels(F.pad(x.to(weight.dtype), (8, 8)), weight)
            x = conv(x, weight, layer.get_parameter("bias"), padding=(0 if i else 8, 0), relu=i < 3)
        return x.float()


def columns_as_channels(x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The same convolution with a kernel one pixel wide, which is far quicker where there are few channels."""
    x = x.movedim(1, -1).unfold(2, weight.shape[3], 1).flatten(-2).contiguous().movedim(-1, 1)
    return x, weight.transpose(2, 3).flatten(1, 2)[..., None]


def guided_filter(guide: Tensor, image: Tensor) -> Tensor:
    def mean(x: Tensor) -> Tensor:
        return box_mean(x, GUIDE_RADIUS)

    mean_guide, mean_image = mean(guide), mean(image)
    variance = (mean(guide * guide) - mean_guide**2).clamp(min=0)
    slope = (mean(guide * image) - mean_guide * mean_image) / (variance + GUIDE_EPSILON)
    return mean(slope) * guide + mean(mean_image - slope * mean_guide)


class APA(nn.Module):
    def __init__(self, grid: tuple[int, int], level: int) -> None:
        """For a `grid` of views with a σ of `level`/255."""
        super().__init__()
        self.grid, self.level = grid, level
        self.syn = FourLayers(sum(grid), grid[0] * grid[1])
        self.view = FourLayers(2, 1)

    @property
    def name(self) -> str:
        """What this pair is called in a checkpoint, which may hold several."""
        return "{}x{}_{}".format(*self.grid, self.level)

    def synthesise(self, noisy: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, U, V, H, W): the mean view (B, H, W), and how each view differs from it (B, U, V, H, W)."""
        mean = noisy.mean((1, 2))
        features = guided_filter(torch.cat([noisy.mean(2), noisy.mean(1)], 1), mean[:, None]) - mean[:, None]
        return mean, self.syn(features).unflatten(1, self.grid)

    def compensate(self, mean: Tensor, parallax: Tensor, noisy: Tensor) -> Tensor:
        """Denoised views (B, H, W), from their synthesised parallax and their own noisy pixels."""
        blurred = gaussian_blur(noisy[..., None], self.level / 10)[..., 0]
        return mean + self.view(torch.stack([parallax, blurred - mean], 1))[:, 0]
