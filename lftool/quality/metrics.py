"""Scoring a result against its reference: PSNR, SSIM, SSIM of the epipolar-plane images, and parallax."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lftool.cores import usable_cores
from lftool.engine.blas import one_blas_thread
from lftool.errors import LFToolError
from lftool.lightfield import LightField
from lftool.quality import parallax
from lftool.quality.options import Scoring
from lftool.quality.scoring import Pair, doubt_white_of_one
from lftool.quality.ssim import Window, gaussian_window, scratch, ssim_map, uniform_window

MOST_THREADS = 8
PIECE = 1 << 17
"""About how many pixels are worked on at a time."""


@dataclass(frozen=True)
class Conventions:
    """What a score means. Scores compare only where these agree."""

    channel: str
    peak: float
    """PSNR's peak: the reference's white level."""
    ssim_range: float
    ssim_window: int
    border: int
    protocol: str

    def __str__(self) -> str:
        channel = {"luma": "luma (BT.601, studio range)", "rgb": "RGB"}.get(self.channel, self.channel)
        crop = f"{self.border} pixels cropped from each edge" if self.border else "no border cropped"
        window = f"{self.ssim_window}x{self.ssim_window} Gaussian window"
        span = f"{self.peak:g}" if self.ssim_range == self.peak else f"{self.ssim_range / self.peak:g} x {self.peak:g}"
        protocol = "; BasicLFSR's protocol" if self.protocol == "basiclfsr" else ""
        return f"{channel}; PSNR peak {self.peak:g}; SSIM range {span}, {window}; {crop}{protocol}"


@dataclass(frozen=True, eq=False)
class Scores:
    view_psnr: np.ndarray
    """(U, V) in dB; infinite where a view equals the reference's."""
    view_ssim: np.ndarray
    epi_ssim: float | None
    """None for a single view."""
    parallax: parallax.Parallax | None
    """None if the reference shows no parallax."""
    size: tuple[int, int]
    conventions: Conventions

    @property
    def psnr(self) -> float:
        return mean_psnr(self.view_psnr)

    @property
    def ssim(self) -> float:
        return float(self.view_ssim.mean())

    @property
    def identical_views(self) -> int:
        return int(np.isinf(self.view_psnr).sum())

    def figures(self) -> dict[str, float | None]:
        return {
            "psnr": self.psnr,
            "psnr_min": float(self.view_psnr.min()),
            "psnr_max": float(self.view_psnr.max()),
            "ssim": self.ssim,
            "ssim_min": float(self.view_ssim.min()),
            "ssim_max": float(self.view_ssim.max()),
            "epi_ssim": self.epi_ssim,
            "parallax_area": self.parallax.area if self.parallax else None,
        }

    def as_json(self) -> dict[str, Any]:
        """Plain data for strict JSON: the infinite PSNR of equal pictures is None."""
        curve = self.parallax and {
            "true_threshold": parallax.TRUE_THRESHOLD,
            **{key: getattr(self.parallax, key).round(5).tolist() for key in ("thresholds", "precision", "recall")},
        }
        return {
            **{name: finite(value) for name, value in self.figures().items()},
            "identical_views": self.identical_views,
            "grid": list(self.view_psnr.shape),
            "size": list(self.size),
            "conventions": vars(self.conventions).copy(),
            "per_view": {"psnr": [list(map(finite, row)) for row in self.view_psnr], "ssim": self.view_ssim.tolist()},
            "parallax": curve,
        }


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def mean_psnr(values: np.ndarray) -> float:
    """The mean of those that are finite, so that one unlit view cannot make a whole field's infinite."""
    differing = values[np.isfinite(values)]
    return float(differing.mean()) if differing.size else math.inf


