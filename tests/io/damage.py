"""Reads damaged copies of a file under a cap on memory and time: python damage.py FILE COUNT

It names each copy before it is tried, and ends with a status of zero only if all gave a result or a clear error.
"""

import logging
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

import lftool

GIGABYTES, SECONDS = 2, 20


def damaged(whole, random):
    """Headers and indexes lie at either end, so those get most of the damage."""
    data = bytearray(whole)
    for _ in range(random.integers(1, 4)):
        at = int(len(data) ** random.random()) - 1
        at = [at, len(data) - 1 - at, random.integers(len(data))][random.integers(3)]
        new = [random.bytes(1), b"\xff\xff\xff\x7f", b"\0" * 4, b"9", b"", bytes([data[at] ^ 1 << random.integers(8)])]
        part = new[random.integers(len(new))]
        data[at : at + max(1, len(part))] = part
    return bytes(data)


def main(path, count):
    logging.disable()
    options = {"layout": "mosaic", "grid": 3} if path.suffix in (".bmp", ".jpg", ".webp", ".ppm") else {}
    np.asarray(lftool.read(path, **options))
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (GIGABYTES << 30),) * 2)
    files = sorted(filter(Path.is_file, [path, *path.rglob("*")]))
    for seed in range(count):
        random = np.random.default_rng(seed)
        file = files[[0, -1][seed % 2]]
        whole = file.read_bytes()
        file.write_bytes(damaged(whole, random))
        print(file.name, seed, flush=True)
        signal.alarm(SECONDS)
        with suppress(lftool.LFToolError, MemoryError):  # The command line gives each in one line.
            frames = lftool.read_series(path, lazy=bool(seed % 3), **options)
            lftool.write(frames, path.with_name("out.npy"), force=True)
        file.write_bytes(whole)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
