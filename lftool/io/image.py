"""One picture that holds all views: a lenslet image, a mosaic or a quilt."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL.PngImagePlugin import PngImageFile

from lftool.errors import LFToolError
from lftool.format import Writer
from lftool.io import quilt
from lftool.io.arrays import frames_of
from lftool.io.lazy import LazyArray
from lftool.io.options import Request
from lftool.io.output import Output
from lftool.io.packed import Packed
from lftool.io.pictures import KINDS, check_encoder, objection, read_picture, write_picture
from lftool.io.record import NAME, parse_record
from lftool.io.scratch import parked
from lftool.lightfield import LightField, Source

log = logging.getLogger(__name__)


def read(path: Path, request: Request) -> Sequence[LightField]:
    pixels, stated = read_picture(path)
    return frames_of(parked(pixels), Source(path, "image", ""), request, stated | {"axes": "hwc"})


def read_record(path: Path) -> dict[str, Any]:
    """Of a PNG; no other picture holds one."""
    with PngImageFile(path) as image, path.open("rb") as file:
        file.seek(-8, 2)
        return parse_record(image.info.get(NAME)) if file.read(4) == b"IEND" else {}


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
    check_encoder(kind, packed.shape)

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
