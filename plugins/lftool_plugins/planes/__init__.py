"""`planes`: residual networks whose convolutions take turns over the image plane and the two epipolar planes."""

from collections.abc import Callable
from pathlib import Path

from lftool import Method, hookimpl

WEIGHTS = Path(__file__).parent / "weights"


@hookimpl
def register_methods(register: Callable[[Method], None]) -> None:
    register(
        Method(
            "planes",
            "sr",
            "Convolutions over the image and both epipolar planes; removes noise as it enlarges",
            "lftool_plugins.planes.network:load",
            scales=(2, 4),
            colour="luma",
            noise="map",
            reach=8,
            bytes_per_pixel=640,
            bfloat16=True,
            weights={scale: WEIGHTS / f"x{scale}.safetensors" for scale in (2, 4)},
            weights_for={
                kind: {scale: WEIGHTS / f"x{scale}_{kind}.safetensors" for scale in (2, 4)}
                for kind in ("bicubic", "box")
            },
            train="lftool_plugins.planes.training:learner",
        )
    )
    register(
        Method(
            "planes",
            "denoise",
            "Convolutions over the image and both epipolar planes, guided by a map of the noise",
            "lftool_plugins.planes.network:load",
            colour="opponent",
            noise="map",
            reach=10,
            block=2,
            bytes_per_pixel=190,
            bfloat16=True,
            weights={1: WEIGHTS / "denoise.safetensors"},
            train="lftool_plugins.planes.training:learner",
        )
    )
