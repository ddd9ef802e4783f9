"""`reslf`: Zhang, Lin and Sheng, "Residual Networks for Light Field Image Super-Resolution", CVPR 2019."""

from collections.abc import Callable
from pathlib import Path

from lftool import Method, Option, hookimpl

WEIGHTS = Path(__file__).parent / "weights"


@hookimpl
def register_methods(register: Callable[[Method], None]) -> None:
    reduction = Option(
        "reduction", "bicubic", "Which of the authors' files to take from a --weights folder.", ("bicubic", "blur")
    )
    stacks = Option(
        "stacks",
        "star",
        "The directions that the network sees. A checkpoint from lftool train sets this itself.",
        ("star", "cross", "horizontal", "vertical"),
    )
    register(
        Method(
            "reslf",
            "sr",
            "resLF (Zhang et al. 2019): residual networks on four directional stacks of views",
            "lftool_plugins.reslf.apply:load",
            scales=(2, 4),
            min_grid=(2, 2),
            colour="luma",
            reach=12,
            bytes_per_pixel=2600,
            bfloat16=True,
            weights={scale: WEIGHTS / f"x{scale}.safetensors" for scale in (2, 4)},
            options=(reduction, stacks),
            train="lftool_plugins.reslf.training:learner",
        )
    )
