"""Which order of the views explains their parallax.

Every patch of the scene gives each of twelve orders a score. Two kinds of score cover all baselines: brightness
gradients see motion far below a pixel, even in heavy noise, and patch matching sees motion of many pixels.
"""

import numpy as np

from lftool.analysis.matching import Matcher, neighbours, summit
from lftool.analysis.sampling import Sheets, View, blurred, central_first, patches
from lftool.analysis.view_order import AS_IS, order_index

ORDERS = [
    ",".join(filter(None, (serpentine, mirror, swap))) or AS_IS
    for serpentine, flip in (("", "mirror-v"), ("serpentine-rows", "mirror-v"), ("serpentine-columns", "mirror-u"))
    for swap in ("", "swap")
    for mirror in ("", flip)
]
"""One of each two orders that differ by reversing both axes, which parallax cannot tell apart. As-is comes first."""

SURE = 3.5
"""By how many standard errors an order must beat as-is."""
WIDE = 1.2
"""The disparity from which matching sees more than gradients."""
TIE = 0.03
"""Correlations that differ by less say little."""
VIEWS = 49
"""The most views whose gradients are compared."""
STILL = 0.004
"""Motion, in pixels, that counts as none."""


def find_order(sheets: Sheets, lit: np.ndarray) -> str:
    """The order of the field's views; as-is unless another is clearly better."""
    if min(lit.any(0).sum(), lit.any(1).sum()) < 2 or min(sheets.shape) < 12:
        return AS_IS
    indices = [order_index(sheets.field.grid, order) for order in ORDERS]
    shares, agreement = gradient_scores(sheets, lit, indices)
    best = int(shares.sum(1).argmax())
    if best == 0 and shares[0].mean() > 0.5 and min(lead(shares[0] - other) for other in shares[1:]) > SURE:
        return AS_IS
    matches, shifts = match_scores(sheets, lit, indices)

    def match_lead(first: int, second: int) -> float:
        moving = np.maximum(shifts[first], shifts[second]) > WIDE
        gains = (matches[first] - matches[second])[moving].clip(-4 * TIE, 4 * TIE)
        weights = np.maximum(matches[first], matches[second])[moving] ** 2
        return lead(gains * weights / weights.mean(), TIE) if gains @ weights > TIE / 2 * weights.sum() else 0.0

    matched = int(matches.sum(1).argmax())
    good = matches[matched] > max(0.5, np.median(matches[matched]))
    wide = good.sum() >= 4 and np.mean(shifts[matched][good] > WIDE) > 0.5
    clear = lead(shares[best] - shares[0]) > SURE and lead(agreement[best]) > SURE - 1
    # Gradients take a repeating texture that moves far for one that moves little, so matching has the last word.
    if clear and match_lead(matched, best) < SURE - 1 and (not wide or match_lead(best, 0) > SURE - 2):
        return ORDERS[best]
    return ORDERS[matched] if match_lead(matched, 0) > SURE else AS_IS


def lead(differences: np.ndarray, tie: float = 1e-6) -> float:
    """How many standard errors their sum lies above zero, if each were as likely to have the other sign."""
    return float(differences.sum() / np.sqrt(np.square(differences).sum() + tie**2 * (len(differences) + 1)))


def gradient_scores(sheets: Sheets, lit: np.ndarray, indices: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(orders, patches) twice: the share of a patch's motion that one disparity explains, and the part of that share
    which is due to the two axes agreeing on its sign."""
    views = central_first(lit)[:VIEWS]
    motion, structure = patch_motion(sheets, views)
    rows, columns = np.transpose(views)
    places = np.empty((len(indices), *lit.shape, 2))
    for place, index in zip(places, indices, strict=True):
        place[index[..., 0], index[..., 1]] = np.dstack([*np.indices(index.shape[:2])])
    places = places[:, rows, columns]
    places -= places.mean(1, keepdims=True)

    size = np.trace(structure, axis1=1, axis2=2) + 1e-9
    structure = structure + 0.01 * size[:, None, None] * np.eye(2)
    total = ((motion @ np.linalg.inv(structure)) * motion).sum((1, 2)) + STILL**2 * len(views) * size
    down, across = (places[..., axis] @ motion[..., axis].T for axis in range(2))
    scale = np.einsum("oab,nab->on", places.swapaxes(1, 2) @ places, structure) * total
    return (down + across) ** 2 / scale, 2 * down * across / scale


def patch_motion(sheets: Sheets, views: list[View]) -> tuple[np.ndarray, np.ndarray]:
    """Each view's projection (N, views, 2) on the gradients of the views' mean, and their structure tensor (N, 2, 2).

    The mean does not depend on the order, has little noise, and is blurred most where the motion is largest.
    """
    side = int(np.clip(np.sqrt(np.prod(sheets.shape) / 150), 3, min(24, *sheets.shape)))
    corners, shape = sheets.corners(side, 1000, side), (side, side)
    mean = blurred(np.divide(sum(sheets.sharp(view) for view in views), np.float32(len(views))), sheets.passes)
    basis = np.stack([patches(image, corners, shape) for image in (mean, *np.gradient(mean))], 1)
    basis = np.nan_to_num(basis.reshape(len(corners), 3, -1))
    basis -= basis.mean(2, keepdims=True)
    # What is left of the gradients is blind to a view's gain and offset.
    level, gradients = basis[:, :1], basis[:, 1:]
    gradients -= gradients @ level.swapaxes(1, 2) / (np.square(level).sum(2, keepdims=True) + 1e-9) * level
    cuts = (patches(sheets.sharp(view), corners, shape).reshape(len(corners), -1, 1) for view in views)
    motion = np.stack([(gradients @ cut)[..., 0] for cut in cuts], 1).astype(np.float64)
    return np.nan_to_num(motion - motion.mean(1, keepdims=True)), (gradients @ gradients.swapaxes(1, 2)).astype(float)


def match_scores(sheets: Sheets, lit: np.ndarray, indices: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(orders, patches) twice: how well one disparity matches a patch in the neighbouring views, and its size."""
    # Off the central row and column, where a serpentine grid has other neighbours than a straight one.
    origin = central_first(lit, 0.75)[0]
    matcher = Matcher(sheets, origin, int(np.clip(np.prod(sheets.field.shape[:4]) // 20000, 64, 300)), whole=True)
    around = [neighbours(index, lit, origin, 1) for index in indices]
    pairs = {(view, axis) for near in around for view, axis, _ in near}
    scores = {pair: matcher.scores(*pair, matcher.reach) for pair in pairs}
    heights, shifts = np.zeros((2, len(indices), len(matcher.corners)))
    for order, near in enumerate(around):
        if near:
            peaks, heights[order] = summit(np.array([scores[view, axis][:, ::sign] for view, axis, sign in near]))
            shifts[order] = np.abs(peaks - matcher.reach)
    return heights, shifts
