"""Checkpoints: safetensors files whose metadata says what they are for."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from safetensors import SafetensorError, safe_open

from lftool.errors import LFToolError

if TYPE_CHECKING:
    import torch

FORMAT_VERSION = 1
Count = Annotated[int, msgspec.Meta(ge=1, le=128 * 128)]


@dataclass(frozen=True)
class About:
    """What a checkpoint says of itself, as JSON under the metadata key "lftool"."""

    method: str
    task: str
    scale: Count
    degradation: str
    trained_on: tuple[str, ...]
    """The names of the real scenes that training saw."""
    version: int = FORMAT_VERSION
    options: Mapping[str, Any] = field(default_factory=dict)
    """The method's own options that these weights were trained with."""
    min_grid: tuple[Count, Count] | None = None
    """The smallest grid that these weights take, if that is not the method's."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """How they were made, for people to read."""

    def as_metadata(self) -> dict[str, str]:
        return {"lftool": json.dumps(asdict(self))}


def about(path: Path) -> About | None:
    """None for weights that do not describe themselves."""
    if path.is_dir() or path.suffix.lower() != ".safetensors":
        return None
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get("lftool")
        if text is None:
            return None
        said = json.loads(text)
        if said["version"] > FORMAT_VERSION:
            raise LFToolError(f"{path} was made by a later lftool; upgrade to use it")
        return msgspec.convert(said, About)
    except (SafetensorError, msgspec.ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise LFToolError(f"{path} is not a whole checkpoint: {error}") from None


def read_tensors(path: Path | None) -> dict[str, "torch.Tensor"]:
    from safetensors.torch import load

    if path is None or path.is_dir():
        raise LFToolError(f"--weights must name a safetensors file, not {path}")
    try:
        return load(path.read_bytes())  # Not mapped, since Windows cannot replace a file that is.
    except SafetensorError as error:
        raise LFToolError(f"{path} is not a whole safetensors file: {error}") from None


def fill(network: "torch.nn.Module", tensors: dict[str, "torch.Tensor"], origin: Path | None) -> None:
    """Give float32 copies of `tensors` to a network built on the meta device, where it drew no random numbers."""
    wanted = {name: tensor.shape for name, tensor in network.state_dict().items()}
    given = {name: tensor.shape for name, tensor in tensors.items()}
    if odd := sorted(name for name in wanted.keys() | given.keys() if wanted.get(name) != given.get(name)):
        raise LFToolError(f"{origin} does not hold weights for this method and scale: {odd[0]} does not fit")
    network.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=True)
    network.requires_grad_(False)
