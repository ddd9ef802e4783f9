"""Grey samples of a field's views, of bounded size, read by integers and slices."""

from functools import cached_property

import numpy as np

from lftool.lightfield import LightField

View = tuple[int, int]

THUMBNAIL = 64
"""The longest side of a thumbnail."""
BAND, BANDS = 216, 3
"""Along an axis longer than their sum, a view is read as this many bands of this many pixels."""


def grey(field: LightField, block: np.ndarray) -> np.ndarray:
    """The mean of the signal channels of a (..., C) block of `field`; NaN where it holds no data."""
    precision = np.result_type(block.dtype, np.float32)
    share = precision.type(1 / field.signal_channels)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.multiply(block[..., 0], share, dtype=precision)
        for channel in range(1, field.signal_channels):
            mean += block[..., channel] * share
    if block.dtype.kind == "f":
        mean[np.isinf(mean)] = np.nan
    if field.extra == "weight":
        mean[block[..., -1] <= 0] = np.nan
    return mean


def thumbnails(field: LightField) -> np.ndarray:
    """(U, V, h, w) float64: every view at a small size; NaN where it holds no data."""
    steps = [-(-n // (2 * THUMBNAIL)) for n in field.size]
    small, opaque = [], []
    for u, v in np.ndindex(field.grid):
        block = np.asarray(field.pixels[u, v, :: steps[0], :: steps[1]])
        image = grey(field, block)
        small.append(binned(image, *(1 + (n > THUMBNAIL) for n in image.shape)))
        opaque.append(field.extra != "alpha" or block[..., -1].any())
    stack = np.array(small, np.float64)
    if any(opaque):
        stack[~np.array(opaque)] = np.nan
    return stack.reshape(*field.grid, *stack.shape[1:])


def blurred(images: np.ndarray, passes: int) -> np.ndarray:
    """A binomial blur of the last two axes, which adds a variance of half a pixel with each pass."""
    for _ in range(2 * passes):
        images = images.swapaxes(-1, -2)
        if images.shape[-1] > 1:
            pairs = images[..., 1:] + images[..., :-1]
            result = np.empty_like(images)
            np.add(pairs[..., 1:], pairs[..., :-1], out=result[..., 1:-1])
            result[..., 0] = pairs[..., 0] + 2 * images[..., 0]
            result[..., -1] = pairs[..., -1] + 2 * images[..., -1]
            result *= 0.25
            images = result
    return images


def binned(images: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The means of whole blocks of `rows` x `columns` pixels of (..., H, W) images."""
    for factor in (rows, columns):
        if factor > 1:
            end = images.shape[-2] // factor * factor
            images = sum(images[..., start:end:factor, :] for start in range(factor)) / images.dtype.type(factor)
        images = images.swapaxes(-1, -2)
    return images


def detail(images: np.ndarray) -> np.ndarray:
    """The fine part of (..., H, W) images, limited so that one strong edge cannot pass for a likeness."""
    fine = images - blurred(images, 3)
    limit = 2 * np.abs(fine).mean((-2, -1), keepdims=True)
    return fine.clip(-limit, limit)


def patched(image: np.ndarray) -> np.ndarray:
    """`image` with its small holes filled from their surroundings. Large ones stay NaN."""
    holes = np.isnan(image)
    if not holes.any():
        return image
    with np.errstate(invalid="ignore"):
        return np.where(holes, blurred(np.where(holes, 0, image), 1) / blurred((~holes).astype(image.dtype), 1), image)


class Sheets:
    """Views as grey float32 images at full resolution, with zero mean and unit variance. Each is read once."""

    def __init__(self, field: LightField, lit: np.ndarray) -> None:
        self.field = field
        self.bands = [bands(n) for n in field.size]
        self.shape = tuple(sum(band.stop - band.start for band in axis) for axis in self.bands)
        self.sharp_views: dict[View, np.ndarray] = {}
        self.smooth_views: dict[View, np.ndarray] = {}
        middle, nearest = np.argwhere(lit).mean(0), central_first(lit)[:4]
        tied = [view for view in nearest if np.abs(view - middle).max() < 0.75] or nearest[:1]
        self.anchor = max(tied, key=lambda view: np.nansum(np.abs(self.sharp(view)[::2, ::2])))
        """The central lit view. An even grid's is chosen by its pixels, so that their order plays no part."""

    def sharp(self, view: View) -> np.ndarray:
        if view not in self.sharp_views:
            rows, columns = self.bands
            strips = (np.asarray(self.field.pixels[view[0], view[1], band]) for band in rows)
            image = patched(np.block([[grey(self.field, strip[:, band]) for band in columns] for strip in strips]))
            self.sharp_views[view] = standardised(image)
        return self.sharp_views[view]

    def smooth(self, view: View) -> np.ndarray:
        """The view, blurred as far as its noise calls for."""
        if view not in self.smooth_views:
            self.smooth_views[view] = blurred(self.sharp(view), self.passes)
        return self.smooth_views[view]

    @cached_property
    def passes(self) -> int:
        """From 1 for a clean field to 4 where the finest detail is nearly all noise."""
        image = np.nan_to_num(self.sharp(self.anchor))
        near = np.square(np.diff(image, axis=0)).sum() + np.square(np.diff(image, axis=1)).sum()
        far = np.square(image[3:] - image[:-3]).sum() + np.square(image[:, 3:] - image[:, :-3]).sum()
        return 1 + int(np.searchsorted([0.55, 0.7, 0.85], near / far)) if far > 0 else 1

    def corners(self, side: int, count: int, stride: int) -> np.ndarray:
        """(N, 2) top left corners of about `count` patches, at least `stride` apart, none across two bands."""
        stride = max(stride, int(np.sqrt(self.shape[0] * self.shape[1] / count)))
        axes = []
        for axis in self.bands:
            length = axis[0].stop - axis[0].start
            places = max(1, (length - side) // stride + 1)
            starts = np.arange(places) * stride + (length - side - (places - 1) * stride) // 2
            axes.append((starts + length * np.arange(len(axis))[:, None]).ravel())
        return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)


def bands(length: int) -> list[slice]:
    if length <= BAND * BANDS:
        return [slice(0, length)]
    starts = ((2 * band + 1) * length // (2 * BANDS) - BAND // 2 for band in range(BANDS))
    return [slice(start, start + BAND) for start in starts]


def standardised(image: np.ndarray) -> np.ndarray:
    sample = image[::3, ::3].astype(np.float64)
    sample = sample[~np.isnan(sample)]
    mean, spread = (float(sample.mean()), float(sample.std())) if sample.size else (0.0, 0.0)
    return ((image - mean) / (spread or abs(mean) or 1.0)).astype(np.float32, copy=False)


def patches(image: np.ndarray, corners: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(N, *shape) copies of the parts of `image` that begin at `corners`."""
    return np.lib.stride_tricks.sliding_window_view(image, shape)[corners[:, 0], corners[:, 1]]


def central_first(lit: np.ndarray, offset: float = 0.0) -> list[View]:
    """The lit views by their distance from the middle of all lit views, moved by `offset` along both axes."""
    places = np.argwhere(lit)
    distances = np.square(places - places.mean(0) - offset).sum(1)
    return [(u, v) for u, v in places[np.argsort(distances, kind="stable")].tolist()]
