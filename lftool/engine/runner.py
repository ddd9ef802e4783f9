"""Working through a field tile by tile, within the memory that there is."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lftool.engine.device import free_memory, is_out_of_memory, release_memory, without_autocast
from lftool.engine.tiles import Box, pixels_in
from lftool.engine.window import Canvas
from lftool.errors import LFToolError
from lftool.lightfield import Pixels

log = logging.getLogger(__name__)

LARGEST_TILE = 6 << 30
"""Bytes. Convolution libraries count a tensor's elements in 32 bits."""


@dataclass(frozen=True)
class Part:
    """Some channels of some views, and what to do with each tile of them."""

    canvas: Canvas
    function: Callable[[Tensor, Callable[[float], None]], Tensor]
    bytes_per_pixel: float
    """On the device, for each pixel of each view."""
    effort: float = 1.0
    """The time that such a pixel takes, relative to other parts."""
    opacity: Callable[[Tensor], Tensor] | None = None
    """How far the result of a tile covers what earlier parts have made, from 0 to 1; by default wholly."""

    @property
    def views(self) -> int:
        return self.canvas.window.wanted.size

    def least_memory(self) -> float:
        return self.canvas.tiling.smallest() * self.views * self.bytes_per_pixel

    def work(self, box: Box) -> float:
        return pixels_in(box) * self.views * self.effort


@dataclass
class Runner:
    """One pass from `source` to `result`."""

    source: Pixels
    result: Any
    scale: int
    low: float
    span: float
    device: torch.device
    host_bytes: float
    """What the tiles may take of the host's memory."""
    progress: Callable[[float], None]

    def run(self, parts: Sequence[Part]) -> None:
        total, done = sum(part.work(part.canvas.area) for part in parts), 0.0
        for part in parts:
            most_pixels = self.most_pixels(part)
            cores = deque(self.split(part, [part.canvas.area], most_pixels))
            while cores:
                work = part.work(cores[0])
                try:
                    self.run_tile(part, cores[0], done / total, work / total)
                except (MemoryError, RuntimeError) as error:
                    if not is_out_of_memory(error):
                        raise
                else:
                    cores.popleft()
                    done += work
                    continue
                # Out here the exception is gone, and with it the tensors that its traceback held.
                release_memory(self.device)
                most_pixels = pixels_in(part.canvas.tiling.padded(cores[0])) / 2
                cores = deque(self.split(part, list(cores), most_pixels))
                log.info("out of memory on %s: going on with smaller tiles", self.device)
        self.progress(1.0)

    def most_pixels(self, part: Part) -> float:
        channels = part.canvas.channels.stop - part.canvas.channels.start
        on_host = part.bytes_per_pixel if self.device.type != "cuda" else 8 * channels * (1 + self.scale**2)
        fitting = min(self.host_bytes / on_host, 0.5 * free_memory(self.device) / part.bytes_per_pixel)
        return max(min(fitting, LARGEST_TILE / part.bytes_per_pixel) / part.views, part.canvas.tiling.smallest())

    def split(self, part: Part, areas: list[Box], most_pixels: float) -> list[Box]:
        pieces = [part.canvas.tiling.split(area, most_pixels) for area in areas]
        if not all(pieces):
            raise LFToolError(
                f"out of memory on {self.device} even with the smallest tiles; close other programs, "
                "or take fewer views with --views"
            )
        return [core for cores in pieces for core in cores]

    def run_tile(self, part: Part, core: Box, start: float, share: float) -> None:
        self.progress(start)
        canvas = part.canvas
        with torch.inference_mode(), without_autocast(self.device):
            tile = torch.from_numpy(canvas.gather(self.source, canvas.tiling.padded(core), self.low, self.span))
            tile = tile.to(self.device)
            restored = part.function(tile, lambda done: self.progress(start + share * done))
            if not restored.sum().isfinite():
                raise LFToolError("the method gave NaN or infinite pixels; check --weights, or try --precision float32")
            values = restored.cpu()
            opacity = part.opacity(tile).cpu() if part.opacity else None
            for here, there in canvas.pieces(core, self.scale):
                piece, there = values[in_grid(here, values.shape)], in_grid(there, self.result.shape)
                # In memory this is a view, and storing it back costs nothing.
                target = self.result[there]
                out = torch.from_numpy(target)
                new = torch.mul(piece, self.span, out=out if opacity is None else torch.empty_like(out))
                if self.low:
                    new += self.low
                if opacity is not None:
                    out.lerp_(new, opacity[here].to(out.dtype))
                self.result[there] = target


def in_grid(index: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """A 1x1 grid stands for the only view that is wanted, wherever that lies."""
    return (0, 0, *index[2:]) if shape[:2] == (1, 1) else index
