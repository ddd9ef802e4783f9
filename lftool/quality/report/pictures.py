"""The small pictures that a report keeps of each result, once the result itself is gone."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from lftool.lightfield import LightField
from lftool.quality.scoring import Pair

CROP = 48
THUMB = 192
"""The greatest width at which a picture is shown."""
HEAT = np.array([(0, 0, 4), (66, 10, 104), (147, 38, 103), (221, 81, 58), (252, 165, 10), (252, 255, 164)])


@dataclass(frozen=True)
class Closeups:
    """Data URLs of PNGs."""

    crops: list[str]
    epis: dict[str, str]
    """By direction."""


class Framing:
    """Where a scene's pictures are taken and how bright they are. Only the reference decides, to favour no method."""

    def __init__(self, pair: Pair, degraded: LightField | None = None, scale: int = 1) -> None:
        view = pair.read(*pair.centre)[1].astype(np.float32) / np.float32(pair.whites[1])
        self.rgb, self.centre, self.border, self.size = pair.rgb, pair.centre, pair.scoring.border, pair.size
        self.side = min(CROP, *pair.size)
        self.corners = detailed_corners(view.mean(2), self.side)
        (u, v), (rows, columns) = pair.centre, pair.grid
        self.lines = {}
        """Where each EPI starts."""
        if columns > 1:
            self.lines["Horizontal"] = busiest_line(change(pair, (u, v), (u, v + 1)), self.side)
        if rows > 1:
            self.lines["Vertical"] = busiest_line(change(pair, (u, v), (u + 1, v)).T, self.side)[::-1]
        low, high = np.quantile(view, (0.001, 0.999)).tolist()
        # Microscopy often fills a small part of its range.
        self.stretched = high > low and not (high - low > 0.4 and high <= 1.5)
        self.range = (low, high) if self.stretched else (0.0, 1.0)
        self.overview = data_url(thumbnail(self.picture(view)))
        self.reference = self.closeups(pair.fields[1], pair.whites[1])
        self.degraded = degraded and self.closeups(degraded, degraded.white, scale)

    def picture(self, values: np.ndarray) -> Image.Image:
        shade = (values if self.rgb else values.mean(2)) - self.range[0]
        return Image.fromarray(np.rint(255 * (shade / (self.range[1] - self.range[0])).clip(0, 1)).astype(np.uint8))

    def closeups(self, field: LightField, white: float, scale: int = 1) -> Closeups:
        """The pixels of a field that is `scale` times smaller than the reference are repeated."""

        def url(values: np.ndarray) -> str:
            return data_url(self.picture(np.nan_to_num(values[..., : field.signal_channels] / white)))

        def spans(corner: tuple[int, int]) -> np.ndarray:
            return (np.array(corner)[:, None] + self.border + np.arange(self.side)) // scale

        def epi(direction: str, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
            if direction == "Horizontal":
                return field.pixels[self.centre[0], :, int(ys[0])][:, xs]
            return field.pixels[:, self.centre[1], :, int(xs[0])][:, ys]

        view = field.pixels[self.centre]
        crops = [url(view[np.ix_(*spans(corner))]) for corner in self.corners]
        return Closeups(crops, {direction: url(epi(direction, *spans(at))) for direction, at in self.lines.items()})


@dataclass(frozen=True, eq=False)
class Exhibit:
    framing: Framing
    closeups: Closeups
    error: np.ndarray
    """The central view's root mean square error in the scored channels, in 255ths of white, at a thumbnail's size."""

    @classmethod
    def of(cls, pair: Pair, framing: Framing) -> "Exhibit":
        squares = np.square(np.subtract(*pair.planes(pair.read(*pair.centre)))).mean(0, dtype=np.float32)
        error = 255 * np.sqrt(np.asarray(thumbnail(Image.fromarray(squares))))
        return cls(framing, framing.closeups(pair.fields[0], pair.whites[0]), error)


def detailed_corners(view: np.ndarray, side: int) -> list[tuple[int, int]]:
    """The square with the most fine detail along both axes, and the best one well apart from it if there is room."""
    padded = np.pad(view, 1, "edge")
    along = [np.abs(np.diff(padded, 2, 0))[:, 1:-1], np.abs(np.diff(padded, 2, 1))[1:-1]]
    sums = [np.pad(each.cumsum(0, np.float64).cumsum(1), ((1, 0), (1, 0))) for each in along]
    boxes = [s[side:, side:] - s[side:, :-side] - s[:-side, side:] + s[:-side, :-side] for s in sums]
    detail, apart = np.abs(boxes[0] * boxes[1]), max(side, min(view.shape) // 4)
    corners: list[tuple[int, int]] = []
    while len(corners) < 2 and detail.max() >= 0:
        y, x = divmod(int(detail.argmax()), detail.shape[1])
        detail[max(y - apart + 1, 0) : y + apart, max(x - apart + 1, 0) : x + apart] = -1
        corners.append((y, x))
    return corners


def change(pair: Pair, one: tuple[int, int], other: tuple[int, int]) -> np.ndarray:
    """How far two of the reference's views differ, pixel by pixel."""
    return np.abs(np.subtract(pair.read(*one)[1], pair.read(*other)[1], dtype=np.float32)).mean(2)


def busiest_line(values: np.ndarray, length: int) -> tuple[int, int]:
    """The start of the part of a row with the largest sum."""
    sums = np.pad(values.cumsum(1), ((0, 0), (1, 0)))
    parts = sums[:, length:] - sums[:, :-length]
    return divmod(int(parts.argmax()), parts.shape[1])


def thumbnail(image: Image.Image) -> Image.Image:
    image.thumbnail((THUMB, 2 * THUMB), Image.Resampling.BOX)
    return image


def heat_picture(shares: np.ndarray) -> str:
    """Values from 0 to 1, from black through purple and orange to pale yellow."""
    image = Image.fromarray(np.rint(63 * shares.clip(0, 1)).astype(np.uint8))
    image.putpalette(blend(HEAT, np.linspace(0, 1, 64)).tobytes())
    return data_url(image)


def blend(colours: np.ndarray, shares: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(colours))
    return np.stack([np.interp(shares, stops, channel) for channel in colours.T], -1).round().astype(np.uint8)


def data_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
