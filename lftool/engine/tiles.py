"""Cutting an area into tiles that overlap by a margin."""

from dataclasses import dataclass
from itertools import pairwise, product

Box = tuple[range, range]
"""Rows and columns."""

SMALLEST_CORE = 8


@dataclass(frozen=True)
class Tiling:
    bounds: Box
    """What margins may not go beyond."""
    margin: int
    block: int

    def padded(self, core: Box) -> Box:
        """`core` with its margin."""
        rows, columns = (self.widen(span, bound) for span, bound in zip(core, self.bounds, strict=True))
        return rows, columns

    def widen(self, span: range, bound: range) -> range:
        margin = round_up(self.margin, self.block)
        return range(max(span.start - margin, bound.start), min(span.stop + margin, bound.stop))

    def split(self, area: Box, most_pixels: float) -> list[Box]:
        """The cores that cover `area` with the least work, none over `most_pixels` when padded; none if none can."""
        if pixels_in(self.padded(area)) <= most_pixels:
            return [area]
        choices = []
        for axis in (0, 1):
            counts = range(1, max(1, len(area[axis]) // max(SMALLEST_CORE, self.block)) + 1)
            # Past a few dozen pieces, only every few counts are worth trying.
            cuts = [self.cut(area[axis], count) for count in counts if count % (1 + count // 24) == 0]
            lengths = [[len(self.widen(span, self.bounds[axis])) for span in cut] for cut in cuts]
            choices.append([(cut, max(each), sum(each)) for cut, each in zip(cuts, lengths, strict=True)])
        fitting = [(down, across) for down, across in product(*choices) if down[1] * across[1] <= most_pixels]
        if not fitting:
            return []
        down, across = min(fitting, key=lambda pair: pair[0][2] * pair[1][2])
        return list(product(down[0], across[0]))

    def cut(self, span: range, count: int) -> list[range]:
        blocks = len(span) // self.block
        edges = [span.start + self.block * (blocks * i // count) for i in range(count + 1)]
        return [range(start, stop) for start, stop in pairwise(edges)]

    def smallest(self) -> int:
        """A number of pixels that always allows a split."""
        side = 2 * (max(SMALLEST_CORE, self.block) + round_up(self.margin, self.block))
        return min(side, len(self.bounds[0])) * min(side, len(self.bounds[1]))


def pixels_in(box: Box) -> int:
    return len(box[0]) * len(box[1])


def round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple
