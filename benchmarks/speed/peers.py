"""What lftool is compared with. Each function gives seconds for the whole input."""

import runpy
from math import ceil, prod
from pathlib import Path
from timeit import repeat
from types import SimpleNamespace

import imageio.v3 as imageio
import numpy as np
import torch
import torch.nn.functional as F
from measure import call
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

PATCH, STRIDE = 32, 16
"""BasicLFSR runs its networks on patches of this size and spacing, one at a time, in float32."""
OWN, BEST = "as BasicLFSR runs it", "at its best"


@torch.inference_mode()
def convolution_limit(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second in a 3x3 convolution from 64 to 64 channels."""
    x, weight = (torch.randn(n, side, side, 64).to(device, dtype).movedim(-1, 1) for n, side in ((8, 128), (64, 3)))

    def work() -> None:
        for _ in range(count - 1):
            F.conv2d(x, weight, padding=1)
        F.conv2d(x, weight, padding=1)[0, 0, 0, 0].item()

    count = 1 if device.type == "cpu" else 100
    return count * 2 * 9 * 64 * x.numel() / min(repeat(work, number=1, repeat=15))


@torch.inference_mode()
def basiclfsr(checkout: Path, name: str, side: int, device: torch.device, dtype: torch.dtype) -> dict[str, float]:
    """x4 of 5x5 square views of luma, with random weights, in each way of running it."""
    model = runpy.run_path(str(checkout / "model/SR" / f"{name}.py"))["get_model"]
    network = model(SimpleNamespace(angRes_in=5, scale_factor=4)).to(device).eval()

    def seconds(batch: int, pixels: int, low: bool) -> float:
        mosaic = torch.rand(batch, 1, 5 * pixels, 5 * pixels, device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=low and dtype == torch.bfloat16):
            return call(lambda: network(mosaic, [5, 5]).sum().item())[0]

    patches = ceil(side / STRIDE) ** 2
    seconds(1, PATCH, False)
    own = patches * seconds(1, PATCH, False)
    batched = min(patches * seconds(1, PATCH, True), patches / 4 * seconds(4, PATCH, True))
    if name != "DistgSSR":  # EPIT's attention grows with the square of the side.
        return {OWN: own, BEST: batched}
    quarters = {}
    for layout in torch.contiguous_format, torch.channels_last:
        network.to(memory_format=layout)
        quarters[layout] = 4 * seconds(1, side // 2, True)
    network.to(memory_format=min(quarters, key=quarters.get))
    return {OWN: own, BEST: min(batched, seconds(1, side, True)), "in quarters, with seams": min(quarters.values())}


def colour_bm3d(noisy: np.ndarray, sigma: float) -> float:
    """Timed on the central view."""
    from bm3d import bm3d_rgb

    view = noisy[noisy.shape[0] // 2, noisy.shape[1] // 2] / 255
    return prod(noisy.shape[:2]) * call(lambda: bm3d_rgb(view, sigma / 255))[0]


def scikit_image(result: np.ndarray, clean: np.ndarray) -> float:
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255, "channel_axis": 2}

    def work() -> None:
        for view in np.ndindex(clean.shape[:2]):
            peak_signal_noise_ratio(clean[view], result[view], data_range=255)
            structural_similarity(clean[view], result[view], **wang)

    return call(work)[0]


def imageio_loops(pixels: np.ndarray, folder: Path) -> tuple[float, float]:
    """Saving a folder of PNG views, and loading it."""
    folder.mkdir()
    files = {view: folder / "{:02}_{:02}.png".format(*view) for view in np.ndindex(pixels.shape[:2])}
    saving = call(lambda: [imageio.imwrite(file, pixels[view]) for view, file in files.items()])[0]
    return saving, call(lambda: np.stack([imageio.imread(file) for file in files.values()]))[0]
