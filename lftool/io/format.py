"""What a file format declares about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    name: str
