"""Which views show the scene, and how bright each is."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.sampling import detail, thumbnails
from lftool.lightfield import LightField

DARK = 0.12
"""The gain below which a view is not lit."""
ALIKE = 0.04
"""Gains that differ by less are taken to be equal."""
BLOCKS = 6
"""Brightness is compared in this many blocks along each side of a view."""


@dataclass(frozen=True)
class Link:
    """The view `child` shows what the view `parent` does, moved by `shift` pixels of their thumbnails."""

    parent: int
    child: int
    shift: tuple[int, int]


def measure_light(field: LightField) -> tuple[np.ndarray, np.ndarray, float]:
    """`lit`, `gain` and `floor` as in `Geometry`, but in the field's own order."""
    gain = np.ones(field.grid, np.float32)
    if gain.size == 1:
        return gain > 0, gain, float(field.black)
    small = thumbnails(field)
    small = small.reshape(-1, *small.shape[2:])
    holes = np.isnan(small)
    cover = 1 - holes.mean((1, 2))
    if not cover.any():
        return gain > 0, gain, float(field.black)
    if holes.any():
        means = np.nansum(small, (1, 2)) / np.maximum((~holes).sum((1, 2)), 1)
        small = np.where(holes, means[:, None, None], small)
    lit = cover > 0.25 * cover.max()
    varied = lit & (np.ptp(small, axis=(1, 2)) > 0)
    if varied.sum() > max(1, lit.sum() / 4) and small[0].size >= 64:
        lit = varied

    views = np.flatnonzero(lit)
    places = np.stack(np.divmod(views, field.grid[1]), -1)
    root, links = link_views(small[views], places)
    kept = [root, *(link.child for link in links)]
    gains, floor = vignetting(aligned_blocks(small[views], root, links)[kept], float(field.black))
    lit[:] = False
    lit[views[kept]] = gains > DARK
    gain.flat[views[kept]] = np.where(gains > DARK, gains, 1)
    return lit.reshape(field.grid), gain, floor


