"""The geometry of the report's charts, in the units of their SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lftool.quality.metrics import finite, mean_psnr
from lftool.quality.report.pictures import blend
from lftool.quality.results import Mean, Result
from lftool.quality.tables import shown

LEFT, RIGHT, TOP, BOTTOM = 52, 400, 12, 232
DIVERGING = np.array([(222, 120, 60), (247, 247, 247), (90, 155, 210)])


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]
    """Evenly spaced on the page, from one end of the axis to the other."""
    start: float
    end: float
    logarithmic: bool = False

    def at(self, value: float) -> float:
        first, here, last = (math.log(x) if self.logarithmic else x for x in (self.ticks[0], value, self.ticks[-1]))
        return round(self.start + (self.end - self.start) * (here - first) / (last - first), 1)


@dataclass(frozen=True)
class Series:
    name: str
    note: str
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: list[Series]


def round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, or of 0.5, 0.2, 0.1."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= value)


def time_chart(means: Sequence[Mean]) -> Chart | None:
    series = [
        Series(mean.method, f"{quality:.2f} dB, {shown('seconds', seconds)} s", [(seconds, quality)])
        for mean in means
        if (seconds := mean.figures["seconds"]) and (quality := finite(mean.figures["psnr"])) is not None
    ]
    if not series:
        return None
    times, qualities = np.array([each.points[0] for each in series]).T
    decades = range(math.floor(math.log10(times.min() / 1.1)), math.ceil(math.log10(times.max() * 1.1)) + 1)
    step = round_up(max(np.ptp(qualities), 0.5) / 5)
    levels = range(math.floor(qualities.min() / step - 0.2), math.ceil(qualities.max() / step + 0.2) + 1)
    x = Axis("Seconds a scene", [10.0**n for n in decades], LEFT, RIGHT, logarithmic=True)
    return Chart(x, Axis("Mean PSNR, dB", [n * step for n in levels], BOTTOM, TOP), series)


def parallax_chart(results: Sequence[Result]) -> Chart | None:
    series = [
        Series(result.method, f"area {curve.area:.3f}", list(zip(curve.recall, curve.precision, strict=True)))
        for result in results
        if result.scores and (curve := result.scores.parallax)
    ]
    ticks = np.linspace(0, 1, 6).tolist()
    return Chart(Axis("Recall", ticks, LEFT, RIGHT), Axis("Precision", ticks, BOTTOM, TOP), series) if series else None


def heat_maps(grids: Mapping[str, np.ndarray]) -> tuple[dict[str, np.ndarray], float]:
    """Colours (U, V, 3) for how far each view's PSNR lies from its field's mean, and the dB that give full colour."""
    with np.errstate(invalid="ignore"):
        offsets = {name: np.nan_to_num(grid - mean_psnr(grid), nan=0, posinf=np.inf) for name, grid in grids.items()}
    reach = round_up(max(0.2, *(np.abs(each[np.isfinite(each)]).max(initial=0) for each in offsets.values())))
    return {name: blend(DIVERGING, (0.5 + each / reach / 2).clip(0, 1)) for name, each in offsets.items()}, reach
