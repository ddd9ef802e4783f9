"""One picture that holds all views: a lenslet image, a mosaic or a quilt."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lftool.errors import LFToolError
from lftool.io import quilt
from lftool.io.arrays import frames_of
from lftool.io.format import Writer
from lftool.io.lazy import LazyArray
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.pictures import KINDS, objection, read_picture, write_picture
from lftool.lightfield import LightField, Source

log = logging.getLogger(__name__)


def read(path: Path, request: Request) -> Sequence[LightField]:
    pixels, stated = read_picture(path)
    return frames_of(pixels, Source(path, "image", ""), request, stated | {"axes": "hwc"})


def layout_for(output: Output) -> str:
    """The user's, else what the result's name implies, else the input's."""
    name, source = output.path.name.lower(), output.like.source
    if output.options.out_layout:
        return output.options.out_layout
    if output.like.grid == (1, 1):
        return "mosaic"
    if quilt.tiles_in(name):
        return "quilt"
    if source and source.layout in ("lenslet", "mosaic", "quilt"):
        return source.layout
    return "lenslet" if "_eslf" in name else "mosaic"


def prepare(output: Output) -> Writer:
    like, kind, layout = output.like, KINDS[output.path.suffix.lower()], layout_for(output)
    output.need_one_frame("a picture")
    if layout in ("views", "stack"):
        raise LFToolError("one picture holds a lenslet image, a mosaic or a quilt; write .tif, .h5 or a folder")
    packed = Packed(output, layout)
    if reason := objection(kind, like, packed.shape[:2]):
        raise LFToolError(reason)

    def write(path: Path) -> None:
        if like.grid != (1, 1) and not output.options.out_layout and not output.origin:
            log.info("packing the views as a %s image; --out-layout says otherwise", layout)
        if layout == "quilt" and not quilt.tiles_in(output.path.name):
            rows, columns = packed.tiles
            aspect = like.size[1] / like.size[0]
            log.warning("a Looking Glass needs the quilt's name to end with _qs%dx%da%.4g", columns, rows, aspect)
        frame = output.frame()
        image = LazyArray(packed.shape, packed.dtype, lambda *spans: packed.block(frame, *spans))
        write_picture(path, kind, image, like, packed.record(shape=packed.shape))

    return write