class Likeness:
    """How well the detail of two thumbnails agrees at the best shift, whatever their brightness and contrast."""

    def __init__(self, small: np.ndarray) -> None:
        small = small - small.mean((1, 2), keepdims=True)
        small = (small / (np.abs(small).max((1, 2), keepdims=True) + 1e-300)).astype(np.float32)
        fine = detail(small)
        fine -= fine.mean((1, 2), keepdims=True)
        self.detail = fine / np.sqrt(np.square(fine).sum((1, 2), keepdims=True) + 1e-30)
        self.chance = 5.5 / np.sqrt(small[0].size)
        """What unrelated pictures stay below."""

    def of(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Correlations (N,) and shifts (N, 2) from the views `first` to the views `second`."""
        a, b = self.detail[first], self.detail[second]
        scores, shifts = np.einsum("nij,nij->n", a, b), np.zeros((len(a), 2), int)
        moved = np.flatnonzero(scores < 0.7)
        if len(moved):
            shape = np.array(a.shape[1:])
            surface = np.fft.irfft2(np.fft.rfft2(a[moved]).conj() * np.fft.rfft2(b[moved]), a.shape[1:])
            surface = surface.reshape(len(moved), -1)
            scores[moved] = surface.max(1)
            peaks = np.stack(np.divmod(surface.argmax(1), shape[1]), -1)
            shifts[moved] = (peaks + shape // 2) % shape - shape // 2
        return scores, np.where(scores[:, None] > self.chance, shifts, 0)


def link_views(small: np.ndarray, places: np.ndarray) -> tuple[int, list[Link]]:
    """A tree of the views that show one scene: its root, and links with each parent before its children.

    Views that resemble none of the others are left out, unless most do not.
    """
    likeness = Likeness(small)
    count = len(places)
    central = np.argsort(np.square(places - places.mean(0)).sum(1), kind="stable")
    number = {(u, v): n for n, (u, v) in enumerate(places.tolist())}
    pairs = [
        (n, number[next_]) for (u, v), n in number.items() for next_ in ((u + 1, v), (u, v + 1)) if next_ in number
    ]
    first, second = np.array(pairs, int).reshape(-1, 2).T
    scores, shifts = likeness.of(first, second)
    typical = float(np.quantile(scores, 0.75)) if pairs else 0.0
    enough = max(0.8 * likeness.chance, 0.3 * typical) if typical > 1.6 * likeness.chance else -np.inf
    edges: list[list[Link]] = [[] for _ in range(count)]

    def join(first: np.ndarray, second: np.ndarray, shifts: np.ndarray) -> None:
        for a, b, (dy, dx) in zip(first.tolist(), second.tolist(), shifts.tolist(), strict=True):
            edges[a].append(Link(a, b, (dy, dx)))
            edges[b].append(Link(b, a, (-dy, -dx)))

    good = np.flatnonzero(scores > enough)
    good = good[np.argsort(-scores[good], kind="stable")]
    join(first[good], second[good], shifts[good])
    root, links = int(central[0]), tree(edges, int(central[0]))
    for other in central[1:9].tolist():
        if 2 * len(links) < count and len(rival := tree(edges, other)) > len(links):
            root, links = other, rival
    while len(links) < count - 1:
        inside = np.array([root, *(link.child for link in links)])
        outside = np.setdiff1d(np.arange(count), inside)
        nearest = inside[np.square(places[outside, None] - places[inside]).sum(2).argmin(1)]
        scores, shifts = likeness.of(nearest, outside)
        good = np.flatnonzero(scores > enough)
        if not len(good):
            if 2 * len(inside) > count:
                break
            good = np.flatnonzero([bool(edges[view]) for view in outside])
            if not len(good):
                break
        join(nearest[good], outside[good], shifts[good])
        links = tree(edges, root)
    return root, links


def tree(edges: list[list[Link]], root: int) -> list[Link]:
    """The shortest way from `root` to every view that `edges` lead to."""
    seen, links = {root}, [Link(root, root, (0, 0))]
    for last in links:
        for link in edges[last.child]:
            if link.child not in seen:
                seen.add(link.child)
                links.append(link)
    return links[1:]


def aligned_blocks(small: np.ndarray, root: int, links: list[Link]) -> np.ndarray:
    """(N, blocks): the root's block means as each view would show them, leaving out what enters or leaves the frame."""
    own = block_means(small)
    blocks = own.copy()
    for link in links:
        change = own[link.child] - own[link.parent]
        if any(link.shift):
            sides = list(zip(link.shift, small.shape[1:], strict=True))
            there = tuple(slice(max(0, shift), n + min(0, shift)) for shift, n in sides)
            here = tuple(slice(max(0, -shift), n - max(0, shift)) for shift, n in sides)
            change = block_means(small[link.child][there] - small[link.parent][here])
        blocks[link.child] = blocks[link.parent] + change
    return blocks


def block_means(images: np.ndarray) -> np.ndarray:
    def averager(length: int) -> np.ndarray:
        member = np.arange(length) * BLOCKS // length == np.arange(BLOCKS)[:, None]
        member[np.arange(BLOCKS), np.arange(BLOCKS) * length // BLOCKS] |= ~member.any(1)
        return member / member.sum(1, keepdims=True)

    return (averager(images.shape[-2]) @ images @ averager(images.shape[-1]).T).reshape(*images.shape[:-2], -1)


def vignetting(blocks: np.ndarray, black: float) -> tuple[np.ndarray, float]:
    """The gain of each view and their floor, from the means (N, blocks) of the same parts of the scene."""
    unit = np.abs(blocks - black).max() or 1.0
    blocks = (blocks - black) / unit
    floor = find_floor(blocks)
    signal = blocks - floor
    level = np.abs(signal).mean(1)
    if not level.any():
        return np.ones(len(blocks)), black
    gains = level / level.max()
    usual = np.argsort(gains)[len(gains) * 3 // 4]
    # Vignetting changes all blocks alike. Noise and parallax change each in its own way.
    ratios = gains / (gains[usual] or 1.0)
    errors = (signal - ratios[:, None] * signal[usual]).std(1) / (level[usual] or level.max()) / BLOCKS
    if not (np.abs(ratios - 1) > np.maximum(ALIKE, 6 * errors)).any():
        return np.ones(len(blocks)), black
    even = (np.abs(ratios - 1) < np.maximum(ALIKE, 6 * errors)) | (gains <= DARK)
    return np.where(gains > DARK, 1, gains) if even.all() else gains, float(black + floor * unit)


def find_floor(blocks: np.ndarray) -> float:
    """The level at which a view would have no contrast left; zero unless the views clearly say otherwise."""
    means, contrasts = blocks.mean(1), blocks.std(1)
    if len(blocks) < 3 or np.ptp(contrasts) <= ALIKE * contrasts.max():
        return 0.0
    if np.ptp(means) > 0.01 * np.ptp(contrasts) and abs(np.corrcoef(means, contrasts)[0, 1]) < 0.8:
        return 0.0
    slope, floor = np.polyfit(contrasts, means, 1)
    if blocks.min() >= 0:
        if slope <= 0 or floor < 0.15 * means.max():
            return 0.0
        return float(min(floor, blocks.min()))
    return float(floor)
