"""Measuring a series once for all its frames, so that it does not flicker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lftool.analysis.geometry import measure_geometry
from lftool.analysis.noise import estimate_noise
from lftool.analysis.sampling import thumbnails
from lftool.engine.job import Job
from lftool.engine.survey import Survey, intensity_scale, value_range
from lftool.errors import LFToolError
from lftool.io.lazy import window
from lftool.lightfield import LightField

CANDIDATES = 3


def survey_series(job: Job, frames: Sequence[LightField]) -> Survey:
    """The intensity scale of all frames, and the geometry and noise of a typical one that shows the scene."""
    ranges, contrasts = [], []
    for time in range(len(frames)):
        frame = frames[time]
        try:
            ranges.append(value_range(frame))
        except LFToolError as error:
            raise LFToolError(f"frame {time}: {error}") from None
        contrasts.append(contrast(frame))
        dtype = frame.dtype
        del frame  # or two would be in memory at once
    low, span = intensity_scale(LightField.of(np.reshape(ranges, (1, 1, -1, 2, 1)), dtype=dtype))
    times = showing(np.array(contrasts))
    if job.method.noise != "none" and job.sigma == "auto" and len(times) > 1:
        times = sorted(times, key=lambda time: noise_level(frames[time]))
    return replace(job.survey(frames[times[len(times) // 2]]), low=low, span=span)


def noise_level(frame: LightField) -> float:
    return estimate_noise(frame, measure_geometry(frame)).level


def typical_frame(frames: Sequence[LightField]) -> LightField:
    times = showing(np.array([contrast(frame) for frame in frames])) if len(frames) > 1 else [0]
    return frames[times[len(times) // 2]]


def showing(contrasts: np.ndarray) -> list[int]:
    """A few frames, spread over time, with about as much contrast as the best have."""
    if not contrasts.any():
        return [0]
    # Not the very best, which may be a flash.
    good = np.flatnonzero(contrasts >= np.quantile(contrasts[contrasts > 0], 0.9, method="nearest") / 2)
    return [int(part[len(part) // 2]) for part in np.array_split(good, min(CANDIDATES, len(good)))]


def contrast(frame: LightField) -> float:
    """How much neighbouring pixels of the central view have in common: about 0 for noise alone."""
    centre = (slice(n // 2, n // 2 + 1) for n in frame.grid)
    image = np.nan_to_num(thumbnails(frame.replace(pixels=window(frame.pixels, *centre)))[0, 0]).ravel()
    image -= image.mean()
    return float(np.sqrt(max(0, image[1:] @ image[:-1]) / image.size))
