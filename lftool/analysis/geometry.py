"""How a field's views relate to each other."""

from dataclasses import dataclass, replace

import numpy as np

from lftool.analysis.disparity import sample_disparities
from lftool.analysis.lit import measure_light
from lftool.analysis.parallax import find_order
from lftool.analysis.sampling import Sheets
from lftool.analysis.view_order import AUTO, check_order, order_index
from lftool.lightfield import LightField


@dataclass(frozen=True, eq=False)
class Geometry:
    """All but `index` speak of the corrected grid, in which parallax runs one way along both axes."""

    order: str
    """How the field's grid differs from the corrected one, in the words of `--view-order`; "as-is" if it does not."""
    index: np.ndarray
    """(U, V, 2): for each place in the corrected grid, the row and column of that view in the field."""
    lit: np.ndarray
    """(U, V) bool: the views that show the scene, as opposed to darkness or garbage."""
    gain: np.ndarray
    """(U, V): each lit view's brightness above `floor`, relative to the brightest; exactly 1 where they agree."""
    floor: float
    """The level that vignetting leaves unchanged: black, or a camera's offset."""
    disparities: np.ndarray
    """(N,) samples over the textured parts of the scene, in pixels a view; none if nothing could be measured.

    A point at (y, x) in view (u, v) lies at (y + d, x) in view (u + 1, v) and at (y, x + d) in view (u, v + 1).
    """

    @classmethod
    def plain(cls, field: LightField) -> "Geometry":
        """The field taken as it is, with nothing measured."""
        index = order_index(field.grid, "as-is")
        return cls("as-is", index, np.ones(field.grid, bool), np.ones(field.grid, np.float32), 0.0, np.zeros(0))

    def upright(self) -> "Geometry":
        """This geometry or its reverse along both axes: the same of the two, whichever way the field was stored.

        Both are consistent, so parallax cannot say which a mirrored field once was, yet a network's scores on them
        differ a little. Whole pixels of disparity play no part in the choice, and `order` stays as it is.
        """
        if np.sin(2 * np.pi * self.disparities).sum() >= 0:
            return self
        turned = {name: getattr(self, name)[::-1, ::-1].copy() for name in ("index", "lit", "gain")}
        return replace(self, disparities=-self.disparities, **turned)


def measure_geometry(field: LightField) -> Geometry:
    """Measures a bounded sample of the pixels. A `view_order` that the field states is taken as it is."""
    order = check_order(field.view_order)
    lit, gain, floor = measure_light(field)
    sheets = Sheets(field, lit)
    if order == AUTO:
        order = find_order(sheets, lit)
    index = order_index(field.grid, order)
    corrected = index[..., 0], index[..., 1]
    return Geometry(order, index, lit[corrected], gain[corrected], floor, sample_disparities(sheets, index, lit))
