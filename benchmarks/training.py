"""Prints the --noisy table of docs/training.md: training.py DATA STEPS CAPTURE...

Each capture is a clean field, of which training sees only a noisy version. DATA holds `scenes/`, which are only scored.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lftool
from lftool.quality.degrade import degrade
from lftool.quality.metrics import psnr
from lftool.train.api import train

NOISES = ("stripes", "white", "lenslet")


def read(path: Path, crop: str) -> np.ndarray:
    field = lftool.read(path, views="5x5", crop=crop)
    return np.asarray(field, np.float32) / field.white


def with_noise(clean: np.ndarray, kind: str, seed: int) -> np.ndarray:
    if kind != "stripes":
        return degrade(clean, 1, 10, noise=kind, seed=seed)
    rows = np.random.default_rng([seed, 1]).standard_normal((*clean.shape[:3], 1, 1), np.float32)
    return degrade(clean, 1, 5, seed=seed) + rows * 10 / 255


def main(data: Path, steps: int, captures: list[Path]) -> None:
    scenes = [read(path, "96:224,96:224") for path in sorted((data / "scenes").glob("*/")) if path.name != "wall"]
    print("| Noise | Shipped | Adapted | Least gain |\n|---|---|---|---|")
    for kind in NOISES:
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, "adapted.safetensors")
            noisy = [with_noise(read(path, "50:370,50:370"), kind, seed) for seed, path in enumerate(captures, 1)]
            train(noisy, weights, noisy=True, steps=steps)
            pairs = [(with_noise(clean, kind, 0), clean) for clean in scenes]
            before, after = (
                np.array([psnr(lftool.denoise(seen, weights=used), clean) for seen, clean in pairs])
                for used in (None, weights)
            )
        print(f"| {kind} | {before.mean():.2f} | {after.mean():.2f} | {(after - before).min():+.2f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
