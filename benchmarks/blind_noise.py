"""Prints the tables of docs/noise.md: blind_noise.py DATA [noisy] [clean] [real] [beads] [time].

DATA holds `scenes/` and `formats/`. Networks run on central crops of the central 5x5 views.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage, optimize, special

import lftool
from lftool.analysis.geometry import measure_geometry
from lftool.analysis.noise import clip_limits, estimate_noise
from lftool.analysis.noise_model import NoiseModel
from lftool.colour import LUMA
from lftool.lightfield import LightField, to_dtype
from lftool.quality.degrade import degrade, true_noise
from lftool.quality.metrics import psnr
from lftool.render import render_scene

NOISES = [("white", 5), ("white", 10), ("white", 20), ("white", 50), ("poisson", 15), ("lenslet", 5), ("lenslet", 15)]
CROP = 128
CELL = 16
"""Each bead lies alone in a square of this side."""


def table(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|" + "---|" * (len(columns) + 1))
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |", flush=True)


def scenes(data: Path) -> Iterator[tuple[str, LightField]]:
    for folder in sorted((data / "scenes").iterdir()):
        if folder.is_dir() and folder.name != "wall":
            field = lftool.read(folder)
            u, v = ((n - 5) // 2 for n in field.grid)
            yield folder.name, field.replace(pixels=field.pixels[u : u + 5, v : v + 5])


def centre(field: LightField, side: int) -> LightField:
    y, x = (max(0, n - side) // 8 * 4 for n in field.size)
    return field.replace(pixels=field.pixels[:, :, y : y + side, x : x + side])


def in_bytes(field: LightField) -> LightField:
    return LightField.of(to_dtype(np.asarray(field) * (255 / field.white), np.dtype(np.uint8)))


def measured(field: LightField) -> NoiseModel:
    return estimate_noise(field, measure_geometry(field))


def noisy(data: Path) -> None:
    def scores(clean: LightField, noise: str, sigma: int) -> str:
        degraded = degrade(clean, sigma=sigma, noise=noise)
        saved = in_bytes(degraded)
        blind, told = (psnr(lftool.denoise(saved, given), clean) for given in ("auto", true_noise(degraded)))
        return f"{measured(saved).level / sigma - 1:+.0%}, {blind - told:+.2f}"

    crops = ((name, centre(field, CROP)) for name, field in scenes(data))
    table("Error of σ, dB", {name: {f"{n} {s}": scores(crop, n, s) for n, s in NOISES} for name, crop in crops})
    bikes = dict(scenes(data))["bikes"]
    print("\nAll of bikes:", "; ".join(f"{noise} 5 {scores(bikes, noise, 5)}" for noise in ("white", "lenslet")))


def clean(data: Path) -> None:
    def cost(field: LightField, scale: int) -> str:
        noise, sharp = measured(degrade(field, scale)), centre(field, 64 * scale)
        small, luma = degrade(sharp, scale), LUMA[:, None]
        results = (np.asarray(lftool.sr(small, scale, sigma=given)) @ luma for given in (noise, 0))
        blind, told = (psnr(result, np.asarray(sharp) @ luma, field.white) for result in results)
        return f"{noise.level:.2f}, {blind - told:+.2f}"

    table("σ found, dB", {name: {f"x{s}": cost(field, s) for s in (2, 4)} for name, field in scenes(data)})
    rendered = [in_bytes(render_scene(seed=seed)) for seed in range(10, 16)]
    print(f"\nRendered scenes: σ at most {max(measured(field).level for field in rendered):.2f},", end=" ")
    print(f"denoised at least {min(psnr(lftool.denoise(field), field) for field in rendered):.1f} dB to the input")


def wall_noise(pixels: np.ndarray) -> float:
    """The standard deviation on the flat wall, less its shading."""
    flat = pixels[:, :, 10:100, 130:370].astype(np.float32)
    return float((flat - ndimage.gaussian_filter(flat.mean((0, 1)), (8, 8, 0))).std())


def edge_width(pixels: np.ndarray) -> float:
    """The median 10-90% width of the level edges of the chart's green and orange squares, in the central view."""

    def misfit(edge: np.ndarray, profile: np.ndarray) -> np.ndarray:
        low, rise, middle, blur = edge
        return low + rise * special.ndtr((np.arange(len(profile)) - middle) / blur) - profile

    luma, widths = pixels[2, 2] @ LUMA / 257, []
    for top in (33, 38, 67):
        for left in range(50, 78, 4):
            profile = luma[top : top + 7, left : left + 4].mean(1)
            start = profile[0], profile[-1] - profile[0], 3, 0.7
            widths.append(2.563 * abs(optimize.least_squares(misfit, start, args=(profile,)).x[3]))
    return float(np.median(widths))


