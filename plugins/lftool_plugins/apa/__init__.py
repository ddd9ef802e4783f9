"""`apa`: Chen, Hou and Chau, "Light Field Denoising via Anisotropic Parallax Analysis in a CNN Framework", 2018."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lftool import Method, hookimpl


@hookimpl
def register_methods(register: Callable[[Method], None]) -> None:
    apa = Method(
        "apa",
        "denoise",
        "APA (Chen et al. 2018): parallax synthesised from mean views, then refined for each view",
        "lftool_plugins.apa.apply:load",
        min_grid=(5, 5),
        colour="opponent",
        noise="level",
        reach=34,
        bytes_per_pixel=120,
        bfloat16=True,
        weights={1: Path(__file__).parent / "weights/apa.safetensors"},
        train="lftool_plugins.apa.training:learner",
    )
    register(apa)
    first_stage = "lftool_plugins.apa.apply:load_synthesis"
    register(replace(apa, name="apa-syn", summary="APA's first stage alone", load=first_stage, train=None, reach=26))
