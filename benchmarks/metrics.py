"""Times PSNR and SSIM over all views against scikit-image: python benchmarks/metrics.py"""

from functools import partial
from timeit import repeat

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lftool.quality.degrade import degrade
from lftool.quality.metrics import evaluate

WANG = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1, "channel_axis": 2}


def with_scikit_image(result: np.ndarray, clean: np.ndarray) -> None:
    for view in np.ndindex(clean.shape[:2]):
        peak_signal_noise_ratio(clean[view], result[view], data_range=1)
        structural_similarity(clean[view], result[view], **WANG)


if __name__ == "__main__":
    print("| Field | scikit-image | PSNR and SSIM | Times as fast | All four scores |\n|---|--:|--:|--:|--:|")
    for shape in (5, 5, 128, 128, 1), (5, 5, 512, 512, 1), (9, 9, 434, 625, 3):
        clean = np.random.default_rng(1).random(shape, np.float32)
        ways = with_scikit_image, partial(evaluate, geometry=False), evaluate
        noisy = degrade(clean, sigma=10)
        peer, ours, whole = (min(repeat(partial(way, noisy, clean), number=1, repeat=3)) for way in ways)
        print(f"| {'x'.join(map(str, shape))} | {peer:.3f} s | {ours:.3f} s | {peer / ours:.1f} | {whole:.3f} s |")
