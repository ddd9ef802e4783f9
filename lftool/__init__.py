"""Super-resolve and denoise 4-D light fields."""

from lftool.api import denoise, read, read_series, sr, write
from lftool.errors import Cancelled, LFToolError, UsageError
from lftool.format import Format
from lftool.hooks import hookimpl
from lftool.lightfield import LightField
from lftool.method import Method, Option, Setup, Tile

__all__ = [
    "Cancelled",
    "Format",
    "LFToolError",
    "LightField",
    "Method",
    "Option",
    "Setup",
    "Tile",
    "UsageError",
    "denoise",
    "hookimpl",
    "read",
    "read_series",
    "sr",
    "write",
]
