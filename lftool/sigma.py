"""The noise level as users write it."""

import math

from lftool.errors import UsageError


def parse_sigma(sigma: float | str, white: float) -> float | None:
    """σ in the data's own units, or None for "auto". A bare number is in 255ths of white; "12counts" is as it says."""
    text = str(sigma).strip().lower()
    if text == "auto":
        return None
    try:
        value = float(text.removesuffix("counts"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UsageError(f"--sigma is auto, a level such as 20 (255ths of white) or 12counts, not {sigma!r}")
    return value if text.endswith("counts") else value * white / 255
