"""Against a real scheduler and two workers, each a process of its own on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import degrade, scene

import lftool

distributed = (import_module if os.environ.get("LFTOOL_REQUIRE_ALL") else pytest.importorskip)("distributed")

X2 = "--scale", 2, "--method", "bicubic"
ON_LOOPBACK = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of the scheduler. The workers' working folder is not the command's."""
    folder = tmp_path_factory.mktemp("cluster")
    file, processes = folder / "scheduler.json", []

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *ON_LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def pixels_in(folder):
    return {path.name: [np.asarray(frame) for frame in lftool.read_series(path)] for path in Path(folder).iterdir()}


def test_results_equal_those_of_one_process(cluster, fields, cli):
    noisy = [degrade(scene((3, 3), (24, 24)), sigma=20, seed=seed) for seed in range(4)]
    for name, pixels in zip(["a.h5", "b.tif", "c.zarr"], noisy, strict=False):
        lftool.write(pixels, f"set/{name}")
    lftool.write([lftool.LightField.of(frame) for frame in noisy], "set/film.h5")
    Path("set/bad.h5").write_text("not HDF5")
    there = "--scheduler", cluster.scheduler.address
    for command in ["denoise"], ["convert", "--out-format", "npy"]:
        alone, shared = (
            cli(*command, "set", "-o", f"{command[0]}1"),
            cli(*command, "set", "-o", f"{command[0]}2", *there),
        )
        assert alone.exit_code == shared.exit_code == 1 and shared.stderr.endswith("4 done, 0 skipped, 1 failed\n")
        np.testing.assert_equal(pixels_in(f"{command[0]}2"), pixels_in(f"{command[0]}1"))
    assert cli("denoise", "set", "-o", "denoise1", *there).stderr.endswith("0 done, 4 skipped, 1 failed\n")
    assert "--force" in cli("denoise", "set/a.h5", "-o", "denoise1/", *there).stderr


def test_a_killed_worker_loses_nothing(cluster, fields, cli, is_enlarged):
    made = fields(*(f"set/{number}.npy" for number in range(20))) | fields("set/0film.h5", frames=30)
    address, victim = next(iter(cluster.run(os.getpid).items()))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(cli, "sr", "set", *X2, "-o", "out", "--scheduler", cluster.scheduler.address)
        wait_for(lambda: len(list(Path("out").glob("*.npy"))) >= 3)
        psutil.Process(victim).suspend()
        wait_for(lambda: cluster.processing()[address])
        psutil.Process(victim).kill()
        assert running.result().exit_code == 0
    assert len(cluster.nthreads()) == 1 and len(list(Path("out").iterdir())) == len(made)
    assert all(is_enlarged(f"out/{Path(name).stem}_x2{Path(name).suffix}", made[name]) for name in made)


def test_a_local_cluster_listens_on_loopback_only(fields, cli, monkeypatch):
    from lftool.batch.cluster import Dispatcher

    made, run, hosts, environment = fields("a.h5", "b.h5"), Dispatcher.run, [], dict(os.environ)

    def watched(*arguments):
        for process in psutil.Process(), *psutil.Process().children(recursive=True):
            if process.status() != psutil.STATUS_ZOMBIE:
                hosts.extend(each.laddr.ip for each in process.net_connections() if each.status == "LISTEN")
        return run(*arguments)

    monkeypatch.setattr(Dispatcher, "run", watched)
    result = cli("convert", "*.h5", "out", "--workers", 2)
    assert result.exit_code == 0 and "2 Dask workers" in result.stderr and dict(os.environ) == environment
    assert len(hosts) >= 4 and set(hosts) == {"127.0.0.1"}
    np.testing.assert_equal(pixels_in("out"), {name: list(pixels) for name, pixels in made.items()})


@pytest.mark.parametrize(("device", "asked", "expected"), [("auto", 8, (2, True)), ("cpu", 8, (8, False))])
def test_one_worker_a_gpu(device, asked, expected, monkeypatch):
    from lftool.batch.cluster import count_workers
    from lftool.batch.restoring import Restoring
    from lftool.engine.job import Job, RunOptions

    monkeypatch.setattr("lftool.engine.device.available_devices", lambda: ["cuda:0", "cuda:1", "cpu"])
    change = Restoring(Job("denoise", running=RunOptions(device)))
    assert count_workers(change, asked) == expected
    assert change.on_worker(None, 1).job.running.device == "cuda:1"


def test_a_scheduler_that_does_not_answer(fields, cli, monkeypatch):
    fields("a.h5")
    monkeypatch.setattr("lftool.batch.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = cli("sr", "a.h5", *X2, "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert result.exit_code == 1 and "no Dask scheduler answers" in result.stderr
