"""What is timed. Each part yields rows."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import torch
from inputs import SIGMA, Input
from measure import Row, call, command, profiled

import lftool
from lftool import registry
from lftool.colour import LUMA
from lftool.engine import layers
from lftool.engine.device import pick_device, pick_dtype
from lftool.engine.job import Job
from lftool.engine.networks import get_network
from lftool.quality.degrade import degrade
from lftool.quality.metrics import evaluate
from lftool.train.api import train
from lftool.train.loop import Status

BODY = 32 * 64 * 64
OPERATIONS = {
    ("planes", 1): 18 * (BODY + 64 * (15 + 12)) / 4,
    ("planes", 2): 18 * (BODY + 64 * (2 + 4)),
    ("planes", 4): 18 * (BODY + 64 * (2 + 16)),
    ("reslf", 2): 18 * (4 * 8 * 32 * 32 + 8 * 128 * 128 + 2 * 128 * 32),
    ("reslf", 4): 18 * (4 * 8 * 32 * 32 + 8 * 128 * 128 + 6 * 128 * 32),
    ("apa", 1): 3 * 2 * (2 * 100 * 121 + 100 * 100 * 25 + 100 * 50 * 9 + 50) * (1 + 1 / 64),
}
"""Multiplications and additions for each RGB input pixel of each view, with no margins. APA runs view-Net on each view
and syn-Net, which costs a little more, at least once for 64."""
TARGETS = {"planes": 0.8, "reslf": 0.6, "apa": 0.6}
LYTRO = (9, 9), (434, 625)


@dataclass
class Benchmark:
    folder: Path
    seed: int
    basiclfsr: Path | None

    def __post_init__(self) -> None:
        self.random, self.device = random.Random(self.seed), pick_device("auto")
        self.dtype = pick_dtype("auto", self.device)
        self.limits: list[float] = []
        self.timed: list[tuple[Input, str, Row]] = []

    def limit(self) -> float:
        """Measured around each timing, since a shared machine's speed drifts."""
        self.limits.append(peers.convolution_limit(self.device, self.dtype))
        return self.limits[-1]

    def drawn(self, grid: tuple[int, int], pixels: float, scale: int = 1) -> Input:
        """About that many pixels in all, in views of an odd shape."""
        height = int((pixels / grid[0] / grid[1]) ** 0.5 * self.random.uniform(0.8, 1.2)) | 1
        return Input(grid, (height, int(pixels / grid[0] / grid[1] / height) | 1), self.seed, scale)

    def api(self, given: Input, method: str = "planes", **options: str) -> Row:
        given.restore(method, small=True)
        before = self.limit()
        long = given.pixels > 1e7  # The profiler slows a short call, which is repeated for it instead.
        with profiled() if long else nullcontext(Counter()) as profile:
            seconds, megabytes, result = call(lambda: given.restore(method, **options))
        work = " ".join([method, f"x{given.scale}" if given.scale > 1 else "denoise", *options.values()])
        row = Row(work, str(given), seconds, megabytes, given.score(result), profile=profile)
        self.timed.append((given, method, row))
        if operations := OPERATIONS.get((method, given.scale)):
            row.against, row.target = "convolution limit", TARGETS[method]
            row.ratio = operations * given.pixels / seconds / ((before + self.limit()) / 2)
            if row.gap < 1 and not long:
                with profiled() as row.profile:
                    given.restore(method, **options)
        elif given.pixels > 1e7 and not registry.get_method(result.history[-1]["step"], method).weights:
            copying = call(lambda: np.asarray(result).copy())[0]
            row.against, row.ratio = "a copy of the result", copying / seconds
        return row

    def cli(self, given: Input, api: Row, source: str, *more: str, target: float | None = None) -> Row:
        lftool.write(given.field, self.folder / source, force=True)
        result = self.folder / f"result{Path(source).suffix}"
        seconds, megabytes = command(
            *given.words(api.work.split()[0]), self.folder / source, "-o", result, "--force", *more
        )
        work = " ".join([f"{api.work}, CLI on {Path(source).suffix or 'PNG views'}", *more])
        score = given.score(lftool.read(result, lazy=True))
        return Row(work, str(given), seconds, megabytes, score, "the API", api.seconds / seconds, target)

    def small(self) -> Iterator[Row]:
        """The papers' usual input."""
        given = Input((5, 5), (128, 128), self.seed, 4)
        yield (ours := self.api(given))
        yield self.cli(given, ours, "small.h5")

        def beside(name: str, seconds: float, target: float | None = None) -> Row:
            return Row(ours.work, ours.input, ours.seconds, None, None, name, seconds / ours.seconds, target)

        method, luma = registry.get_method("sr"), torch.from_numpy(given.field.pixels @ LUMA / 255)[..., None]
        network = get_network(method, 4, self.device, self.dtype, method.weights[4], {})
        tile = lftool.Tile(luma.to(self.device), torch.zeros(1, device=self.device))
        with patch.object(layers, "ONEDNN", False), torch.inference_mode():
            yield beside("its network alone, untuned", call(lambda: network(tile).sum().item())[0], 1 / 1.15)
        for name, targets in (("DistgSSR", {peers.OWN: 25, peers.BEST: 8}), ("EPIT", {})) if self.basiclfsr else ():
            for way, seconds in peers.basiclfsr(self.basiclfsr, name, 128, self.device, self.dtype).items():
                yield beside(f"{name} {way}", seconds, targets.get(way))
        yield self.analysis(given, ours)

    def analysis(self, given: Input, whole: Row) -> Row:
        job = Job("sr", given.scale) if given.scale > 1 else Job("denoise")
        seconds, megabytes, _ = call(lambda: job.survey(given.field))
        ratio = (whole.seconds - seconds) / seconds
        return Row(f"analysis for {whole.work}", str(given), seconds, megabytes, None, "the rest", ratio, 1 / 0.15)

    def grids(self) -> Iterator[Row]:
        for grid in (1, 1), (1, self.random.randint(6, 33)), (3, 4), (8, 8), (17, 17):
            yield self.api(self.drawn(grid, 4e5, self.random.choice([2, 4])))
            yield self.api(self.drawn(grid, 1.6e6))

    def methods(self) -> Iterator[Row]:
        for method in registry.methods():
            scale, grid = 2 if method.task == "sr" else 1, (self.random.randint(5, 7), self.random.randint(5, 7))
            if method.name != "planes":
                yield (ours := self.api(given := self.drawn(grid, 4e5, scale), method.name))
                yield self.cli(given, ours, "small.h5")
        yield self.api(self.drawn((5, 5), 3e5, 4), "reslf")

    def lytro(self) -> Iterator[Row]:
        given = Input(*LYTRO, self.seed)
        yield (ours := self.api(given))
        yield self.analysis(given, ours)
        yield self.cli(given, ours, "lytro", target=1 / 1.25)
        if find_spec("bm3d"):
            seconds = peers.colour_bm3d(given.field.pixels, SIGMA)
            yield Row(ours.work, ours.input, ours.seconds, None, None, "colour BM3D", seconds / ours.seconds, 50)
        for method in "average", "gaussian":
            yield self.api(given, method)
        yield self.api(Input(*LYTRO, self.seed, 2), "bicubic")
        yield self.api(Input(LYTRO[0], (109, 157), self.seed, 4))  # Its result has the Lytro's size.

    def papers(self) -> Iterator[Row]:
        """resLF and APA on a tenth of a Lytro shot."""
        for method, scale in ("reslf", 2), ("apa", 1):
            yield self.api(self.drawn((9, 9), 2.2e6, scale), method)

    def slow(self) -> Iterator[Row]:
        """The other ways to a result of a whole Lytro shot's size."""
        given = Input(*LYTRO, self.seed)
        earlier = (row for each, method, row in self.timed if (each, method) == (given, "planes"))
        yield self.cli(given, next(earlier, None) or self.api(given), "lytro.h5", "--memory", "2G", target=1 / 1.3)
        for method, scale in ("planes", 2), ("reslf", 2), ("apa", 1), ("apa-syn", 1):
            yield self.api(Input(LYTRO[0], (LYTRO[1][0] // scale, LYTRO[1][1] // scale), self.seed, scale), method)

    def training(self) -> Iterator[Row]:
        """On rendered scenes. The work of a step is three times that of running the network on its patches."""
        for method, scale, side in ("planes", 4, 16), ("planes", 1, 32), ("reslf", 2, 0), ("apa", 1, 0):
            marks, before = [], self.limit()
            goal = {"scale": scale} if scale > 1 else {"sigma": 20}

            def mark(status: Status, marks: list = marks) -> None:
                marks.append((time.perf_counter(), status.views))

            train([], self.folder / "w.safetensors", method=method, steps=12, force=True, progress=mark, **goal)
            seconds, views = np.subtract(marks[11], marks[3])
            row = Row(f"{method} {f'x{scale}' if scale > 1 else 'denoise'}, training step", "", seconds / 8)
            if side:
                work = 3 * OPERATIONS[method, scale] * views * side**2
                row.against, row.ratio = "convolution limit", work / seconds / ((before + self.limit()) / 2)
            yield row

    def napari(self) -> Iterator[Row]:
        """Besides exploring, it repeats what earlier parts timed: each method once."""
        import window

        yield from window.looking(Input(*LYTRO, self.seed))
        firsts = {(method, given.scale > 1): (given, method, row) for given, method, row in reversed(self.timed)}
        for each in firsts.values():
            yield window.running(*each)

    def large(self) -> Iterator[Row]:
        given = self.drawn((self.random.choice([11, 13]), self.random.choice([12, 17])), 2.2e8)
        for method in "planes", "average", "gaussian":
            yield self.api(given, method)
        lftool.write(given.field, source := self.folder / "large.h5")
        yield Row("convert to TIFF, CLI", str(given), *command("convert", source, self.folder / "large.tif"))
        yield Row("info, CLI", str(given), *command("info", source))
        self.timed = [each for each in self.timed if each[0] is not given]  # Its pixels would stay in memory.

    def files(self) -> Iterator[Row]:
        given = Input(*LYTRO, self.seed)
        # A picture that repeats would compress far better than a photograph.
        pixels = given.field.pixels ^ np.random.default_rng(self.seed).integers(0, 4, given.field.shape, np.uint8)
        saving, loading = peers.imageio_loops(pixels, self.folder / "imageio")
        for ending in "", ".h5", ".tif", ".npy", ".mat", ".zarr":
            path, name = self.folder / f"file{ending}", ending or "PNG views"
            writing = Row(f"write {name}", str(given), *call(partial(lftool.write, pixels, path, force=True))[:2])
            same = path if ending else self.folder / "imageio"
            reading = Row(f"read {name}", str(given), *call(partial(lftool.read, same))[:2])
            for row, peer in (writing, saving), (reading, loading):
                if not ending:
                    row.against, row.ratio, row.target = "imageio", peer / row.seconds, 1.5
                yield row

    def measuring(self) -> Iterator[Row]:
        for given in Input((5, 5), (128, 128), self.seed), Input(*LYTRO, self.seed):
            clean = given.field.replace(pixels=given.field.pixels.astype(np.float32))
            yield Row("degrade x2", str(given), *call(partial(degrade, clean, 2))[:2])
            *cost, noisy = call(partial(degrade, clean, sigma=10))
            yield Row("degrade with noise", str(given), *cost)
            seconds, megabytes, _ = call(partial(evaluate, noisy, clean, geometry=False))
            ratio = peers.scikit_image(noisy.pixels, clean.pixels) / seconds
            yield Row("PSNR and SSIM", str(given), seconds, megabytes, None, "scikit-image", ratio, 5)
            source, made, page = (self.folder / name for name in ("clean.h5", "noisy.h5", "report.html"))
            lftool.write(given.field, source, force=True)
            for name, *words in (
                ("info", source),
                ("convert", source, self.folder / "clean.tif", "--force"),
                ("degrade", source, "--sigma", "10", "-o", made, "--force"),
                ("eval", made, source),
                ("eval", made, source, "--force", "--report", page),
            ):
                yield Row(f"{name}{' --report' * (page in words)}, CLI", str(given), *command(name, *words))

    def start(self) -> Iterator[Row]:
        for words in ["--help"], ["methods"], ["demo", "--force", "-o", self.folder / "demo"]:
            allowed, tries = (30, 1) if words[0] == "demo" else (0.5, 3)
            seconds, megabytes = min(command(*words) for _ in range(tries))
            yield Row(f"{words[0]}, CLI", "", seconds, megabytes, None, f"{allowed} s", allowed / seconds, 1)
