"""What a method declares about itself, and what the engine hands it. Importing this does not import torch."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lftool.errors import UsageError

if TYPE_CHECKING:
    import torch

    from lftool.train.learner import Learner, Lesson

Task = Literal["sr", "denoise"]
DEFAULT_METHOD: Mapping[Task, str] = {"sr": "planes", "denoise": "planes"}
SCALES = (2, 3, 4, 8)


@dataclass(frozen=True)
class Option:
    """A method's own setting. Its type is that of its default."""

    name: str
    default: bool | int | float | str
    help: str
    choices: tuple[str, ...] = ()
    minimum: float = float("-inf")
    maximum: float = float("inf")

    def parse(self, value: Any) -> bool | int | float | str:
        """`value`, which may be text from the command line, as this option's type."""
        kind, text = type(self.default), str(value)
        try:
            parsed = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise UsageError(f"option {self.name} takes a {kind.__name__}, not {text!r}") from None
        if self.choices and parsed not in self.choices:
            raise UsageError(f"option {self.name} is one of {', '.join(self.choices)}, not {text!r}")
        if not isinstance(parsed, str) and not self.minimum <= parsed <= self.maximum:
            raise UsageError(f"option {self.name} lies between {self.minimum:g} and {self.maximum:g}, not at {text}")
        return parsed


@dataclass(frozen=True)
class Setup:
    """What a method's `load` is given."""

    scale: int
    """One of the method's scales, or 1 for denoising."""
    device: "torch.device"
    dtype: "torch.dtype"
    """What the bulk of the network may compute in. It is float32 unless the method allows bfloat16."""
    weights: Path | None
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Tile:
    """A part of a field, as a network is given it."""

    pixels: "torch.Tensor"
    """(U, V, H, W, C) float32, from about 0 to about 1, on a consistent grid. It must not be changed."""
    sigma: "torch.Tensor"
    """The noise's standard deviation in the units of `pixels`. It broadcasts to them, and is (C,) unless the method
    takes a noise map."""
    view: tuple[int, int] | None = None
    """The only view that is wanted. A network may then return just that one, as a 1x1 grid."""
    pulse: Callable[[float], None] = lambda share: None
    """A slow network calls this with the share of its work that is done, to show progress and allow cancelling."""

    def part(self, start: float, stop: float) -> Callable[[float], None]:
        """The pulse for a step that takes the work from the share `start` to `stop`."""
        return lambda share: self.pulse(start + share * (stop - start))


Network = Callable[[Tile], "torch.Tensor"]
"""Returns float32 (U, V, H * scale, W * scale, C)."""


def resolved(function: Any) -> Any:
    """A method's `load` or `train` as a function."""
    return pkgutil.resolve_name(function) if isinstance(function, str) else function


@dataclass(frozen=True, eq=False)
class Method:
    """One way of doing one task. Files, colour, devices, tiles and progress are the engine's work."""

    name: str
    task: Task
    summary: str
    load: str | Callable[[Setup], Network]
    """Makes the network. Written as "module:function", it is not imported until the method is run."""
    scales: tuple[int, ...] = (1,)
    """The network's own scales; the engine chains and reduces them to reach the others."""
    min_grid: tuple[int, int] = (1, 1)
    uses_views: bool = True
    """Whether a view's result depends on other views. If so the engine orders, aligns and screens them first."""
    aligned: bool = True
    """Whether the engine may shift the views to take out a wide disparity."""
    colour: Literal["each", "luma", "opponent"] = "each"
    """What the network sees of RGB: one channel at a time, the luma alone, or three orthonormal opponent colours.
    Any other channel always comes alone."""
    noise: Literal["none", "level", "map"] = "none"
    reach: int | Callable[[float], int] = 0
    """The margin that a tile needs, in input pixels, or a function of σ (in the units of a tile) that gives it."""
    block: int = 1
    """A tile's origin and size are multiples of this."""
    bytes_per_pixel: int = 64
    """The network's peak working memory in float32, for each input pixel of each view."""
    bfloat16: bool = False
    weights: Mapping[int, Path] = field(default_factory=dict)
    """The shipped weights for each of `scales`."""
    options: tuple[Option, ...] = ()
    weights_for: Mapping[str, Mapping[int, Path]] = field(default_factory=dict)
    """Shipped weights that beat `weights` on views that are known to be reduced by "bicubic" or by "box"."""
    train: "str | Callable[[Lesson], Learner] | None" = None
    """Makes the network and its loss for `lftool train`. It is written as `load` is."""

    def shipped(self, reduction: str) -> dict[int, Path]:
        """The shipped weights that suit a reduction best. A Gaussian's softness is nearer to box than to bicubic."""
        return {**self.weights, **self.weights_for.get("box" if reduction.startswith("gaussian") else reduction, {})}

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The value of every option: its default unless it is `given`."""
        known = {option.name: option for option in self.options}
        for name in given.keys() - known.keys():
            raise UsageError(f"{self.name} has no option {name!r}; its options: {', '.join(known) or 'none'}")
        return {name: option.parse(given.get(name, option.default)) for name, option in known.items()}
