"""The options of running a method, declared once for the API and the command line."""

import re
from dataclasses import dataclass
from pathlib import Path

from lftool.errors import UsageError
from lftool.options import option

PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class RunOptions:
    device: str = option("Where to compute: auto, cpu, cuda, cuda:N or mps.", "NAME", default="auto")
    precision: str = option("auto (bfloat16 where the hardware has it), float32 or bfloat16.", "NAME", default="auto")
    weights: str | Path | None = option("Use these weights in place of the shipped ones.", "PATH")
    memory: str | int | None = option("The most host memory to use, as in 4G. Default: from what is free.", "SIZE")
    ensemble: bool = option("Average over the eight flips and transpositions: eight times the work.", None, bool, False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "device", str(self.device))  # It may be a torch.device.
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise UsageError(f"--device is auto, cpu, cuda, cuda:N or mps, not {self.device!r}")
        if self.precision not in PRECISIONS:
            raise UsageError(f"--precision is one of {', '.join(PRECISIONS)}, not {self.precision!r}")
        if self.weights is not None and not Path(self.weights).exists():
            raise UsageError(f"--weights {self.weights} does not exist")
        parse_size(self.memory)


def parse_size(size: str | float | None) -> int | None:
    """Bytes, from a number of them or from text such as "4G" or "1.5 GiB"; a G is 1024 M."""
    if size is None or isinstance(size, int):
        return size
    if isinstance(size, float) and size.is_integer():
        return int(size)
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([KMGT])(I?B)?", str(size).strip().upper())
    if not match:
        raise UsageError(f"--memory is a size such as 4G or 800M, not {size!r}")
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))