def decibels(mean_square: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return -10 * np.log10(mean_square)


def psnr(result: LightField | np.ndarray, reference: LightField | np.ndarray, peak: float | None = None) -> float:
    """The mean over views, on all channels. With a `peak` both fields are in its units; without, in their own."""
    known = {} if peak is None else {"white": peak}
    pair = Pair(as_field(result).replace(**known), as_field(reference).replace(**known), Scoring())
    views = [np.square(np.subtract(*pair.planes(pair.read(u, v)))).mean() for u, v in np.ndindex(pair.grid)]
    require_finite(pair, np.reshape(views, pair.grid))
    return mean_psnr(decibels(np.array(views, np.float64)))


def evaluate(
    result: LightField | np.ndarray, reference: LightField | np.ndarray, *, geometry: bool = True, **scoring: Any
) -> Scores:
    """Score `result`, neither rounded nor clipped. `scoring` holds the fields of `Scoring`.

    Without `geometry`, EPI SSIM and the parallax curve are left out, which more than halves the time.
    """
    return score(Pair(as_field(result), as_field(reference), Scoring(**scoring)), geometry)


def as_field(field: LightField | np.ndarray) -> LightField:
    return field if isinstance(field, LightField) else LightField.of(field)


@one_blas_thread
def score(pair: Pair, geometry: bool = True) -> Scores:
    (rows, columns), (height, width) = pair.grid, pair.size
    window, data_range = gaussian_window(min(11, height, width)), 2 if pair.scoring.basiclfsr else 1
    centre = pair.planes(pair.read(*pair.centre)) if geometry else []
    squares, similarity = np.zeros((2, rows, columns))

    def views(u: int, some: slice) -> np.ndarray:
        counts = np.zeros((2, parallax.BINS), np.int64)
        for new, (a, b) in bands(pair, pair.read(u, some), len(window) - 1):
            for x, y in zip(a, b, strict=True):
                index = ssim_map(x, y, window, (1, 2), data_range, sample=pair.scoring.basiclfsr)
                similarity[u, some] += index.sum((1, 2))
            a, b = (planes[:, :, new.start - new.stop :] for planes in (a, b))
            error = np.subtract(a, b, out=scratch.take(*a.shape))
            squares[u, some] += np.square(error, out=error).sum((2, 3)).mean(0)
            if geometry:
                a, b = a - centre[0][:, None, new], b - centre[1][:, None, new]
                counts += parallax.count_differences(a, b)
        return counts

    step = min(max(1, PIECE // (height * width)), columns)  # small views go a few at a time
    jobs = [(u, slice(v, v + step)) for u in range(rows) for v in range(0, columns, step)]
    counts = reduce(np.add, in_parallel(views, jobs, step * height * width))
    require_finite(pair, squares)
    if geometry:
        counts[0, 0] -= centre[0].size  # the central view against itself
    peak, channels = pair.whites[1], 1 if pair.luma else pair.fields[1].signal_channels
    if peak == 1:
        doubt_white_of_one(pair.read(*pair.centre)[1], "PSNR's peak")
    return Scores(
        decibels(squares / (height * width)),
        similarity / (channels * (height - len(window) + 1) * (width - len(window) + 1)),
        epi_ssim(pair) if geometry else None,
        parallax.curve(counts),
        pair.size,
        Conventions(pair.channel, peak, peak * data_range, len(window), pair.scoring.border, pair.scoring.protocol),
    )


def epi_ssim(pair: Pair) -> float | None:
    """The mean of the horizontal (v, x) slices' SSIM and the vertical (u, y) slices', each with the true range."""

    def line(u: int | slice, v: int | slice, window: Window, axis: int) -> float:
        total, count = 0.0, 0
        for _, (a, b) in bands(pair, pair.read(u, v), len(window) - 1 if axis == 1 else 0):
            for x, y in zip(a, b, strict=True):
                index = ssim_map(x, y, window, (0, axis), sample=True)
                total, count = total + float(index.sum()), count + index.size
        return total / count

    (rows, columns), (height, width), every = pair.grid, pair.size, slice(None)
    directions: list[list[Any]] = [
        [(u, every, epi_window(columns, width), 2) for u in range(rows if columns > 1 else 0)],
        [(every, v, epi_window(rows, height), 1) for v in range(columns if rows > 1 else 0)],
    ]
    means = [np.mean(list(in_parallel(line, lines, height * width))) for lines in directions if lines]
    return float(np.mean(means)) if means else None


def epi_window(views: int, pixels: int) -> Window:
    """The largest odd square up to 7x7 that fits a slice; 2x2 for two views."""
    side = min(7, views, pixels)
    return uniform_window(side - (side > 2 and side % 2 == 0))


def bands(pair: Pair, parts: list[np.ndarray], overlap: int) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """Views (N, H, W, C) as planes, in bands that share `overlap` rows, each with the rows that it is first to hold."""
    count, height, width, _ = parts[0].shape
    step = max(PIECE // (count * width), 4 * overlap, 1)
    for top in range(0, height - overlap, step):
        bottom = min(top + step + overlap, height)
        yield slice(top and top + overlap, bottom), pair.planes([part[:, top:bottom] for part in parts])


def in_parallel(work: Callable[..., Any], jobs: list[Any], pixels: int) -> Iterator[Any]:
    def run(job: Any) -> Any:
        with np.errstate(invalid="ignore", over="ignore"):
            return work(*job)

    # With few pixels at a time, threads would mostly wait for the interpreter.
    with ThreadPoolExecutor(min(usable_cores(), MOST_THREADS) if pixels > PIECE // 4 else 1) as pool:
        yield from pool.map(run, jobs)


def require_finite(pair: Pair, per_view: np.ndarray) -> None:
    for u, v in np.argwhere(~np.isfinite(per_view)):
        which = "result" if np.isfinite(pair.read(int(u), int(v))[1]).all() else "reference"
        raise LFToolError(
            f"view {u},{v} of the {which} holds NaN or infinite values, which have no score; "
            "fill them, or leave them out with --crop or --views"
        )