def real(data: Path) -> None:
    wall = lftool.read(data / "scenes/wall")
    before, after = np.asarray(wall), np.asarray(lftool.denoise(wall))
    print(f"\nwall: σ {(measured(wall).typical / 257).round(1)}", end=", ")
    print(f"noise falls {wall_noise(before) / wall_noise(after):.1f}-fold", end=", ")
    print(f"edges go from {edge_width(before):.2f} to {edge_width(after):.2f} px")
    for name in ("mito", "lyso"):
        image = tifffile.imread(data / f"formats/{name}.tif")
        field = LightField.of(image.reshape(len(image) // 15, 15, -1, 15).transpose(1, 3, 0, 2))
        offset = np.median(field.pixels[0, 0])
        kept = (np.asarray(lftool.denoise(field)).mean() - offset) / (image.mean() - offset)
        print(f"{name}: σ {measured(field).level:.1f} counts, mean above the offset {kept - 1:+.2%}")


def render_beads(peaks: tuple[float, float], background: float, side: int = 4) -> np.ndarray:
    """(5, 5, H, W) expected photons of `side` x `side` beads at different depths, from the dimmest to the brightest."""
    random, count = np.random.default_rng(0), side**2
    centres = (np.indices((side, side)).reshape(2, -1) + 0.5) * CELL + random.uniform(-1, 1, (2, count))
    places = centres[..., None] + np.outer(random.uniform(-0.5, 0.5, count), np.arange(-2, 3))
    down, across = np.exp(-0.5 * ((np.arange(side * CELL) - places[..., None]) / 1.3) ** 2)
    return np.einsum("b,buy,bvx->uvyx", np.geomspace(*peaks, count), down, across) + background


def bead_sums(photons: np.ndarray) -> np.ndarray:
    cells = photons.sum((0, 1)).reshape(photons.shape[2] // CELL, CELL, -1, CELL)
    return cells[:, 2:-2, :, 2:-2].sum((1, 3)).ravel()


def bead_scores(peaks: tuple[float, float], background: float, offset: int, read: float) -> tuple[int, float, float]:
    """How many beads the noise lets be summed to 2%, the worst error of those, and the highest false peak in σ."""
    random, photons = np.random.default_rng(1), render_beads(peaks, background)
    counts = random.poisson(photons) + random.normal(offset, read, photons.shape)
    result = np.asarray(lftool.denoise(LightField.of(counts.round().astype(np.uint16))))[..., 0] - offset
    truth = bead_sums(photons - background)
    sure = np.sqrt(bead_sums(photons + read**2)) < 0.02 * truth
    worst = np.abs(bead_sums(result - background) / truth - 1)[sure].max()
    empty = photons < background + 0.01
    return int(sure.sum()), float(worst), float((result - photons)[empty].max() / np.sqrt(background + read**2))


def beads(data: Path) -> None:
    columns = {}
    for peaks, background, offset, read in (((2, 200), 0.5, 0, 0), ((3, 300), 0, 100, 2), ((5, 2000), 10, 100, 2)):
        count, worst, ghost = bead_scores(peaks, background, offset, read)
        columns[f"{peaks[0]} to {peaks[1]} on {background}"] = {
            "Beads of 16 that the noise lets be summed to 2%": str(count),
            "Worst error of their sums": f"{worst:.1%}",
            "Highest peak where there is no bead": f"{ghost:.1f} σ",
        }
    table("Peak photons, on a background", columns)


def timing(data: Path) -> None:
    def seconds(grid: int, size: tuple[int, int]) -> dict[str, str]:
        tile = np.asarray(in_bytes(degrade(render_scene((grid, grid), (128, 128)), sigma=20)))
        field = LightField.of(np.tile(tile, (1, 1, 4, 5, 1))[:, :, : size[0], : size[1]].copy())
        geometry, times = measure_geometry(field), []
        for _ in range(5):
            start = time.perf_counter()
            estimate_noise(field, geometry), clip_limits(field)
            times.append(time.perf_counter() - start)
        return {"Measuring the noise": f"{min(times) * 1000:.0f} ms"}

    sizes = (5, (128, 128)), (9, (434, 625))
    table("RGB", {f"{n}x{n}x{size[0]}x{size[1]}": seconds(n, size) for n, size in sizes})


PARTS: dict[str, Callable[[Path], None]] = {
    "noisy": noisy,
    "clean": clean,
    "real": real,
    "beads": beads,
    "time": timing,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
