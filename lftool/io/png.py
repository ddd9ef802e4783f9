"""Writing a PNG band by band. Libraries want the whole image at once, and a packed field can be gigabytes."""

import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lftool.io.record import NAME

COLOUR_TYPE = {1: 0, 2: 4, 3: 2, 4: 6}
UP_FILTER = 2


def write_png(path: Path, shape: tuple[int, ...], dtype: np.dtype, bands: Iterable[np.ndarray], record: str) -> None:
    """`bands` are runs of whole rows of an (H, W, C) image."""
    height, width, channels = shape
    with path.open("wb") as file:

        def chunk(kind: bytes, data: bytes) -> None:
            file.writelines([struct.pack(">I", len(data)), kind, data])
            file.write(struct.pack(">I", zlib.crc32(data, zlib.crc32(kind))))

        file.write(b"\x89PNG\r\n\x1a\n")
        chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, 8 * dtype.itemsize, COLOUR_TYPE[channels]))
        if record:
            chunk(b"tEXt", f"{NAME}\0{record}".encode())
        # On photographs, run-length coding comes close to zlib's default size in a fraction of its time.
        deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
        above = np.zeros(width * channels * dtype.itemsize, np.uint8)
        for band in bands:
            rows = np.ascontiguousarray(band, dtype.newbyteorder(">")).reshape(len(band), -1).view(np.uint8)
            filtered = np.empty((len(rows), 1 + len(above)), np.uint8)
            filtered[:, 0], filtered[0, 1:] = UP_FILTER, rows[0] - above
            np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
            above = rows[-1]
            if data := deflate.compress(filtered.data):
                chunk(b"IDAT", data)
        chunk(b"IDAT", deflate.flush())
        chunk(b"IEND", b"")
