"""Reading and writing a file of any registered format."""

from pathlib import Path
from typing import Any

import numpy as np

from lftool.lightfield import LightField


def read(path: str | Path, **options: Any) -> LightField:
    return LightField.of(np.load(path), **{name: value for name, value in options.items() if value is not None})


def write(field: LightField, path: str | Path) -> None:
    np.save(path, np.asarray(field))
