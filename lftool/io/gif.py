"""An animated GIF that sweeps through the views, to be looked at."""

from pathlib import Path

import numpy as np
from PIL import Image

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io.output import Output
from lftool.lightfield import LightField, to_dtype

FRAME_MILLISECONDS = 80
LONGEST_SIDE = 1280
"""Larger views are reduced, since all frames are held in memory and no screen shows more."""


def display_range(field: LightField, brightest: float, darkest: float) -> tuple[float, float]:
    """The levels to show as black and white: the field's own, unless its values use little of that range or pass it."""
    if field.white / 4 <= brightest <= field.white * 2 or field.dtype == np.uint8 or brightest <= darkest:
        return field.black, field.white
    return field.black if field.colour == "rgb" else darkest, brightest


def for_display(pixels: np.ndarray, field: LightField, levels: tuple[float, float]) -> np.ndarray:
    """8-bit RGB or grey, without alpha or weight. Separate channels are averaged, unless there are three."""
    signal = np.nan_to_num(pixels[..., : field.signal_channels].astype(np.float32))
    if field.signal_channels != 3:
        signal = signal.mean(-1, keepdims=True)
    return to_dtype((signal - levels[0]) * (255 / (levels[1] - levels[0])), np.dtype(np.uint8))


def prepare(output: Output) -> Writer:
    output.need_one_frame("a GIF")
    if output.options.out_layout:
        raise LFToolError("a GIF shows one view at a time, so --out-layout does not apply")

    def write(path: Path) -> None:
        from lftool.explore import sweep

        field = output.like.replace(pixels=output.frame())
        views = sweep(field)
        sample = np.nan_to_num([field.pixels[*view, ::4, ::4, : field.signal_channels] for view in views[::3]])
        levels = display_range(field, float(sample.max()), float(sample.min()))

        def picture(view: tuple[int, int]) -> Image.Image:
            pixels = np.broadcast_to(for_display(field.pixels[view], field, levels), (*field.size, 3))
            image = Image.fromarray(np.ascontiguousarray(pixels))
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            return image

        # One palette for all frames, or the colours would flicker.
        palette = picture(views[0]).quantize(256)
        first, *others = (picture(view).quantize(palette=palette) for view in views)
        first.save(path, "gif", save_all=True, append_images=others, duration=FRAME_MILLISECONDS, loop=0)

    return write
