"""The options of degrading, scoring and benchmarking, declared once for the API and the command line."""

import re
from dataclasses import dataclass

from lftool.errors import UsageError
from lftool.io.options import choose
from lftool.options import option

USUAL_SPREAD, WIDEST_SPREAD = 1.5, 8


def point_spread(reduction: str) -> float:
    """The σ of the Gaussian blur in a reduction, in pixels before it; zero if it has none."""
    if reduction in ("bicubic", "box"):
        return 0
    match = re.fullmatch(r"gaussian(?::(\d+\.?\d*|\.\d+))?", str(reduction))
    if not match or not 0.1 <= float(match[1] or USUAL_SPREAD) <= WIDEST_SPREAD:
        raise UsageError(
            f"--reduction is one of bicubic, box, gaussian:S (S from 0.1 to {WIDEST_SPREAD} pixels), not {reduction!r}"
        )
    return float(match[1] or USUAL_SPREAD)


@dataclass(frozen=True)
class Degrading:
    reduction: str = option(
        "bicubic (MATLAB's imresize), box (the mean of each block), or gaussian:1.5 (a point-spread function whose σ "
        "is 1.5 of the large pixels, then box).",
        "KIND",
        default="bicubic",
    )
    noise: str = option("white, poisson (shot and read noise) or lenslet (as a Lytro's).", "KIND", default="white")
    seed: int = option("The same seed gives the same noise.", "N", int, 0)

    def __post_init__(self) -> None:
        point_spread(self.reduction)
        choose("--noise", self.noise, ("white", "poisson", "lenslet"))
        if not 0 <= self.seed < 2**63:
            raise UsageError(f"--seed lies between 0 and 2^63 - 1, not at {self.seed}")


@dataclass(frozen=True)
class Trials:
    scale: list[int] | None = option("Measure super-resolution by this factor. May be repeated.", "N", list[int])
    sigma: list[str] | None = option(
        "Measure denoising at this level, in 255ths of white or as in 12counts. May be repeated.", "S", list[str]
    )
    method: list[str] | None = option(
        "A method to run, as in planes or planes:weights=mine.safetensors. May be repeated. Default: all.",
        "NAME",
        list[str],
    )
    sr_sigma: str = option("Add this much noise after each --scale's reduction.", "S", default="0")
    grey: bool = option("Denoise grey versions of RGB scenes, as the APA paper does.", None, bool, False)
    blind: bool = option("Let the methods measure the noise, instead of telling them.", None, bool, False)


@dataclass(frozen=True)
class Scoring:
    channel: str = option(
        "What to score of RGB: all, or luma (BT.601, studio range). Default: luma for bench --scale and for "
        "--protocol basiclfsr, otherwise all.",
        "NAME",
        default="auto",
    )
    border: int = option("Leave this many pixels at each edge out of the scores.", "N", int, 0)
    protocol: str = option(
        "standard, or basiclfsr: central 5x5 views, sizes cut to a multiple of 4, luma, SSIM with a data range of 2.",
        "NAME",
        default="standard",
    )

    def __post_init__(self) -> None:
        choose("--channel", self.channel, ("auto", "all", "luma"))
        choose("--protocol", self.protocol, ("standard", "basiclfsr"))
        if self.border < 0:
            raise UsageError(f"--border cannot be negative, as {self.border} is")

    @property
    def basiclfsr(self) -> bool:
        return self.protocol == "basiclfsr"
