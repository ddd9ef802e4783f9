"""Light fields made ready to cut patches from: in a consistent order, evenly lit, from about 0 to about 1."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lftool.colour import LUMA, OPPONENT
from lftool.engine.colour import mixed, mixed_sigma
from lftool.engine.noise import sigma_left
from lftool.engine.survey import Survey, survey, value_range
from lftool.errors import LFToolError
from lftool.lightfield import LightField
from lftool.method import Method
from lftool.sigma import parse_sigma
from lftool.train.learner import Grid
from lftool.train.options import MIXED
from lftool.train.store import Store, Stored

log = logging.getLogger(__name__)

SMALLEST = 8
"""The side of the smallest patch, in input pixels."""


@dataclass(frozen=True)
class Scene:
    """Three colours of a field, or one of its channels."""

    name: str
    layers: tuple[Stored, ...]
    """(U, V, H, W, C) arrays that are cut alike. A later one may be a whole number of times larger than the first."""
    rows: range
    """The rows of the first layer that may be used."""
    disparity: float
    """The median, in pixels of the first layer."""
    sigma: float | None
    """The noise that it has or is to get, in its own units."""

    @property
    def grid(self) -> Grid:
        return self.layers[0].shape[0], self.layers[0].shape[1]

    @property
    def size(self) -> tuple[int, int]:
        return len(self.rows), self.layers[0].shape[3]

    @property
    def channels(self) -> int:
        return self.layers[-1].shape[4]


class Views:
    """The views of a field that show the scene, as the engine would give them to `method`."""

    def __init__(self, field: LightField, method: Method, sigma: float | str) -> None:
        self.field = field
        self.found: Survey = survey(field, replace(method, uses_views=True), sigma)
        geometry = self.found.geometry
        box = lit_box(geometry.lit)
        self.index, self.gain = geometry.index[box], geometry.gain[box]
        self.grid: Grid = self.index.shape[0], self.index.shape[1]
        self.disparity = float(np.median(geometry.disparities)) if len(geometry.disparities) else 0.0

    def pixels(self, channels: slice, read: Callable[[int, int], np.ndarray] | None = None) -> Iterator[Tensor]:
        """(H, W, C) for each view. `read` gives other views in the field's units, to be treated alike."""
        low, span, floor = self.found.low, self.found.span, self.found.geometry.floor
        for place in np.ndindex(self.grid):
            u, v = self.index[place].tolist()
            view = (read(u, v) if read else self.field.pixels[u, v])[..., channels]
            pixels = torch.from_numpy(np.subtract(view, floor, dtype=np.result_type(view.dtype, np.float32))).float()
            yield pixels.div_(span * float(self.gain[place])).add_((floor - low) / span)

    def sigma_maps(self, channels: slice) -> Iterator[Tensor]:
        """(H, W, C) for each view: the measured noise, for RGB in the opponent colours."""
        noise, low, span, limits = self.found.noise, self.found.low, self.found.span, self.found.limits
        brightness = (noise.brightness[:, channels] - low) / span
        limits = limits and ((limits[0] - low) / span, (limits[1] - low) / span)
        for place in np.ndindex(self.grid):
            view = tuple(self.index[place].tolist())
            pixels = torch.from_numpy(((self.field.pixels[view][..., channels] - np.float64(low)) / span).astype("f4"))
            sigma = sigma_left(
                pixels[None, None], brightness, noise.sigma[view][None, None, :, channels] / span, limits
            )
            yield sigma[0, 0].expand_as(pixels) / float(self.gain[place])


