"""Loading a user's copy of the weights that resLF's authors published, one file a network."""

import re
from pathlib import Path

import torch

from lftool import LFToolError
from lftool.checkpoint import fill
from lftool_plugins.reslf.network import STACK_LENGTH, ResLF

LAYERS = {
    r"head\.0": "stems.{name}",
    r"central_head\.0": "centre",
    r"midbody\.(\d)\.body\.(\d)": r"branch.\1.\2",
    r"body\.(\d)\.body\.(\d)": r"merge.\1.\2",
    r"body\.4": "merge.4",
    r"tail\.0\.0": "upsample.0",
    r"tail\.0\.2": "upsample.1",
    r"tail\.1": "out",
}
"""The authors' names for the layers, and ours."""


def file_name(name: str, scale: int, reduction: str) -> str:
    return f"{scale}_{name}_{reduction}.pkl"


def load_authors(folder: Path, scale: int, reduction: str) -> dict[str, ResLF]:
    """Those of the seven networks that `folder` holds."""
    nets = {}
    for name in STACK_LENGTH:
        path = folder / file_name(name, scale, reduction)
        if scale == 2 and not path.exists():  # The first release had only x2, under names such as 3_hv.pkl.
            path = folder / (name.replace("3", "3_").rstrip("_") + ".pkl")
        if path.exists():
            with torch.device("meta"):
                nets[name] = ResLF(scale, [name])
            fill(nets[name], {rename(key, name): tensor for key, tensor in read_state(path).items()}, path)
    return nets


def read_state(path: Path) -> dict[str, torch.Tensor]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise LFToolError(f"{path} is damaged, or holds more than weights ({type(error).__name__})") from None
    if not isinstance(state, dict) or not all(isinstance(tensor, torch.Tensor) for tensor in state.values()):
        raise LFToolError(f"{path} is not a dictionary of weights")
    return state


def rename(key: str, name: str) -> str:
    layer, _, kind = str(key).rpartition(".")
    for theirs, ours in LAYERS.items():
        if match := re.fullmatch(theirs, layer):
            return f"{match.expand(ours.format(name=name))}.{kind}"
    return str(key)
