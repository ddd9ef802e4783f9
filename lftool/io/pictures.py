"""Single pictures at their full bit depth: the views of a folder, and lenslet, mosaic and quilt images."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, Image, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from lftool.errors import LFToolError
from lftool.io.detect import check_content
from lftool.io.lazy import BAND_BYTES
from lftool.io.limits import check_memory
from lftool.io.png import write_png
from lftool.io.record import NAME, parse_record
from lftool.lightfield import LightField, Pixels

# libpng's remarks on colour profiles and interlacing would otherwise reach the terminal.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

KINDS = {".jpeg": "jpg", ".tiff": "tif", ".pgm": "ppm", ".pnm": "ppm"}
KINDS |= {f".{kind}": kind for kind in ("png", "jpg", "tif", "bmp", "ppm", "webp")}
DTYPES = {
    "png": ("uint8", "uint16"),
    "ppm": ("uint8", "uint16"),
    "bmp": ("uint8",),
    "jpg": ("uint8",),
    "webp": ("uint8",),
}
CHANNELS = {"png": (1, 2, 3, 4), "ppm": (1, 3), "bmp": (1, 3), "jpg": (1, 3), "webp": (3, 4)}
LONGEST_SIDE = {"jpg": 65500, "webp": 16383, "bmp": 32767}
# Opened through their classes, since Image.open takes a large lenslet image for a decompression bomb.
OPENERS: dict[bytes, Callable[[Path], Image.Image]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
}


def read_picture(path: Path) -> tuple[np.ndarray, dict[str, Any]]:
    """(H, W, C) pixels, and what the file states of them."""
    check_content(path)
    with path.open("rb") as file:
        header = file.read(25)
    start = header[:2]
    if start in (b"II", b"MM"):
        return read_tiff(path)
    if start.startswith(b"P"):
        import netpbmfile

        with netpbmfile.NetpbmFile(path) as netpbm:
            check_memory(netpbm.shape, netpbm.dtype)
            pixels = netpbm.asarray().astype(netpbm.dtype.newbyteorder("="))
            return np.atleast_3d(pixels), {"white": float(netpbm.maxval)}
    if start not in OPENERS:
        raise LFToolError("it is not a PNG, JPEG, BMP, WebP, PPM or TIFF picture, whatever its ending says")
    with OPENERS[start](path) as image:
        deep = image.format == "PNG" and header[24] == 16
        shape = image.height, image.width, len(image.getbands())
        check_memory(shape, np.dtype(np.uint16 if deep else np.uint8), copies=2 if image.format == "PNG" else 4)
        record = parse_record(image.info.get(NAME))
        if image.format == "PNG":  # Pillow would cut 16-bit colour down to 8 bits
            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            ImageOps.exif_transpose(image, in_place=True)
            pixels = np.array(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB"))
    pixels = np.atleast_3d(pixels)
    if record.get("shape") != list(pixels.shape):  # an editor has changed the picture and kept the record
        record = {}
    return pixels, record or {"extra": "alpha" if pixels.shape[2] in (2, 4) else None}


def read_tiff(path: Path) -> tuple[np.ndarray, dict[str, Any]]:
    from lftool.io import tiff
    from lftool.io.options import Request

    frames = tiff.read(path, Request(grid=(1, 1)))
    if len(frames) > 1:
        raise LFToolError(f"it holds {len(frames)} frames, but a view is one picture")
    view = frames[0]
    check_memory(view.shape, view.pixels.dtype)
    return view.pixels[0, 0], {name: getattr(view, name) for name in ("colour", "extra", "pixel_size", "pixel_unit")}


def objection(kind: str, like: LightField, size: tuple[int, ...]) -> str | None:
    """Why pictures of this kind and size cannot hold the pixels of `like`, if they cannot."""
    if kind == "tif":
        return None
    name, keep = kind.upper(), "write .h5 or .tif"
    if like.dtype.name not in DTYPES[kind]:
        return f"{name} cannot hold {like.dtype} pixels; give --dtype {DTYPES[kind][-1]}, or {keep} to keep them"
    if like.channels not in CHANNELS[kind] or like.signal_channels not in (1, 3):
        extra = f" and {like.extra}" if like.extra else ""
        return f"{name} cannot hold {like.signal_channels} {like.colour} channels{extra}; {keep}"
    if max(size) > LONGEST_SIDE.get(kind, 1_000_000):
        return f"{name} cannot hold {size[0]}x{size[1]} pixels; {keep}"
    return None


def check_encoder(kind: str, shape: tuple[int, ...]) -> None:
    """Refuse a picture that is encoded whole and does not fit in memory."""
    if kind in LONGEST_SIDE:
        check_memory(shape, np.dtype(np.uint8), copies=8 if kind == "webp" else 2)


def write_picture(path: Path, kind: str, image: Pixels, like: LightField, record: str = "") -> None:
    """`image` is (H, W, C) in the dtype of `like`, and is read in bands if the format allows."""
    height, width, channels = image.shape
    step = max(1, BAND_BYTES // 8 // (width * channels))
    bands = (image[top : top + step] for top in range(0, height, step))
    if kind == "png":
        write_png(path, image.shape, like.dtype, bands, record)
    elif kind == "ppm":
        top = int(np.iinfo(like.dtype).max)
        # The number of bytes to a sample follows from maxval, which therefore cannot be 255 or less for uint16.
        white = like.source.details.get("white", like.white) if like.source else like.white  # not that of --white
        maxval = round(white) if max(1, top // 256) < white <= top else top
        with path.open("wb") as file:
            file.write(f"P{6 if channels == 3 else 5}\n{width} {height}\n{maxval}\n".encode())
            file.writelines(band.clip(0, maxval).astype(like.dtype.newbyteorder(">")).tobytes() for band in bands)
    elif kind == "tif":
        import tifffile

        options: dict[str, Any] = {"photometric": "rgb" if like.colour == "rgb" else "minisblack", "metadata": None}
        if channels > 1:
            spare = like.signal_channels - (3 if like.colour == "rgb" else 1)
            options |= {"planarconfig": "contig", "extrasamples": [0] * spare + [2] * bool(like.extra)}
        shape = image.shape if channels > 1 else (height, width)
        place = tifffile.imwrite(path, shape=shape, dtype=like.dtype, returnoffset=True, **options)
        assert place is not None
        with path.open("r+b") as file:
            file.seek(place[0])
            file.writelines(band.tobytes() for band in bands)
    else:
        picture = Image.new({1: "L", 3: "RGB", 4: "RGBA"}[channels], (width, height))
        for number, band in enumerate(bands):
            picture.paste(Image.fromarray(band if channels > 1 else band[..., 0]), (0, number * step))
        settings = {"jpg": {"quality": 95, "subsampling": 0}, "webp": {"lossless": True, "exact": True}, "bmp": {}}
        picture.save(path, "jpeg" if kind == "jpg" else kind, **settings[kind])  # type: ignore[arg-type]
