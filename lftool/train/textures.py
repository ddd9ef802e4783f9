"""What rendered scenes are painted with: photographs, or else procedural textures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from pathlib import Path

import numpy as np
import torch

from lftool.errors import LFToolError
from lftool.io.lazy import reading
from lftool.io.pictures import KINDS, read_picture
from lftool.lightfield import default_white
from lftool.quality.reduction import reduce
from lftool.render import texture
from lftool.train.patches import Draw
from lftool.train.store import Store, Stored

log = logging.getLogger(__name__)

MOST_PHOTOS, LONGEST_SIDE, PROCEDURAL = 2000, 1280, 96


@dataclass(frozen=True)
class Textures:
    photos: Sequence[Stored] = ()
    share: float = 0.9
    """How often a photograph is taken, if there are any."""

    def piece(self, side: int, draw: Draw) -> torch.Tensor:
        """(H, W, 3 or 1), at most `side` pixels each way."""
        if self.photos and draw.chance(self.share):
            picture = self.photos[int(draw.random.integers(len(self.photos)))].mapped()
        else:
            picture = procedural(int(draw.random.integers(PROCEDURAL)))
        y, x = (draw.random.integers(max(length - side, 0) + 1) for length in picture.shape[:2])
        return torch.from_numpy(np.array(picture[y : y + side, x : x + side])).to(draw.device).float()


@lru_cache(PROCEDURAL)
def procedural(number: int) -> np.ndarray:
    fine = 2 + number % 3
    drawn = texture((192 * fine, 192 * fine), np.random.default_rng(number))
    return reduce(torch.from_numpy(drawn), fine).half().numpy()


def read_photos(folder: Path, store: Store) -> list[Stored]:
    """The pictures in `folder` and below it. Large ones are reduced, which rids them of noise and JPEG's blocks."""
    visible = (path for path in folder.rglob("*") if not path.name.startswith("."))
    paths = sorted(path for path in visible if path.suffix.lower() in KINDS and path.is_file())
    if not paths:
        raise LFToolError(f"--photos {folder} holds no PNG, JPEG, TIFF, BMP, WebP or PPM picture")
    photos = []
    for path in paths[:: ceil(len(paths) / MOST_PHOTOS)]:
        with reading(path):
            pixels, stated = read_picture(path)
            picture = torch.from_numpy(pixels[..., : 3 if pixels.shape[2] >= 3 else 1].astype(np.float32))
            if not picture.isfinite().all():
                raise LFToolError("it has NaN or infinite pixels")
        picture /= max(stated.get("white") or default_white(pixels.dtype), float(picture.max()))
        factor = min(ceil(max(pixels.shape[:2]) / LONGEST_SIDE), *pixels.shape[:2])
        photos.append(store.add((), [reduce(picture, factor) if factor > 1 else picture]))
    log.info("%d photographs from %s", len(photos), folder)
    return photos
