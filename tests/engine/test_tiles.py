import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lftool.engine.tiles import pixels_in
from lftool.engine.window import Canvas, Window


@settings(max_examples=150)
@given(
    grid=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    size=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    shift=st.integers(-25, 25),
    margin=st.integers(0, 9),
    block=st.sampled_from([1, 2, 4]),
    scale=st.integers(1, 3),
    roominess=st.floats(1, 6),
)
def test_every_pixel_comes_back_once_to_its_place(grid, size, shift, margin, block, scale, roominess):
    source = np.arange(np.prod(grid + size), dtype=np.float32).reshape(*grid, *size, 1)
    window = Window(np.stack(np.indices(grid), -1)[::-1], np.ones(grid, bool), np.ones(grid), shift)
    canvas = Canvas(window, size, slice(0, 1), margin, block)
    expected = source.repeat(scale, 2).repeat(scale, 3)
    result, most = np.zeros_like(expected), canvas.tiling.smallest() * roominess
    for core in canvas.tiling.split(canvas.area, most):
        box = canvas.tiling.padded(core)
        assert pixels_in(box) <= most
        assert all(span.start % block == len(span) % block == 0 for span in box)
        tile = canvas.gather(source, box, 0, 1).repeat(scale, 2).repeat(scale, 3)
        for here, there in canvas.pieces(core, scale):
            result[there] += tile[here]
    np.testing.assert_array_equal(result, expected)


def test_a_shift_lines_the_views_up():
    source = np.zeros((3, 3, 40, 40, 1), np.float32)
    for u, v in np.ndindex(3, 3):
        source[u, v, 14 + 3 * u, 16 + 3 * v] = 1
    window = Window(np.stack(np.indices((3, 3)), -1), np.ones((3, 3), bool), np.ones((3, 3)), 3)
    canvas = Canvas(window, (40, 40), slice(0, 1), 0, 1)
    assert canvas.gather(source, canvas.area, 0, 1).sum((0, 1)).max() == 9
