"""What dark views and wide baselines cost the default method, on rendered scenes: python benchmarks/captures.py"""

import itertools
from collections.abc import Callable

import numpy as np

import lftool
from lftool.colour import LUMA
from lftool.quality.degrade import degrade
from lftool.render import render_scene

TASKS = {"x2": (2, 0), "x4": (4, 0), "x2, σ 10": (2, 10), "σ 2": (1, 2), "σ 20": (1, 20), "σ 50": (1, 50)}
GRIDS = [(1, 5), (2, 2), (3, 4), (5, 5), (9, 9)]
DISPARITIES = [(0, 0), (-0.6, 0.9), (0, 2), (-3, 3), (4.2, 5.5), (0.4, 12), (-10, 10), (19, 20)]
RANGES = [(1, 0), (4000, 250), (1e-4, 0), (50, -80)]
"""Gain and offset."""
SIDE = 96


def psnr(result: np.ndarray, clean: np.ndarray) -> float:
    return float(np.mean(-10 * np.log10(np.square(result - clean).mean((2, 3)))))


def restorer(scale: int, **options: str) -> Callable[[np.ndarray], np.ndarray]:
    return lambda given: lftool.sr(given, scale, **options) if scale > 1 else lftool.denoise(given, **options)


def scene(grid: tuple[int, int], side: int, scale: int, disparity: tuple[float, float], seed: int) -> np.ndarray:
    """`side` and `disparity` are in pixels of the input."""
    return (
        np.asarray(render_scene(grid, (side * scale,) * 2, seed, (disparity[0] * scale, disparity[1] * scale))) @ LUMA
    )


def dark_corners(scale: int, sigma: int) -> list[float]:
    clean, centre, corners = scene((9, 9), SIDE, scale, (-0.6, 0.9), 11), np.s_[2:7, 2:7], ([0, 0, 8, 8], [0, 8, 0, 8])
    given, scores = degrade(clean, scale, sigma), []
    for filling in (given[corners], 0, np.random.default_rng(0).random(given[corners].shape)):
        given[corners] = filling
        scores.append(psnr(restorer(scale)(given)[centre], clean[centre]))
    return [score - scores[0] for score in scores[1:]]


def added_disparity(scale: int, sigma: int) -> float:
    """The same part of the scene, 24 pixels or more from any border, with and without 8 more pixels a view."""

    def cut(views: np.ndarray, start: int, step: int, side: int) -> np.ndarray:
        starts = [(start + step * (i - 2)) * scale for i in range(5)]
        return np.array(
            [
                [views[u, v, y:, x:][: side * scale, : side * scale] for v, x in enumerate(starts)]
                for u, y in enumerate(starts)
            ]
        )

    wide, scores = scene((5, 5), 160, scale, (-0.6, 0.9), 12), []
    for step in (0, 8):
        clean = cut(wide, 16, -step, 128)
        result = restorer(scale)(degrade(clean, scale, sigma))
        scores.append(psnr(cut(result, 40, step, 48), cut(clean, 40, step, 48)))
    return scores[1] - scores[0]


def sweep(scale: int, sigma: int) -> tuple[list[float], list[float]]:
    """Gains over doing the least, and over each view alone. Grids and intensity ranges take turns."""
    over_plain, over_alone, restore = [], [], restorer(scale)
    cases = zip(DISPARITIES * 2, itertools.cycle(GRIDS), itertools.cycle(RANGES))
    for seed, (disparity, grid, (gain, offset)) in enumerate(cases, 20):
        clean = scene(grid, SIDE, scale, disparity, seed)
        given = degrade(clean, scale, sigma) * np.float32(gain) + np.float32(offset)
        alone = np.array([[restore(view[None, None])[0, 0] for view in row] for row in given])
        plain = restorer(scale, method="bicubic")(given) if scale > 1 else given
        ours, alone, plain = (psnr((result - offset) / gain, clean) for result in (restore(given), alone, plain))
        over_plain.append(ours - plain)
        over_alone.append(ours - alone)
    return over_plain, over_alone


def main() -> None:
    print("| Task | Black corners | Garbage corners | 8 px more | Over bicubic or the input, least ", end="")
    print("| Over each view alone, least | Mean |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, task in TASKS.items():
        over_plain, over_alone = sweep(*task)
        figures = *dark_corners(*task), added_disparity(*task), min(over_plain), min(over_alone), np.mean(over_alone)
        print(f"| {name} |", " | ".join(f"{figure:+.2f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
