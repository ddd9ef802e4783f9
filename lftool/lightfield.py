"""The light field as every part of lftool sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lftool.errors import LFToolError

Colour = Literal["rgb", "separate"]
Extra = Literal["alpha", "weight"]


class Pixels(Protocol):
    """A NumPy array, or a stand-in that reads a file when it is indexed by integers and slices."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True)
class Source:
    """Where a field came from and how it lay there, so that a result can be laid out alike."""

    path: Path
    format: str
    layout: str
    details: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else the format's writer needs, such as the names of the views."""


@dataclass(frozen=True, eq=False)
class LightField:
    """A grid of views of one scene. Build one with `LightField.of` or `lftool.read`."""

    pixels: Pixels
    """(U, V, H, W, C): view row, view column, pixel row, pixel column, channel; in the source's units and order."""
    dtype: np.dtype
    """What the pixels are rounded to when written. Results hold float32 until then."""
    white: float
    """The unit of σ (a σ of 255 is white) and the peak of PSNR."""
    colour: Colour
    """Whether the signal is red, green and blue, or channels that have nothing to do with each other."""
    extra: Extra | None = None
    """What the last channel is, if it is not signal."""
    black: float = 0.0
    pixel_size: tuple[float, float] | None = None
    """Height and width of a pixel, in `pixel_unit`."""
    pixel_unit: str | None = None
    view_order: str = "auto"
    """How the grid differs from a consistent one; "auto" leaves that to be measured."""
    source: Source | None = None
    history: tuple[Mapping[str, Any], ...] = ()
    """The steps that made these pixels, oldest first. Each can be written as JSON and has the key "step"."""

    def __post_init__(self) -> None:
        if len(self.shape) != 5 or 0 in self.shape:
            raise LFToolError(f"a light field has the shape (U, V, H, W, C) with no empty axis, not {self.shape}")
        if self.pixels.dtype.kind not in "uif":
            raise LFToolError(f"pixels must be integers or floats, not {self.pixels.dtype}")
        if self.signal_channels < 1 or (self.colour == "rgb" and self.signal_channels != 3):
            raise LFToolError(f"{self.signal_channels} channels cannot be {self.colour}; use --channels separate")
        if not 0 < self.white < np.inf:
            raise LFToolError(f"the white level must be above zero, not {self.white}")

    @classmethod
    def of(cls, pixels: ArrayLike | Pixels, **known: Any) -> "LightField":
        """A field from (U, V, H, W) or (U, V, H, W, C) pixels and any other attributes that are `known`.

        Unless told otherwise, three channels are RGB, any other number are separate, and white is `assumed_white`.
        """
        array: Any = pixels if isinstance(getattr(pixels, "dtype", None), np.dtype) else as_array(pixels)
        if len(array.shape) not in (4, 5):
            raise LFToolError(f"a light field has the shape (U, V, H, W) or (U, V, H, W, C), not {array.shape}")
        if len(array.shape) == 4:
            array = np.asarray(array)[..., None]
        dtype = np.dtype(known.pop("dtype", array.dtype)).newbyteorder("=")
        signal = array.shape[4] - (known.get("extra") is not None)
        if "white" not in known:
            known["white"] = assumed_white(array, dtype)
        known.setdefault("colour", "rgb" if signal == 3 else "separate")
        return cls(array, dtype, **known)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape)

    @property
    def grid(self) -> tuple[int, int]:
        return self.shape[0], self.shape[1]

    @property
    def centre(self) -> tuple[int, int]:
        """The central view. That of an even grid is above and left of the middle."""
        return (self.shape[0] - 1) // 2, (self.shape[1] - 1) // 2

    @property
    def size(self) -> tuple[int, int]:
        return self.shape[2], self.shape[3]

    @property
    def channels(self) -> int:
        return self.shape[4]

    @property
    def signal_channels(self) -> int:
        """The number of leading channels that are neither alpha nor weight."""
        return self.channels - (self.extra is not None)

    @property
    def channel_groups(self) -> list[slice]:
        """The signal channels that belong together: all three of RGB, or else each by itself."""
        return [slice(0, 3)] if self.colour == "rgb" else [slice(c, c + 1) for c in range(self.signal_channels)]

    def replace(self, **changes: Any) -> "LightField":
        return replace(self, **changes)

    def after(self, step: Mapping[str, Any], pixels: Pixels) -> "LightField":
        """The field that `step` made of this one: the same scene, with new `pixels` that may be of another size."""
        size = self.pixel_size and (
            self.pixel_size[0] * self.size[0] / pixels.shape[2],
            self.pixel_size[1] * self.size[1] / pixels.shape[3],
        )
        return replace(self, pixels=pixels, pixel_size=size, history=(*self.history, step))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.pixels[:], dtype=dtype, copy=copy or None)

    def __repr__(self) -> str:
        return f"<LightField {'x'.join(map(str, self.shape))} {self.dtype} {self.colour}>"


def is_tensor(pixels: Any) -> bool:
    return hasattr(pixels, "new_tensor")


def as_array(pixels: Any) -> np.ndarray:
    """Nested lists, or a torch tensor on any device, as an array."""
    if is_tensor(pixels):
        pixels = pixels.detach().cpu()
        return (pixels.float() if str(pixels.dtype) == "torch.bfloat16" else pixels).numpy()
    try:
        return np.asarray(pixels)
    except ValueError:
        raise LFToolError("the views of a light field must all have the same shape") from None


def is_wide_integer(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize > 2


def assumed_white(pixels: Pixels, dtype: np.dtype) -> float:
    """The dtype's white. Wide integers seldom fill their type, so theirs is that of the bytes the central view uses."""
    if not is_wide_integer(dtype) or pixels.dtype.kind not in "iu" or 0 in pixels.shape:
        return default_white(dtype)
    rows, columns, height, width, _ = pixels.shape
    brightest = int(pixels[rows // 2, columns // 2, :: height // 1024 + 1, :: width // 1024 + 1].max())
    return min(256.0 ** -(-max(brightest, 1).bit_length() // 8) - 1, default_white(dtype))


def default_white(dtype: np.dtype) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def to_dtype(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`values` in the same units, rounded and clipped as far as `dtype` needs."""
    if values.dtype == dtype:
        return values
    if dtype.kind == "f":
        limit = np.finfo(dtype).max
        return (values.clip(-limit, limit) if dtype.itemsize == 2 else values).astype(dtype)
    limits = np.iinfo(dtype)
    rounded = np.rint(values, dtype=np.float32 if dtype.itemsize <= 2 else np.float64)
    top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return rounded.clip(limits.min, top, out=rounded).astype(dtype)
