"""The options of training, declared once for the API and the command line. This does not import torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lftool.engine.options import RunOptions
from lftool.errors import UsageError
from lftool.io.options import choose
from lftool.options import option
from lftool.quality.options import Degrading
from lftool.sigma import parse_sigma

MIXED, SCRATCH = "mixed", "scratch"
USUAL_MINUTES = 10.0


@dataclass(frozen=True)
class Goal:
    method: str | None = option("planes, reslf or apa. Default: that of --from, or else planes.", "NAME")
    scale: int | None = option("Train super-resolution by this factor, 2 or 4.", "N", int)
    sigma: str | float | None = option(
        "The noise to add, as in 20 or 12counts, or mixed for many levels. Without --scale: train a denoiser.", "S"
    )
    reduction: str | None = option(
        "How the views are made smaller: as in lftool degrade, or mixed for both bicubic and box. "
        "Default: as for --from, or else bicubic.",
        "KIND",
    )
    noise: str | None = option("white, poisson, lenslet or mixed. Default: white at one level, else mixed.", "KIND")
    start: str | Path | None = option(
        "The checkpoint to start from, or scratch. Default: the shipped one.", "FILE", short="--from"
    )
    preset: str = option("fast, or paper for the recipe of resLF's or APA's authors.", "NAME", default="fast")
    set: Sequence[str] | None = option("Set one of the method's own options.", "NAME=VALUE", list[str])

    def __post_init__(self) -> None:
        choose("--preset", self.preset, ("fast", "paper"))
        if self.reduction not in (None, MIXED):
            Degrading(reduction=str(self.reduction))
        if self.noise not in (None, MIXED):
            Degrading(noise=str(self.noise))
        if self.sigma not in (None, MIXED) and parse_sigma(str(self.sigma), 1) is None:
            raise UsageError("--sigma is the noise to add, such as 20 or mixed; to learn the scenes' own, give --noisy")
        if self.start not in (None, SCRATCH) and not Path(str(self.start)).is_file():
            raise UsageError(f"--from is a checkpoint or scratch, and there is no file {self.start}")


@dataclass(frozen=True)
class Data:
    degraded: Sequence[str | Path] | None = option(
        "The real small or noisy capture of a scene. Give one for each scene, in their order.", "FILE", list[Path]
    )
    noisy: bool = option("The scenes are noisy captures with no clean version: learn their noise.", None, bool, False)
    validate: Sequence[str | Path] | None = option(
        "A clean scene to choose the weights on. May be repeated. Default: a part of the scenes.", "FILE", list[Path]
    )
    photos: str | Path | None = option("Texture the rendered scenes with the pictures in this folder.", "FOLDER")
    rendered: float | None = option("The share of patches that are rendered. Default: 0.6.", "SHARE", float)

    def __post_init__(self) -> None:
        if self.rendered is not None and not 0 <= self.rendered <= 1:
            raise UsageError(f"--rendered is a share between 0 and 1, not {self.rendered}")
        if self.photos is not None and not Path(self.photos).is_dir():
            raise UsageError(f"--photos {self.photos} is not a folder")
        if self.noisy and self.rendered is not None:
            raise UsageError("--noisy lays the captures' noise on rendered scenes alone; leave out --rendered")
        if self.degraded and (self.noisy or self.validate or self.photos or self.rendered):
            raise UsageError(
                "real pairs are trained and validated alone: with --degraded, leave out other data options"
            )


@dataclass(frozen=True)
class Effort:
    minutes: float | None = option("Train for this long. Default: 10, unless --steps is given.", "M", float)
    steps: int | None = option("Train for this many steps, which makes a run repeatable.", "N", int)
    seed: int = option("Chooses the patches, the noise and the first weights.", "N", int, 0)
    batch: int | None = option("Patches a step. Default: the recipe's.", "N", int)
    patch: int | None = option("The side of a patch in input pixels. Default: the recipe's.", "N", int)
    rate: float | None = option("A factor on the learning rates. Default: 1 from scratch, else 0.25.", "X", float)
    device: str = option("Where to compute: auto, cpu, cuda, cuda:N or mps.", "NAME", default="auto")
    precision: str = option("auto (bfloat16 where the hardware has it), float32 or bfloat16.", "NAME", default="auto")
    force: bool = option("Replace an existing checkpoint, or an unfinished run with other settings.", None, bool, False)

    def __post_init__(self) -> None:
        RunOptions(self.device, self.precision)
        Degrading(seed=self.seed)
        for name in ("minutes", "steps", "batch", "rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise UsageError(f"--{name} must be above zero, not {value}")
        if self.patch is not None and not 8 <= self.patch <= 512:
            raise UsageError(f"--patch lies between 8 and 512, not at {self.patch}")

    @property
    def limit(self) -> float:
        """In minutes."""
        return self.minutes or (math.inf if self.steps else USUAL_MINUTES)

    def share(self, steps: int, seconds: float) -> float:
        """How much of the budget is spent; with two, of the one that ends first."""
        return min(1.0, max(steps / (self.steps or math.inf), seconds / 60 / self.limit))
