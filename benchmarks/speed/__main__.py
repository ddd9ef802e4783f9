"""Every method and command against its peers and the machine's limit, worst gap first.

python benchmarks/speed [--basiclfsr CHECKOUT] [--seed N] [PART ...]

BM3D is timed if the package bm3d is installed. BasicLFSR's EPIT needs einops. The part napari needs a display.
"""

import argparse
import logging
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from measure import profiles, table
from parts import Benchmark

from lftool.engine.device import describe

PARTS = ["start", "small", "grids", "methods", "files", "measuring", "lytro", "papers", "training", "large", "napari"]
ON_REQUEST = ["slow"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choices = f"any of {', '.join(PARTS)} (the default), and of {', '.join(ON_REQUEST)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=choices)
    parser.add_argument("--basiclfsr", type=Path, metavar="CHECKOUT")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    given, rows, seconds = parser.parse_args(), [], {}
    if unknown := set(given.parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"no such part: {', '.join(unknown)}")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), given.seed, given.basiclfsr)
        for part in given.parts or PARTS:
            start = time.perf_counter()
            for row in getattr(benchmark, part)():
                print(row, file=sys.stderr, flush=True)
                rows.append(row)
            seconds[part] = time.perf_counter() - start
    least, most = np.quantile(benchmark.limits or [benchmark.limit()], (0, 1)) / 1e9
    print(
        f"{describe(benchmark.device)}, {torch.get_num_threads()} threads, torch {torch.__version__}, seed {given.seed}"
    )
    print(f"convolution limit: {least:.0f} to {most:.0f} GFLOP/s in {benchmark.dtype}")
    print(f"{sum(seconds.values()):.0f} s:", ", ".join(f"{part} {each:.0f}" for part, each in seconds.items()))
    print("", table(rows), profiles(rows), sep="\n\n")


if __name__ == "__main__":
    main()
