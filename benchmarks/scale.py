"""The figures of docs/scale.md. Linux only, since peak memory is read from /proc.

    python benchmarks/scale.py batch [SIDE] | frames | pixels | rates
    python benchmarks/scale.py memory [CASE...]

Inputs are rendered, and lie with the results in the system's temporary folder, which needs 16 GB for `memory`.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import tifffile

import lftool
from lftool.io.lazy import Frames, LazyArray
from lftool.render import render_scene

CHILD = """
import re, sys, time
import h5py, lftool.cli.batch, lftool.engine.run
from lftool.cli.app import app
start = time.perf_counter()
status = app(sys.argv[1:], standalone_mode=False)
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


def command(words):
    """Seconds, after the imports, and peak MB of the command in a process of its own."""
    done = subprocess.run([sys.executable, "-c", CHILD, *words.split()], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"lftool {words}\n{done.stderr}")
    seconds, peak = done.stdout.split()[-2:]
    return float(seconds), int(peak) / 1024


def field(grid, size, dtype=np.uint8, channels=3, seed=1, sigma=0):
    """A small rendered scene, repeated to any size as its pixels are asked for."""
    tile = np.asarray(render_scene((grid, grid), (min(size[0], 64), min(size[1], 64)), seed))[..., :channels]
    tile = tile + np.random.default_rng(seed).normal(0, sigma / 255, tile.shape)
    tile = (tile.clip(0, 1) * (np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else 1)).astype(dtype)

    def fetch(*spans):
        block = tile
        for axis, span in enumerate(spans):
            block = block.take(np.array(span) % tile.shape[axis], axis)
        return block

    return lftool.LightField.of(LazyArray((grid, grid, *size, channels), tile.dtype, fetch))


def batch(side=32, count=200):
    """Files to files, against the API on the same fields in memory."""
    scenes = [np.asarray(field(5, (int(side), int(side)), seed=seed)) for seed in range(10)]
    for number in range(count):
        lftool.write(scenes[number % 10], f"set/{number}.h5")
    lftool.sr(scenes[0], 4)
    start = time.perf_counter()
    for number in range(count):
        lftool.sr(lftool.LightField.of(scenes[number % 10]), 4)
    pure = time.perf_counter() - start
    seconds, _ = command("sr set --scale 4")
    again, _ = command("sr set --scale 4")
    print(f"{count} fields: {pure:.2f} s in memory, {seconds:.2f} s as a batch ({seconds / pure:.3f} times)")
    print(f"again, with nothing missing: {again:.2f} s")


def compare(title, words):
    (short, low), (long, high) = (command(words.format(name)) for name in ("small", "large"))
    print(f"{title}: {short:.2f} -> {long:.2f} s ({long / short:.1f} times), {low:.0f} -> {high:.0f} MB", flush=True)


def frames():
    frame = field(5, (48, 48), np.uint16, 1, sigma=10)
    for name, count in ("small", 40), ("large", 400):
        lftool.write(Frames(count, lambda _: frame), f"{name}.h5")
    compare("40 -> 400 frames, planes", "denoise {}.h5")
    compare("40 -> 400 frames, bicubic", "sr {}.h5 --scale 4 --method bicubic")


def pixels():
    for name, size in ("small", (200, 300)), ("large", (600, 1000)):
        lftool.write(field(5, size, channels=1, sigma=10), f"{name}.h5")
    compare("200x300 -> 600x1000, planes", "denoise {}.h5 --memory 700M")
    for name, size in ("small", (512, 768)), ("large", (1536, 2560)):
        lftool.write(field(3, size), f"{name}.h5", force=True)
    compare("512x768 -> 1536x2560, bicubic", "sr {}.h5 --scale 4 --method bicubic --memory 700M")


def rates():
    """What a field costs a worker, and what it costs to hand one out."""
    for number in range(8):
        lftool.write(field(5, (128, 128), seed=number), f"set/{number}.h5")
    print(f"5x5x128x128 at x4: {command('sr set --scale 4')[0] / 8:.2f} s a field")
    for name, count in ("small", 100), ("large", 1000):
        for number in range(count):
            lftool.write(np.zeros((2, 2, 8, 8), np.uint8), f"{name}/{number}.npy")
    compare("100 -> 1000 tiny conversions on two workers", "convert {0} {0}_out --workers 2")


def gzipped(given, name):
    with h5py.File(name, "w") as file:
        array = file.create_dataset("LF", given.shape, given.dtype, chunks=(*given.grid, 32, 64, 1), compression=1)
        for top in range(0, given.size[0], 32):
            array[:, :, top : top + 32] = given.pixels[:, :, top : top + 32]


def lenslet_tiff(given, name):
    lftool.write(given, "plain.tif", out_layout="lenslet")
    tifffile.imwrite(name, tifffile.memmap("plain.tif"), compression="zlib", compressionargs={"level": 1})
    Path("plain.tif").unlink()


BICUBIC = "sr --method bicubic --scale"
CASES = {
    "gantry": ((17, (384, 384)), "in.h5", lftool.write, f"{BICUBIC} 4 --dtype float32 --memory 2G"),
    "planes": ((5, (1024, 1280)), "in.h5", lftool.write, "sr --scale 4 --dtype float32 --memory 2G"),
    "view": ((1, (5000, 6000)), "in.npy", lftool.write, f"{BICUBIC} 4 --dtype float32 --memory 2G"),
    "deep-view": ((1, (16000, 16000), np.uint16, 1), "in.npy", lftool.write, f"{BICUBIC} 2 --memory 700M"),
    "folder": ((9, (1536, 2048)), "in", lftool.write, "denoise --method average --memory 700M"),
    "gzip": ((9, (1536, 2048)), "in.h5", gzipped, "denoise --method average --memory 700M"),
    "zarr": ((9, (1024, 1024)), "in.zarr", lftool.write, f"{BICUBIC} 2 --memory 700M"),
    "npz": ((9, (1024, 1024)), "in.npz", lftool.write, f"{BICUBIC} 2 --memory 700M"),
    "tiff": ((9, (1024, 1024)), "in.tif", lenslet_tiff, f"{BICUBIC} 2 --layout lenslet --grid 9 --memory 700M"),
    "png": ((9, (768, 768)), "in.png", lftool.write, f"{BICUBIC} 2 --memory 700M"),
    "mat": ((9, (768, 768)), "in.mat", lftool.write, f"{BICUBIC} 2 --memory 700M"),
}


def memory(*cases):
    for case in cases or CASES:
        about, name, store, words = CASES[case]
        Path(case).mkdir()
        with chdir(case):
            given = field(*about)
            store(given, name)
            seconds, peak = command(f"{words} {name} -o out/")
            result = lftool.read_series(next(Path("out").iterdir()), lazy=True)[0]
            before, after = (each.pixels.size * each.dtype.itemsize / 2**30 for each in (given, result))
            print(
                f"{case}: {given} {words}: {before:.2f} -> {after:.2f} GB, {seconds:.0f} s, peak {peak:.0f} MB",
                flush=True,
            )
        shutil.rmtree(case)


if __name__ == "__main__":
    measures = {each.__name__: each for each in (batch, frames, pixels, rates, memory)}
    if len(sys.argv) < 2 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        measures[sys.argv[1]](*sys.argv[2:])
