"""Reading the user's files into the sources that training and validation draw from."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from math import ceil
from pathlib import Path

import numpy as np

from lftool.errors import LFToolError, UsageError
from lftool.io.files import read_series
from lftool.io.options import ReadOptions, parse_grid
from lftool.lightfield import LightField
from lftool.quality.scenes import name_of
from lftool.sigma import parse_sigma
from lftool.train.captures import Transplanted, noise_scenes
from lftool.train.learner import Grid, Recipe
from lftool.train.options import MIXED, Data, Effort
from lftool.train.plan import Plan
from lftool.train.scenes import SMALLEST, Scene, clean_scenes, hold_out, paired_scenes
from lftool.train.sources import Paired, Simulated, Source
from lftool.train.store import Store, Stored
from lftool.train.textures import Textures, read_photos

log = logging.getLogger(__name__)

Given = str | Path | LightField | np.ndarray
NOISE_TILES = 8
"""Taken from all the noisy captures together, though each gives at least one."""
MOST_FRAMES = 16
"""Of a series. Frames that follow each other add little."""


class Material:
    """All the scenes of a run, waiting in a store."""

    def __init__(
        self, given: Sequence[Given], plan: Plan, data: Data, reading: ReadOptions, effort: Effort, store: Store
    ) -> None:
        if data.degraded and len(data.degraded) != len(given):
            raise UsageError(f"give --degraded once for each scene: {len(given)} times, not {len(data.degraded)}")
        if data.noisy and not given:
            raise UsageError(
                "--noisy needs the noisy captures, as in: lftool train shot.h5 --noisy -o mine.safetensors"
            )
        if not given and data.rendered == 0:
            raise UsageError("with --rendered 0 and no scenes there is nothing to train on")
        self.plan, self.data, self.reading, self.effort, self.store = plan, data, reading, effort, store
        self.inputs = len(given)
        self.photos: list[Stored] = []
        self.chosen = [scene for n, item in enumerate(data.validate or ()) for scene in self.read(item, n, self.clean)]
        prepare = self.paired if data.degraded else self.noisy if data.noisy else self.clean
        self.fields = [self.read(item, number, prepare) for number, item in enumerate(given)]
        self.scenes = [scene for field in self.fields for scene in field]
        if data.photos:
            self.photos += read_photos(Path(data.photos), store)

    @property
    def grid(self) -> Grid:
        if not self.scenes + self.chosen:
            return parse_grid(self.reading.views) or (5, 5)
        rows, columns = zip(*(scene.grid for scene in self.scenes + self.chosen), strict=True)
        return min(rows), min(columns)

    @property
    def sigma(self) -> float | None:
        if levels := [scene.sigma for scene in self.scenes if scene.sigma is not None]:
            return float(np.median(levels))
        return None if self.plan.sigma == MIXED else (parse_sigma(self.plan.sigma, 255) or 0) / 255

    @property
    def names(self) -> list[str]:
        return [scene.name for scene in self.scenes + self.chosen]

    def sources(self, recipe: Recipe) -> tuple[Source, Source]:
        """To train on, and to validate on."""
        plan, data = self.plan, self.data
        least = 2 * SMALLEST * (1 if data.degraded else plan.scale)
        kept, held = (self.scenes, self.chosen) if self.chosen and not data.noisy else hold_out(self.fields, least)
        if not held and (data.degraded or data.noisy):
            raise LFToolError(f"views need {2 * least} rows, so that some can be held out for validation")
        log.info("validating on %s", describe(held) if held else "rendered scenes")
        gentle = replace(recipe, shear=0)
        if data.degraded:
            return Paired(plan, recipe, kept), Paired(plan, gentle, held)
        if data.noisy:
            textures = Textures(self.photos, 0.5)
            return Transplanted(plan, recipe, kept, textures), Transplanted(plan, gentle, held, textures, self.chosen)
        textures = Textures(self.photos)
        return (
            Simulated(plan, recipe, kept, textures, self.sigma),
            Simulated(plan, replace(gentle, rendered=0), held, textures, self.sigma),
        )

    def read(
        self, item: Given, number: int, prepare: Callable[[str, LightField, int, int], list[Scene]]
    ) -> list[Scene]:
        name = name_of(Path(item)) if isinstance(item, str | Path) else f"scene {number + 1}"
        if isinstance(item, LightField) and item.source:
            name = name_of(item.source.path)
        frames, scenes = self.frames(item), []
        for time in range(0, len(frames), ceil(len(frames) / MOST_FRAMES)):
            field = frames[time]
            log.info("%s: %dx%d views of %dx%d pixels", name, *field.shape[:4])
            with naming(item if isinstance(item, str | Path) else name):
                scenes += prepare(name, field, number, time)
        return scenes

    def frames(self, item: Given, low_resolution: bool = False) -> Sequence[LightField]:
        if isinstance(item, str | Path):
            return read_series(item, lazy=True, low_resolution=low_resolution, **asdict(self.reading))
        return [item if isinstance(item, LightField) else LightField.of(item)]

    def clean(self, name: str, field: LightField, number: int, time: int) -> list[Scene]:
        return clean_scenes(name, field, self.plan.method, self.plan.scale, self.plan.sigma, self.store)

    def paired(self, name: str, field: LightField, number: int, time: int) -> list[Scene]:
        assert self.data.degraded
        partners = self.frames(self.data.degraded[number], self.plan.scale > 1)
        if time >= len(partners):
            raise LFToolError("its --degraded partner has fewer frames")
        return paired_scenes(name, partners[time], field, self.plan.method, self.plan.scale, self.store)

    def noisy(self, name: str, field: LightField, number: int, time: int) -> list[Scene]:
        scenes, pictures = noise_scenes(name, field, NOISE_TILES // self.inputs // (1 + time), self.effort, self.store)
        self.photos += pictures
        return scenes


def describe(held: Sequence[Scene]) -> str:
    names = ", ".join(dict.fromkeys(scene.name for scene in held))
    return f"the last rows of {names}" if held[0].rows.start else names


@contextmanager
def naming(name: str | Path) -> Iterator[None]:
    try:
        yield
    except LFToolError as error:
        raise type(error)(f"{name}: {error}") from None
