"""What is compared when two fields are scored: which views, pixels and channels, and in what units."""

import logging
from threading import Lock
from typing import Any

import numpy as np

from lftool.colour import LUMA, STUDIO_BLACK, STUDIO_SPAN
from lftool.errors import LFToolError
from lftool.io.lazy import window
from lftool.io.output import FAR_ABOVE_WHITE
from lftool.lightfield import LightField, is_wide_integer
from lftool.quality.options import Scoring

log = logging.getLogger(__name__)

GREY = np.array([0.2989, 0.5870, 0.1140], np.float32)
"""MATLAB's rgb2gray, as the APA paper uses it."""


def protocol_part(field: LightField, scoring: Scoring, multiple: int = 4) -> LightField:
    """The part of `field` that the protocol keeps."""
    if not scoring.basiclfsr:
        return field
    if min(field.size) < multiple:
        raise LFToolError(f"views of {by(field.size)} pixels are too small for --protocol basiclfsr")
    views = [slice(max(n - 5, 0) // 2, max(n - 5, 0) // 2 + 5) for n in field.grid]
    return field.replace(pixels=window(field.pixels, *views, *(slice(n - n % multiple) for n in field.size)))


class Pair:
    """A result and its reference, lined up pixel for pixel, with white at one."""

    def __init__(self, result: LightField, reference: LightField, scoring: Scoring) -> None:
        self.fields = result, reference = protocol_part(result, scoring), protocol_part(reference, scoring)
        if result.grid != reference.grid:
            smaller = by(np.minimum(result.grid, reference.grid))
            raise LFToolError(
                f"the result has {by(result.grid)} views and the reference {by(reference.grid)}; "
                f"--views {smaller} scores the central ones"
            )
        if result.signal_channels != reference.signal_channels:
            raise LFToolError(
                f"the result has {result.signal_channels} channels and the reference {reference.signal_channels}"
            )
        whole = common_size(result.size, reference.size)
        if 2 * scoring.border >= min(whole):
            raise LFToolError(f"--border {scoring.border} leaves nothing of views of {by(whole)} pixels")
        self.scoring, self.grid = scoring, reference.grid
        self.size = whole[0] - 2 * scoring.border, whole[1] - 2 * scoring.border
        if whole != reference.size:
            log.info("the reference is cut to the result's %s pixels, at the bottom and right", by(whole))
        self.centre = reference.centre
        self.rgb = reference.colour == "rgb"
        self.luma = self.rgb and (scoring.channel == "luma" or (scoring.channel == "auto" and scoring.basiclfsr))
        self.reading = Lock()
        self.whites = common_units(self)

    @property
    def channel(self) -> str:
        count = self.fields[1].signal_channels
        return "luma" if self.luma else "rgb" if self.rgb else "grey" if count == 1 else f"{count} channels"

    def read(self, u: int | slice, v: int | slice) -> list[np.ndarray]:
        """The scored pixels (..., H, W, C) of these views of both fields, as they are stored."""
        area = [slice(self.scoring.border, self.scoring.border + n) for n in self.size]
        with self.reading:
            return [np.asarray(f.pixels[(u, v, *area)])[..., : f.signal_channels] for f in self.fields]

    def planes(self, parts: list[np.ndarray]) -> list[np.ndarray]:
        """What `read` gave, or a piece of it, as float32 (C, ..., H, W) in the scored channels."""
        if self.luma:
            weights = [LUMA * np.float32(STUDIO_SPAN / white) for white in self.whites]
            return [(p.astype(np.float32) @ w + STUDIO_BLACK)[None] for p, w in zip(parts, weights, strict=True)]
        both = zip(parts, self.whites, strict=True)
        return [np.divide(np.moveaxis(part, -1, 0), white, dtype=np.float32, order="C") for part, white in both]


def common_size(result: tuple[int, int], reference: tuple[int, int]) -> tuple[int, int]:
    """The result's size, if it is the reference's less what a reduction had to cut from the bottom and right."""
    if any(result == (reference[0] // scale * scale, reference[1] // scale * scale) for scale in range(1, 9)):
        return result
    scale = round(reference[0] / result[0])
    advice = f"; enlarge it first with lftool sr --scale {scale}" if scale > 1 else ""
    raise LFToolError(f"the result's views have {by(result)} pixels and the reference's {by(reference)}{advice}")


def common_units(pair: Pair) -> tuple[float, float]:
    """The white level of each field. Floats and wide integers that state none may be in the other's units."""
    result, reference = pair.fields
    own = result.white, reference.white
    doubts = [2 * (field.white == 1) + is_wide_integer(field.dtype) for field in pair.fields]
    if own[0] == own[1] or not any(doubts):
        return own
    sums = [float(np.abs(part, dtype=np.float64).sum()) for part in pair.read(*pair.centre)]
    if not all(0 < total < np.inf for total in sums):
        return own
    apart = np.log(sums[0] / sums[1])
    if abs(apart - np.log(own[0] / own[1])) <= abs(apart):
        return own
    doubted, white = ("result", own[1]) if doubts[0] >= doubts[1] else ("reference", own[0])
    log.info("the %s is in the other field's units, with white at %g", doubted, white)
    return white, white


def doubt_white_of_one(pixels: np.ndarray, role: str) -> None:
    """Floats that state no white level are taken to have it at one, which is wrong for those in 0..255."""
    if (brightest := pixels.max()) > FAR_ABOVE_WHITE:
        log.warning("values reach %g but white, %s, is 1; give --white if it is not", brightest, role)


def as_grey(field: LightField) -> LightField:
    if field.colour != "rgb":
        return field
    pixels = np.empty((*field.shape[:4], 1), np.float32)
    for view in np.ndindex(field.grid):
        pixels[view][..., 0] = field.pixels[view][..., :3].astype(np.float32) @ GREY
    return field.replace(pixels=pixels, dtype=pixels.dtype, colour="separate", extra=None)


def by(sides: Any) -> str:
    return "x".join(map(str, sides))
