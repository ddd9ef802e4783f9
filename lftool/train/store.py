"""Pixels that wait on disk until a patch of them is needed."""

import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Stored:
    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]

    def mapped(self) -> np.ndarray:
        """Drop this soon, since the pages that were read count as the process's memory while it lives."""
        return np.asarray(np.memmap(self.file, np.float16, "r", self.offset, self.shape))


class Store:
    """One temporary file of float16 arrays, which vanishes with the process however that ends."""

    def __init__(self, folder: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.checksum = 0
        """Of a sample of everything stored, to tell whether a resumed run has the same data."""

    def add(self, lead: tuple[int, ...], pictures: Iterable[Tensor]) -> Stored:
        """An array of the shape (*lead, H, W, C), from its pictures in order."""
        offset = self.file.seek(0, 2)
        for picture in pictures:
            values = picture.to(torch.float16).contiguous().numpy()
            self.file.write(values.data)
            self.checksum = zlib.crc32(values[::8].tobytes(), self.checksum)
        self.file.flush()
        return Stored(self.file, offset, (*lead, *values.shape))

    def close(self) -> None:
        self.file.close()
