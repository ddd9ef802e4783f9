"""Procedural light fields of textured, occluding layers, for the demo and for tests."""

import numpy as np
from PIL import Image, ImageDraw

from lftool.lightfield import LightField

FINE = 4
"""Layers are drawn this many times finer than the views, so disparity is exact to a quarter of a pixel."""


def render_scene(
    grid: tuple[int, int] = (5, 5),
    size: tuple[int, int] = (96, 96),
    seed: int = 0,
    disparity: tuple[float, float] = (-0.8, 1.1),
    layers: int = 3,
) -> LightField:
    """A noise-free float32 RGB field in 0..1, whose layers run from the first `disparity` (back) to the second.

    Disparity is in pixels a view: a point moves down by it from view (u, v) to (u + 1, v).
    """
    random = np.random.default_rng(seed)
    pixels = np.zeros((*grid, *size, 3), np.float32)
    for depth, step in enumerate(np.linspace(*disparity, layers)):
        rows, columns = (np.rint(-step * FINE * (np.arange(n) - (n - 1) / 2)).astype(int) for n in grid)
        rows, columns = rows - rows.min(), columns - columns.min()
        canvas = size[0] * FINE + int(rows.max()), size[1] * FINE + int(columns.max())
        alpha = outline(canvas, size, random) if depth else np.ones((*canvas, 1), np.float32)
        layer = pixel_means(np.concatenate([texture(canvas, random) * alpha, alpha], -1))
        for u, v in np.ndindex(grid):
            seen = layer[rows[u] :: FINE, columns[v] :: FINE][: size[0], : size[1]]
            pixels[u, v] = pixels[u, v] * (1 - seen[..., 3:]) + seen[..., :3]
    return LightField.of(pixels.clip(0, 1))


def texture(canvas: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Overlapping discs, bars and strokes whose sizes follow a power law, as in photographs, softly shaded."""
    tint = random.uniform(0.45, 1, 3)
    image = Image.new("RGB", canvas[::-1], tuple(int(c) for c in 140 * tint))
    draw = ImageDraw.Draw(image)
    count = max(12, canvas[0] * canvas[1] // (70 * FINE**2))
    radii = np.sort(2 * FINE * random.uniform(0.004, 1, count) ** -0.55)[::-1]
    centres = random.uniform(0, 1, (count, 2)) * canvas[::-1]
    colours = 255 * (random.uniform(0.12, 0.95, (count, 1)) * tint + random.normal(0, 0.05, (count, 3))).clip(
        0.03, 0.97
    )
    for radius, (x, y), colour, (kind, turn) in zip(radii, centres, colours, random.random((count, 2)), strict=True):
        fill = tuple(int(c) for c in colour)
        if kind < 0.5:
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill)
        else:
            length, width = (radius, radius) if kind < 0.85 else (3 * radius, 1.5 * FINE)
            dx, dy = length * np.cos(np.pi * turn), length * np.sin(np.pi * turn)
            draw.line((x - dx, y - dy, x + dx, y + dy), fill, int(width))
    return np.asarray(image, np.float32) / 255 * (0.9 + 0.06 * smooth(canvas, 24 * FINE, random).clip(-2, 1.6))


def outline(canvas: tuple[int, int], size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Blobs that cover three tenths of the canvas."""
    height = smooth(canvas, max(1, min(size) * FINE // 3), random)
    return (height > np.quantile(height[::FINE, ::FINE], 0.7)).astype(np.float32)


def smooth(canvas: tuple[int, int], cell: int, random: np.random.Generator) -> np.ndarray:
    coarse = random.standard_normal((canvas[0] // cell + 2, canvas[1] // cell + 2), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(canvas[::-1], Image.Resampling.BICUBIC))[..., None]


def pixel_means(layer: np.ndarray) -> np.ndarray:
    """The mean over a pixel's area, at every fine position."""
    for _ in range(2):
        layer = np.mean([layer[i : len(layer) - FINE + 1 + i] for i in range(FINE)], 0).swapaxes(0, 1)
    return layer