def lit_box(lit: np.ndarray) -> tuple[slice, slice]:
    """A large block of views that are all lit, found by dropping the darkest edge again and again."""
    ends = [0, lit.shape[0], 0, lit.shape[1]]
    while not (part := lit[ends[0] : ends[1], ends[2] : ends[3]]).all():
        edges = part[0], part[-1], part[:, 0], part[:, -1]
        edge = int(np.argmin([edge.mean() if part.shape[i // 2] > 1 else 2 for i, edge in enumerate(edges)]))
        ends[edge] += -1 if edge % 2 else 1
    return slice(*ends[:2]), slice(*ends[2:])


def check_size(field: LightField, least: int) -> None:
    if min(field.size) < least:
        raise LFToolError(
            "views of {}x{} pixels are too small to train on; it takes {n}x{n}".format(*field.size, n=least)
        )


def clean_scenes(name: str, field: LightField, method: Method, scale: int, sigma: str, store: Store) -> list[Scene]:
    """The layer of each is RGB or one channel. `sigma` is the noise that is to be added."""
    check_size(field, SMALLEST * scale)
    views = Views(field, method, 0)
    level = None if sigma == MIXED else (parse_sigma(sigma, field.white) or 0) / views.found.span
    layers = [store.add(views.grid, views.pixels(channels)) for channels in field.channel_groups]
    return [Scene(name, (layer,), range(field.size[0]), views.disparity, level) for layer in layers]


def paired_scenes(
    name: str, degraded: LightField, clean: LightField, method: Method, scale: int, store: Store
) -> list[Scene]:
    """The layers of each are the degraded pixels, their σ and the clean pixels, in RGB or one channel."""
    check_size(degraded, SMALLEST)
    height, width = (n * scale for n in degraded.size)
    kinds = [(field.grid, field.colour, field.signal_channels) for field in (degraded, clean)]
    if kinds[0] != kinds[1] or tuple(n // scale for n in clean.size) != degraded.size:
        raise LFToolError(
            f"it is {clean!r} and its --degraded partner {degraded!r}; a pair has the same views and channels, and "
            f"sizes that differ by --scale, which is {scale}"
        )
    value_range(clean)  # It refuses NaN.
    views, gain = Views(degraded, method, "auto"), exposure_ratio(degraded, clean, scale)

    def target(u: int, v: int) -> np.ndarray:
        return (clean.pixels[u, v][:height, :width] - np.float64(clean.black)) * gain + degraded.black

    scenes = []
    for channels in degraded.channel_groups:
        parts = views.pixels(channels), views.sigma_maps(channels), views.pixels(channels, target)
        layers = tuple(store.add(views.grid, part) for part in parts)
        level = float(np.sqrt(np.mean(views.found.noise.typical[channels] ** 2))) / views.found.span
        scenes.append(Scene(name, layers, range(degraded.size[0]), views.disparity, level))
    return scenes


def exposure_ratio(degraded: LightField, clean: LightField, scale: int) -> float:
    """What brings the clean field to the other's units and exposure. Refuses a pair that shows two scenes."""
    centre, cell = degraded.centre, max(1, min(degraded.size) // 8)
    small, large = (
        F.avg_pool2d(torch.from_numpy(field.pixels[centre][..., : field.signal_channels].mean(-1, float))[None], side)
        - field.black
        for field, side in ((degraded, cell), (clean, cell * scale))
    )
    if torch.corrcoef(torch.stack([small.flatten(), large.flatten()]))[0, 1] < 0.7:
        raise LFToolError("its --degraded partner shows something else; give the partners in the order of the scenes")
    nominal, measured = degraded.white / clean.white, float(small.mean() / large.mean())
    if large.mean() < 0.1 * large.std() or not measured > 0 or abs(measured / nominal - 1) < 0.02:
        return nominal
    log.info("the degraded partner is %.3g times as bright; matching the clean scene to it", measured / nominal)
    return measured


def as_seen(pixels: Tensor, sigma: Tensor, channels: int) -> tuple[Tensor, Tensor]:
    """RGB pixels and the σ of their opponent colours, as a network of 3 or 1 `channels` sees them."""
    if pixels.shape[-1] == 1:
        return pixels, sigma
    return (
        (mixed(pixels, OPPONENT), sigma)
        if channels == 3
        else (mixed(pixels, LUMA[None]), mixed_sigma(sigma, LUMA[None]))
    )


def hold_out(fields: Sequence[Sequence[Scene]], least: int) -> tuple[list[Scene], list[Scene]]:
    """Scenes to train on and to validate on: every sixth field, or of a few fields the last quarter of their rows.

    Only a part with `least` rows is held out.
    """
    if len(fields) >= 6:
        kept, held = ([s for n, field in enumerate(fields) if (n % 6 == 5) == out for s in field] for out in (0, 1))
        return kept, held
    kept, held = [], []
    for scene in (scene for field in fields for scene in field):
        strip = max(least, len(scene.rows) // 4)
        if len(scene.rows) >= 2 * strip:
            held.append(replace(scene, rows=scene.rows[-strip:]))
            scene = replace(scene, rows=scene.rows[:-strip])
        kept.append(scene)
    return kept, held
