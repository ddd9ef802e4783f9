"""The colour spaces that methods and metrics share."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""BT.601 luma, full range, as weights of R, G and B."""

OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
"""Rows are the opponent colours. They are orthonormal, so white noise stays white and keeps its level."""

STUDIO_BLACK, STUDIO_SPAN = 16 / 255, 219 / 255
"""Studio-range luma, which the papers train and score on, is STUDIO_BLACK + STUDIO_SPAN * luma."""
