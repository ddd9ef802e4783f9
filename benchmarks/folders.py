"""Time loading and saving a folder of 81 PNG views against a plain imageio loop.

Usage: python benchmarks/folders.py [FOLDER]

The views of FOLDER are repeated to fill a 9x9 grid. Without it, a rendered scene with a little noise is used.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import imageio.v3 as imageio
import numpy as np

import lftool
from lftool.render import render_scene

GRID = 9, 9
ROUNDS = 3


def views() -> np.ndarray:
    if sys.argv[1:]:
        pixels = np.asarray(lftool.read(sys.argv[1]))
    else:
        clean = 255 * np.asarray(render_scene((1, 3), (434, 625)))
        pixels = np.random.default_rng(0).normal(clean, 2).clip(0, 255).astype(np.uint8)
    return np.resize(pixels, (*GRID, *pixels.shape[2:]))


def imageio_save(pixels: np.ndarray, folder: Path) -> None:
    folder.mkdir()
    for u, v in np.ndindex(GRID):
        imageio.imwrite(folder / f"{u:02}_{v:02}.png", pixels[u, v])


def imageio_load(folder: Path) -> np.ndarray:
    return np.stack([imageio.imread(file) for file in sorted(folder.glob("*.png"))])


def best_time(work: Callable[[int], object]) -> float:
    times = []
    for number in range(ROUNDS):
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    pixels = views()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        saving = (
            best_time(lambda number: imageio_save(pixels, root / f"imageio{number}")),
            best_time(lambda number: lftool.write(pixels, root / f"lftool{number}")),
        )
        theirs, ours = root / "imageio0", root / "lftool0"
        loading = best_time(lambda _: imageio_load(theirs)), best_time(lambda _: lftool.read(theirs))
        assert np.array_equal(imageio_load(ours).reshape(pixels.shape), pixels)
        assert np.array_equal(lftool.read(theirs), pixels)
        sizes = [sum(file.stat().st_size for file in folder.iterdir()) / 2**20 for folder in (theirs, ours)]
    print(f"{'x'.join(map(str, pixels.shape))} {pixels.dtype}, best of {ROUNDS}")
    for name, (plain, own) in ("load", loading), ("save", saving):
        print(f"{name}: imageio {plain:.2f} s, lftool {own:.2f} s, {plain / own:.1f} times as fast")
    print(f"size: imageio {sizes[0]:.1f} MB, lftool {sizes[1]:.1f} MB")


if __name__ == "__main__":
    main()
