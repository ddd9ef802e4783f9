"""Samples of a scene's disparity, from patches of a central view that are found again in the views around it."""

import numpy as np

from lftool.analysis.matching import Matcher, neighbours, pooled, summit
from lftool.analysis.sampling import Sheets, central_first

FEWEST, MOST = 100, 480
"""How many patches are tried, in a small field and in a large one."""


def sample_disparities(sheets: Sheets, index: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Pixels a view in the grid that `index` corrects, one for each patch that matches without doubt."""
    origin = next((view for view in (sheets.anchor, *central_first(lit)) if neighbours(index, lit, view, 1)), None)
    if origin is None or min(sheets.shape) < 4:
        return np.zeros(0)
    matcher = Matcher(sheets, origin, int(np.clip(np.prod(sheets.field.shape[:4]) // 8000, FEWEST, MOST)))
    reach = matcher.reach
    near = neighbours(index, lit, origin, 1)
    scores = np.array([matcher.scores(view, axis, reach)[:, ::sign] for view, axis, sign in near])
    peak, height = summit(scores)
    disparity = peak - reach
    cells = matcher.side**2 / (1 + 1.6 * sheets.passes)
    sure = unrivalled(scores, peak, height, cells)

    step = next((step for step in (3, 2) if len(neighbours(index, lit, origin, step)) >= len(near) / 2), None)
    if step:
        around = np.rint(step * disparity).astype(int)
        far = neighbours(index, lit, origin, step)
        scores = np.array([matcher.scores(view, axis, step + 1, sign * around)[:, ::sign] for view, axis, sign in far])
        far_peak, far_height = summit(scores)
        confirmed = far_height > 0.7 * height
        # Noise that neighbouring views share matches at zero disparity, but fades with their distance.
        sure &= (far_height > 0.8 * height) | (np.abs(disparity) > 0.75)
        disparity = np.where(confirmed, (around + far_peak - step - 1) / step, disparity)
    disparity, height = disparity[sure], height[sure]
    # A chance match seldom lands where others do.
    company = (np.abs(disparity[:, None] - disparity) < np.maximum(1, 0.1 * np.abs(disparity))).sum(1)
    return disparity[(company > max(2, len(disparity) / 40)) | ((height > 0.9) & (company > 1))]


def unrivalled(scores: np.ndarray, peak: np.ndarray, height: np.ndarray, cells: float) -> np.ndarray:
    """Whether each peak is sharp, seen in two views, and above both chance and all others, for patches of `cells`
    independent values."""
    total = pooled(scores)
    left, right = (np.pad(total, ((0, 0), (1, 1)), "edge")[:, start : start + total.shape[1]] for start in (0, 2))
    tops = total + np.square(right - left) / np.maximum(16 * total - 8 * left - 8 * right, 1e-6)
    distance = np.abs(np.arange(total.shape[1]) - peak[:, None])
    rival = np.where((total >= left) & (total >= right) & (distance > 1.5), tops, 0).max(1)
    drop = height - np.where(np.abs(distance - 2) <= 0.5, total, 0).max(1)
    each = scores[:, np.arange(len(peak)), np.rint(peak).astype(int)]
    views = np.isfinite(each).sum(0)
    seconded = (each > 0.6 * height).sum(0) >= min(2, len(scores) - 1)
    strength, rival_strength = np.arctanh(np.clip([height, rival], 0, 0.995)) * np.sqrt(cells * views)
    sharp = drop * cells * views > 20 * (1 - height) + 0.1
    alone = (strength - rival_strength > 2) & (height - rival > np.maximum(0.03, 0.2 * (1 - rival)))
    return seconded & sharp & alone & (strength > 5.5)
