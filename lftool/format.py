"""What a file format declares about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lftool.errors import LFToolError, UsageError
from lftool.lightfield import LightField

if TYPE_CHECKING:
    from lftool.io.options import Request
    from lftool.io.output import Output

Writer = Callable[[Path], None]
"""Writes a result at the path that it is given, which is renamed afterwards."""


@dataclass(frozen=True)
class Format:
    """One kind of file. Selecting views, converting pixels and writing safely are lftool's work."""

    name: str
    module: str
    """Imported on first use. It has the function `read` or `prepare` or both, which are called as below, and
    `read_record` if its files hold our record."""
    endings: tuple[str, ...]
    """In lower case, with the dot."""
    reads: bool = True
    writes: bool = True
    lazy: bool = False
    """Whether parts of a file are quick to read. If not, each view is read once, whole, and kept."""

    def read(self, path: Path, request: "Request") -> Sequence[LightField]:
        """The frames of a file. The caller applies --views, --crop, --channels, --view-order and --white."""
        if not self.reads:
            raise LFToolError(f"{self.name} files are written only to be looked at, and cannot be read")
        return import_module(self.module).read(path, request)

    def prepare(self, output: "Output") -> Writer:
        """Raise if the format cannot hold `output`. Touches neither the disk nor the pixels."""
        if not self.writes:
            raise UsageError(f"{self.name} files can be read but not written; end the name with .h5")
        return import_module(self.module).prepare(output)
