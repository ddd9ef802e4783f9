"""The options of reading, declared once for the API, the command line and napari."""

from dataclasses import dataclass

from lftool.options import option


@dataclass(frozen=True)
class ReadOptions:
    white: float | None = option("The white level, which sets the unit of σ and the peak of PSNR.", "N", float)
