"""All that is measured of a field before a method runs on it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from lftool.analysis.geometry import Geometry, measure_geometry
from lftool.analysis.noise import clip_limits, estimate_noise, without_unshared_texture
from lftool.analysis.noise_model import NoiseModel
from lftool.analysis.sampling import central_first
from lftool.engine.arrange import FEW, REACH, WARY
from lftool.engine.blas import one_blas_thread
from lftool.errors import LFToolError, UsageError
from lftool.io.lazy import BAND_BYTES
from lftool.lightfield import LightField, default_white, is_wide_integer
from lftool.method import Method, Task
from lftool.sigma import parse_sigma

log = logging.getLogger(__name__)

NOTICEABLE = 1 / 255
"""Below this σ, as a share of the intensity scale, a field counts as clean."""
GRAIN = 0.4 / 255
"""Even clean pictures measure about this much noise, a little over 8-bit rounding. Enlarging leaves it in."""


@dataclass(frozen=True)
class Survey:
    low: float
    span: float
    """The one intensity scale of all views and tiles: networks see `low` as 0 and `low + span` as 1."""
    geometry: Geometry
    noise: NoiseModel
    limits: tuple[float, float] | None
    """The levels at which the noise was clipped."""
    apart: bool = False
    """Whether the views differ by more than noise and a small disparity explain, where few disparities were found."""


@one_blas_thread
def survey(field: LightField, method: Method, sigma: float | str | NoiseModel) -> Survey:
    low, span = intensity_scale(field)
    given = sigma if isinstance(sigma, NoiseModel) else parse_sigma(sigma, field.white)
    noiseless = method.noise == "none" or given == 0
    geometry = measure_geometry(field) if method.uses_views or not noiseless else Geometry.plain(field)
    if geometry.order != "as-is":
        geometry = geometry.upright()
    if method.uses_views:
        report_geometry(geometry)
    if noiseless:
        return Survey(low, span, geometry, NoiseModel.uniform(field, 0), None)
    noise = find_noise(field, geometry, given, method.task)
    if method.task == "sr" and given is None:
        noise = beyond(noise, GRAIN * span)
    found = Survey(low, span, geometry, noise, clip_limits(field))
    if method.uses_views and len(geometry.disparities) < FEW and noise.level >= NOTICEABLE * span:
        return replace(found, apart=are_apart(field, found))
    return found


def are_apart(field: LightField, found: Survey) -> bool:
    """Judged on the middle of the central views."""
    import torch

    from lftool.engine.agreement import agreement

    geometry, (u, v) = found.geometry, central_first(found.geometry.lit)[0]
    near = np.s_[max(u - 1, 0) : u + 2, max(v - 1, 0) : v + 2]
    if geometry.lit[near].size < 2 or not geometry.lit[near].all():
        return False
    rows, columns = (slice(max(0, n // 2 - 64), n // 2 + 64) for n in field.size)
    views = [
        [field.pixels[a, b, rows, columns, field.channel_groups[0]] for a, b in row]
        for row in geometry.index[near].tolist()
    ]
    pixels = (np.array(views, float) - geometry.floor) / (found.span * geometry.gain[near][..., None, None, None])
    sigma = float(np.sqrt(np.mean(np.square(found.noise.typical[field.channel_groups[0]] / found.span))))
    return bool(agreement(torch.from_numpy(pixels).float(), sigma, REACH["denoise"], WARY, 1).mean() < 0.85)


def beyond(noise: NoiseModel, level: float) -> NoiseModel:
    """The noise that is left if as much as `level` is taken to be part of the picture."""
    sigma, typical = (np.sqrt(np.maximum(x - level, 0)) * np.sqrt(x + level) for x in (noise.sigma, noise.typical))
    return NoiseModel(noise.brightness, sigma, typical)


def intensity_scale(field: LightField) -> tuple[float, float]:
    """A usual range (0 to 1, 255 or 65535) if the pixels fill a fair part of it, or else the range of the pixels."""
    if field.pixels.dtype == np.uint8:
        return 0.0, 255.0
    least, most = value_range(field)
    own = default_white(field.dtype)
    for nominal in (own, 255.0, 65535.0) if field.dtype.kind == "f" or is_wide_integer(field.dtype) else (own,):
        # Unclipped noise reaches well past black and white.
        if field.dtype == np.uint8 or (-1.5 * nominal < least and most < 2.5 * nominal and most - least > nominal / 4):
            return 0.0, nominal
    return least, most - least or own


def value_range(field: LightField) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    rows = max(1, BAND_BYTES // 8 // (field.size[1] * field.channels))
    for u, v, band in np.ndindex(*field.grid, -(-field.size[0] // rows)):
        view = field.pixels[u, v, band * rows : (band + 1) * rows]
        ends = float(view.min()), float(view.max())
        if not all(abs(end) < 1e37 for end in ends):
            y, x, _ = np.argwhere(~(abs(view.astype(np.float64)) < 1e37))[0]
            if np.isfinite(ends).all():
                raise LFToolError(f"view ({u}, {v}) has values beyond 1e37, too large to compute with; scale them down")
            raise LFToolError(
                f"view ({u}, {v}) has NaN or infinite pixels, the first at row {band * rows + y}, column {x}; "
                "replace them, for example with numpy.nan_to_num"
            )
        if field.extra:
            ends = float(view[..., :-1].min()), float(view[..., :-1].max())
        least, most = min(least, ends[0]), max(most, ends[1])
    return least, most


def report_geometry(geometry: Geometry) -> None:
    if geometry.order != "as-is":
        log.info("view order: %s; restoring in the corrected order and keeping yours in the result", geometry.order)
    if dark := int(np.count_nonzero(~geometry.lit)):
        log.info("%d of %d views do not show the scene and are kept apart from the others", dark, geometry.lit.size)


def find_noise(field: LightField, geometry: Geometry, given: float | NoiseModel | None, task: Task) -> NoiseModel:
    if isinstance(given, NoiseModel):
        if given.sigma.shape[:2] != field.grid or given.sigma.shape[3] != field.signal_channels:
            raise UsageError("the noise model was made for another grid or other channels than this field has")
        return given
    measured = estimate_noise(field, geometry)
    if task == "sr":  # Most fields to enlarge are nearly clean, so it is the safer mistake to take noise for texture.
        measured = without_unshared_texture(measured, field, geometry)
    unit = field.white / 255
    if given is None:
        parts = "opponent colours" if field.colour == "rgb" else "channels"
        each = f"; by {parts}: " + ", ".join(f"{s / unit:.3g}" for s in measured.typical)
        each = each if field.signal_channels > 1 else ""
        counts = f" ({measured.level:.3g} counts)" if field.white not in (1, 255) else ""
        log.info("noise: sigma %.3g%s%s", measured.level / unit, counts, each)
        return measured
    if not measured.level / 3 <= given <= measured.level * 3:
        log.warning(
            "--sigma is %.3g but the noise measures %.3g, in 255ths of a white of %g; leave --sigma out to use what "
            "is measured, or give --white if that is wrong",
            given / unit,
            measured.level / unit,
            field.white,
        )
    return NoiseModel.uniform(field, given)
