"""Which thumbnails show the same scene, and how it moves from one to the next."""

from dataclasses import dataclass

import numpy as np

from lftool.analysis.sampling import binned, detail

CLEAN = 0.6
"""The likeness of neighbouring views above which noise plays no part."""


@dataclass(frozen=True)
class Link:
    """The view `child` shows what the view `parent` does, moved by `shift` pixels of their thumbnails."""

    parent: int
    child: int
    shift: tuple[int, int]


class Likeness:
    """How well the detail of two thumbnails agrees at the best shift, whatever their brightness and contrast."""

    def __init__(self, small: np.ndarray, coarseness: int) -> None:
        self.coarseness = coarseness
        small = binned(small, coarseness, coarseness)
        small = small - small.mean((1, 2), keepdims=True)
        fine = detail((small / (np.abs(small).max((1, 2), keepdims=True) + 1e-300)).astype(np.float32))
        self.detail = unit(fine - fine.mean((1, 2), keepdims=True))
        self.chance = 5.5 / np.sqrt(small[0].size)
        """What unrelated pictures stay below."""

    def of(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Correlations (N,) and shifts (N, 2) from the views `first` to the views `second`."""
        scores = np.einsum("nij,nij->n", self.detail[first], self.detail[second])
        shifts, shape = np.zeros((len(first), 2), int), self.detail.shape[1:]
        moved = np.flatnonzero(scores < CLEAN)
        if len(moved):
            views, numbers = np.unique([first[moved], second[moved]], return_inverse=True)
            a, b = np.fft.rfft2(self.detail[views])[numbers.reshape(2, -1)]
            surface = np.fft.irfft2(a.conj() * b, shape).reshape(len(moved), -1)
            scores[moved] = surface.max(1)
            peaks, half = np.stack(np.divmod(surface.argmax(1), shape[1]), -1), np.array(shape) // 2
            shifts[moved] = ((peaks + half) % shape - half) * self.coarseness
        return scores, np.where(scores[:, None] > self.chance, shifts, 0)

    def to_mean(self, views: np.ndarray, of: np.ndarray) -> np.ndarray:
        """The unshifted correlations of `views` with the mean `of` others, which has far less noise than any one."""
        return np.einsum("nij,ij->n", self.detail[views], unit(self.detail[of].sum(0)))


def unit(images: np.ndarray) -> np.ndarray:
    return images / np.sqrt(np.square(images).sum((-2, -1), keepdims=True) + 1e-30)


def link_views(small: np.ndarray, places: np.ndarray) -> tuple[int, list[Link]]:
    """A tree over the (N, h, w) thumbnails, at `places` in the grid, that show one scene: its root, and links with each
    parent before its children. Views unlike the rest are left out, unless the rest are hardly alike either."""
    count = len(places)
    remoteness = np.square(places - places.mean(0)).sum(1)
    number = {(u, v): n for n, (u, v) in enumerate(places.tolist())}
    pairs = [(n, number[to]) for (u, v), n in number.items() for to in ((u + 1, v), (u, v + 1)) if to in number]
    first, second = np.array(pairs, int).reshape(-1, 2).T
    likeness, typical, scores, shifts = clearest(small, first, second, remoteness[first] + remoteness[second])
    enough = max(0.9 * likeness.chance, 0.3 * typical) if typical > 1.8 * likeness.chance else -np.inf
    edges: list[list[Link]] = [[] for _ in range(count)]

    def join(first: np.ndarray, second: np.ndarray, shifts: np.ndarray) -> None:
        for a, b, (dy, dx) in zip(first.tolist(), second.tolist(), shifts.tolist(), strict=True):
            edges[a].append(Link(a, b, (dy, dx)))
            edges[b].append(Link(b, a, (-dy, -dx)))

    best = np.flatnonzero(scores > enough)
    best = best[np.argsort(-scores[best], kind="stable")]
    join(first[best], second[best], shifts[best])
    root, *others = np.argsort(remoteness, kind="stable")[:9].tolist()
    links = tree(edges, root)
    for other in others:
        if 2 * len(links) < count and len(rival := tree(edges, other)) > len(links):
            root, links = other, rival
    while len(links) < count - 1:
        inside = np.array([root, *(link.child for link in links)])
        outside = np.setdiff1d(np.arange(count), inside)
        nearest = inside[np.square(places[outside, None] - places[inside]).sum(2).argmin(1)]
        scores, shifts = likeness.of(nearest, outside)
        good = scores > enough
        if typical < CLEAN:
            good |= likeness.to_mean(outside, inside) > 0.7 * likeness.chance
        if not good.any() and 2 * len(inside) <= count:
            # No majority: rows that lie too far apart to match, say. Keep all that have a like neighbour.
            good = np.array([bool(edges[view]) for view in outside])
        if not good.any():
            break
        join(nearest[good], outside[good], shifts[good])
        links = tree(edges, root)
    return root, links


def clearest(
    small: np.ndarray, first: np.ndarray, second: np.ndarray, remoteness: np.ndarray
) -> tuple[Likeness, float, np.ndarray, np.ndarray]:
    """The scale at which the pairs of views stand out most from chance, with the typical likeness of the central
    pairs, and all likenesses and shifts."""
    tried, central = [], np.argsort(remoteness, kind="stable")[: max(4, len(first) // 3)]
    for coarseness in (1, 2, 4):
        likeness = Likeness(small, coarseness)
        scores, shifts = likeness.of(first, second)
        typical = float(np.median(scores[central])) if len(scores) else 0.0
        tried.append((likeness, typical, scores, shifts))
        if typical > min(CLEAN, 5 * likeness.chance) or min(small.shape[1:]) < 24 * coarseness:
            break
    return max(tried, key=lambda result: result[1] / result[0].chance)


def tree(edges: list[list[Link]], root: int) -> list[Link]:
    """The shortest way from `root` to every view that `edges` lead to."""
    seen, links = {root}, [Link(root, root, (0, 0))]
    for last in links:
        for link in edges[last.child]:
            if link.child not in seen:
                seen.add(link.child)
                links.append(link)
    return links[1:]
