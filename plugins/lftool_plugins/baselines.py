"""The plain methods that the networks are measured against."""

from collections.abc import Callable
from math import ceil

from lftool import Method, Setup, hookimpl
from lftool.method import SCALES, Network


def blur_for(sigma: float) -> float:
    """A tenth of a pixel for each 255th of noise, as in APA, up to noise as large as the whole intensity scale."""
    return 25.5 * min(sigma, 1)


def bicubic(setup: Setup) -> Network:
    from lftool.engine.images import enlarge

    return lambda tile: enlarge(tile.pixels, setup.scale)


def average(setup: Setup) -> Network:
    return lambda tile: tile.pixels.mean((0, 1), keepdim=True).expand_as(tile.pixels)


def gaussian(setup: Setup) -> Network:
    from lftool.engine.images import gaussian_blur

    return lambda tile: gaussian_blur(tile.pixels, blur_for(float(tile.sigma)))


@hookimpl
def register_methods(register: Callable[[Method], None]) -> None:
    register(Method("bicubic", "sr", "Cubic interpolation of each view", bicubic, SCALES, uses_views=False, reach=2))
    register(Method("average", "denoise", "The mean of all views, in every view (Avg-All)", average, aligned=False))
    register(
        Method(
            "gaussian",
            "denoise",
            "Each view blurred by σ/10 pixels",
            gaussian,
            uses_views=False,
            noise="level",
            reach=lambda sigma: ceil(2 * blur_for(sigma)),
        )
    )
