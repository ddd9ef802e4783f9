"""What every format that is written and read must do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.testing import assert_, assert_array_equal, assert_equal

from lftool.errors import LFToolError
from lftool.format import Format
from lftool.io.files import check_write, read, write
from lftool.lightfield import LightField

SHAPES = (3, 4, 9, 7, 3), (3, 4, 9, 7, 1), (1, 1, 1, 1, 1), (1, 5, 6, 6, 3), (2, 2, 5, 4, 2)
DTYPES = "uint8", "uint16", "float32"


@contextmanager
def written(format: Format) -> Iterator[dict[Path, np.ndarray]]:
    """Files of all the fields that the format does not refuse beforehand, and their pixels."""
    random, files = np.random.default_rng(0), {}
    with TemporaryDirectory() as folder:
        for number, (shape, dtype) in enumerate(product(SHAPES, DTYPES)):
            pixels = (random.random(shape) * (250 if dtype == "uint8" else 60000)).astype(dtype)
            path = Path(folder, f"ein Bild é {number}{''.join(format.endings[:1])}")
            try:
                check_write(LightField.of(pixels), path)
            except LFToolError:
                continue
            write(pixels, path)
            files[path] = pixels
        assert_(bool(files), "it refuses every field")
        yield files


def gives_back_what_it_accepts(format: Format) -> None:
    with written(format) as files:
        for (path, pixels), lazy in product(files.items(), (False, True)):
            field = read(path, lazy=lazy)
            assert_equal(field.source and field.source.format, format.name)
            assert_array_equal(np.asarray(field), pixels, strict=True)


def gives_the_part_that_is_asked_for(format: Format) -> None:
    with written(format) as files:
        path, pixels = next(iter(files.items()))
        assert_array_equal(np.asarray(read(path, views="1x2", crop="2:5,1:7")), pixels[1:2, 1:3, 2:5, 1:7])


def never_misreads_a_truncated_file(format: Format) -> None:
    with written(format) as files:
        path, pixels = next(iter(files.items()))
        file = max(filter(Path.is_file, [path, *path.rglob("*")]), key=lambda file: file.stat().st_size)
        whole = file.read_bytes()
        for eighths in range(8):
            file.write_bytes(whole[: len(whole) * eighths // 8])
            with suppress(LFToolError):
                assert_array_equal(np.asarray(read(path)), pixels, "a truncated file gave other pixels, and no error")


CHECKS: tuple[Callable[[Format], None], ...] = (
    gives_back_what_it_accepts,
    gives_the_part_that_is_asked_for,
    never_misreads_a_truncated_file,
)
