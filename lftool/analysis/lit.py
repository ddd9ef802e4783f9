"""Which views show the scene, and how bright each is."""

from functools import cache

import numpy as np

from lftool.analysis.links import Link, link_views
from lftool.analysis.sampling import thumbnails
from lftool.lightfield import LightField

DARK = 0.12
"""A view is not lit if it has less than this share of the central views' brightness, or they have of its."""
ALIKE = 0.04
"""Gains that differ by less are taken to be equal."""
BLOCKS = 6
"""Brightness is compared in this many blocks along each side of a view."""


def measure_light(field: LightField) -> tuple[np.ndarray, np.ndarray, float]:
    """`lit`, `gain` and `floor` as in `Geometry`, but in the field's own order. At least one view is lit."""
    lit, gain, floor = np.ones(field.grid, bool), np.ones(field.grid, np.float32), float(field.black)
    if lit.size == 1 or np.prod(field.size) < BLOCKS**2:
        return lit, gain, floor
    small = thumbnails(field)
    small = small.reshape(-1, *small.shape[2:])
    holes = np.isnan(small)
    known = (~holes).sum((1, 2))
    if not known.any():
        return lit, gain, floor
    present = known > 0.25 * known.max()
    if holes.any():
        small = filled(small, holes, present)
    varied = present & (np.ptp(small, axis=(1, 2)) > 0)
    views = np.flatnonzero(varied if 3 * varied.sum() > present.sum() else present)

    small = small[views] - floor
    unit = float(np.abs(small).max()) or 1.0
    small /= unit
    places = np.stack(np.divmod(views, field.grid[1]), -1)
    root, links = link_views(small, places)
    linked = [root, *(link.child for link in links)]
    gains, offset = vignetting(small, root, links, places[linked])
    views = views[linked]
    lit[:] = False
    lit.flat[views[gains > 0]] = True
    gain.flat[views[gains > 0]] = gains[gains > 0]
    return lit, gain, floor + offset * unit


def filled(small: np.ndarray, holes: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Thumbnails whose holes show what the other views do, so that neither the holes' shapes nor places count."""
    values = np.where(holes, 0, small)
    counts = (~holes[present]).sum(0)
    mean = np.where(counts, values[present].sum(0) / np.maximum(counts, 1), values[present].sum() / counts.sum())
    offsets = np.where(holes, 0, small - mean).sum((1, 2)) / np.maximum((~holes).sum((1, 2)), 1)
    return np.where(holes, mean + offsets[:, None, None], small)


def vignetting(small: np.ndarray, root: int, links: list[Link], places: np.ndarray) -> tuple[np.ndarray, float]:
    """The gains of the root and of each link's child, which lie at `places`, and their floor.

    Views that are not lit have a gain of zero.
    """
    if not links:
        return np.ones(1), 0.0
    own = block_means(small)
    blocks = np.array(
        [shared_blocks(small, link) if any(link.shift) else own[[link.parent, link.child]] for link in links]
    )
    number = {root: 0} | {link.child: n for n, link in enumerate(links, 1)}

    def chained(steps: np.ndarray) -> np.ndarray:
        """The sum of `steps` from the root to each view."""
        sums = np.zeros((len(links) + 1, *steps.shape[1:]))
        for n, link in enumerate(links):
            sums[n + 1] = sums[number[link.parent]] + steps[n]
        return sums

    def ratios(levels: np.ndarray) -> np.ndarray:
        return np.exp(chained(np.diff(np.log(np.maximum(levels, 1e-9)))[:, 0]))

    means = own[root].mean() + chained(np.diff(blocks.mean(2))[:, 0])
    floor = find_floor(means, ratios(blocks.std(2)), float(blocks.min()))
    signal = blocks - floor
    # Signed means have the least noise, but a scene that swings about its floor has none.
    mean = own[root].mean() - floor
    levels = signal.mean(2) * np.sign(mean) if abs(mean) > 0.3 * np.abs(own[root] - floor).mean() else signal.std(2)
    if np.median(levels[:4]) <= 15 * np.median(np.abs(np.diff(blocks[:4], axis=1))) / BLOCKS:
        return np.ones(len(number)), 0.0
    gains = ratios(levels)
    central = np.sort(gains[:5])[min(len(gains), 5) // 2]
    lit = (gains > DARK * central) & (DARK * gains < central)

    # Vignetting changes all blocks alike. Noise and parallax change each in its own way.
    shapes = signal / np.maximum(levels, 1e-9)[..., None]
    errors = chained(shapes[:, 1] - shapes[:, 0]).std(1) / BLOCKS
    changes = np.log(gains[lit])
    if errors[lit].max() > ALIKE / 10:
        # A slope of brightness that slides through the frame changes the views' means evenly across the grid.
        offsets = places[lit] - places[lit].mean(0)
        changes = changes - offsets @ np.linalg.lstsq(offsets, changes)[0]
        changes -= changes[0]
    if not (np.abs(changes) > np.minimum(6 * errors, 0.2 + 2 * errors)[lit].clip(ALIKE)).any():
        return lit.astype(float), 0.0 if lit.all() else floor
    return np.where(lit, gains / gains[lit].max(), 0), floor


def shared_blocks(small: np.ndarray, link: Link) -> np.ndarray:
    """(2, blocks): the means of what the parent and the child both show, without what enters or leaves the frame."""
    sides = list(zip(link.shift, small.shape[1:], strict=True))
    here = tuple(slice(max(0, -shift), n - max(0, shift)) for shift, n in sides)
    there = tuple(slice(max(0, shift), n + min(0, shift)) for shift, n in sides)
    return block_means(np.stack([small[link.parent][here], small[link.child][there]]))


def block_means(images: np.ndarray) -> np.ndarray:
    return (averager(images.shape[1]) @ images @ averager(images.shape[2]).T).reshape(len(images), -1)


@cache
def averager(length: int) -> np.ndarray:
    member = np.repeat(np.eye(BLOCKS), length, 1).reshape(BLOCKS, length, BLOCKS).sum(2)
    return member / length


def find_floor(means: np.ndarray, contrasts: np.ndarray, lowest: float) -> float:
    """The level at which a view would have no contrast left; zero unless the views clearly say otherwise."""
    if len(means) < 3 or np.ptp(contrasts) <= ALIKE * contrasts.max():
        return 0.0
    if np.ptp(means) <= 1e-9 or abs(np.corrcoef(means, contrasts)[0, 1]) < 0.8:
        return 0.0
    # The means are the better known, so the contrasts are fitted to them.
    slope = np.var(means) / np.cov(means, contrasts / contrasts.max(), bias=True)[0, 1]
    floor = means.mean() - slope * contrasts.mean() / contrasts.max()
    if lowest < 0:
        return float(floor) if abs(floor) > 0.15 * abs(slope) else 0.0
    return float(min(floor, lowest)) if slope > 0 and floor > 0.15 * means.max() else 0.0
