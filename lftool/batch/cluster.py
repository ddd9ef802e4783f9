"""Working through inputs on a Dask cluster. Only names and measurements travel; workers use the storage themselves."""

import logging
import os
import signal
import threading
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed

from lftool.batch import tasks
from lftool.batch.change import Change, Progress
from lftool.batch.local import Ended
from lftool.batch.options import BatchOptions
from lftool.batch.order import Order
from lftool.batch.restoring import Restoring
from lftool.batch.work import Work
from lftool.engine import memory
from lftool.errors import LFToolError
from lftool.io import staging
from lftool.io.detect import ends_in_slash

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
MOST_FRAMES = 8
"""In one task. Within it, reading and writing overlap with computing."""


def run_on_cluster(order: Order, paths: Sequence[Path], batch: BatchOptions, progress: Progress) -> Ended:
    if not order.many:
        Work(order, paths[0])  # It refuses an existing result, which a worker would take for its own.
    given = tasks.Assignment(for_workers(order), uuid.uuid4().hex)
    with ExitStack() as stack:
        for folder in {order.target(path).parent for path in paths}:
            stack.callback(staging.sweep, folder)  # after workers that died
        address = batch.scheduler
        if batch.workers:
            count, gpus = count_workers(order.change, batch.workers)
            given = replace(given, threads=max(1, CPU_COUNT // count), memory=memory.room(None) // count, gpus=gpus)
            address = stack.enter_context(local_cluster(count)).scheduler_address
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise LFToolError(f"no Dask scheduler answers at {address}: {error}") from None
        count = len(client.nthreads())
        log.info("%s", f"{count} Dask workers" if count else "waiting for Dask workers to join")
        yield from Dispatcher(client, given, paths).run(progress)


def for_workers(order: Order) -> Order:
    """With absolute paths, since workers may start in another folder."""
    change, output = order.change, order.output
    if isinstance(change, Restoring) and (weights := change.job.running.weights):
        change = Restoring(replace(change.job, running=replace(change.job.running, weights=Path(weights).absolute())))
    if output is not None:
        output = f"{Path(output).expanduser().absolute()}{'/' * ends_in_slash(output)}"
    residual = order.residual and order.residual.absolute()
    return replace(order, change=change, output=output, residual=residual, resume=True)


def count_workers(change: Change, asked: int) -> tuple[int, bool]:
    """How many workers to start, and whether each has a GPU of its own."""
    if not isinstance(change, Restoring) or change.job.running.device not in ("auto", "cuda"):
        return asked, False
    from lftool.engine.device import available_devices

    gpus = sum(name.startswith("cuda") for name in available_devices())
    if 0 < gpus < asked:
        log.info("starting one worker for each of the %d GPUs", gpus)
    return min(asked, gpus or asked), gpus > 0


@contextmanager
def local_cluster(count: int) -> Iterator[LocalCluster]:
    environment = dict(os.environ)  # Dask sets its workers' variables in this process.
    with ExitStack() as stack:
        stack.callback(restore_environment, environment)
        with ignoring_ctrl_c():
            cluster = LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                processes=True,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield cluster


def restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


@contextmanager
def ignoring_ctrl_c() -> Iterator[None]:
    """Processes that start meanwhile go on ignoring it, and leave it to this one to stop them."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


class Dispatcher:
    """Submits each input, then the frames of those that turn out to be series, and then the joining of those."""

    def __init__(self, client: Client, given: tasks.Assignment, paths: Sequence[Path]) -> None:
        self.client, self.given, self.paths = client, given, paths
        self.pending = as_completed(loop=client.loop)
        self.owners: dict[Any, Path] = {}
        self.left = Counter[Path]()
        self.total = Counter[Path]()
        self.errors: dict[Path, BaseException] = {}

    def submit(self, step: Any, path: Path, *more: Any) -> None:
        key = f"lftool-{step.__name__}-{uuid.uuid4().hex}"
        future = self.client.submit(tasks.perform, step, self.given, path.absolute(), *more, key=key)
        self.owners[key] = path
        self.pending.add(future)

    def run(self, progress: Progress) -> Ended:
        for path in self.paths:
            self.submit(tasks.begin, path)
        ended = 0
        for future in self.pending:
            path, result = self.owners.pop(future.key), result_of(future)
            if isinstance(result, tasks.Split):
                self.split(path, result)
            elif not self.left[path] or self.frames_ended(path, result):
                ended += 1
                del self.left[path], self.total[path]
                yield path, self.errors.pop(path, result)
            progress((ended + sum(1 - self.left[each] / n for each, n in self.total.items())) / len(self.paths))

    def split(self, path: Path, series: tasks.Split) -> None:
        step = min(MOST_FRAMES, 1 + len(series.missing) // 64)
        for start in range(0, len(series.missing), step):
            self.submit(tasks.make_frames, path, series.missing[start : start + step], series.found)
            self.left[path] = self.total[path] = self.total[path] + 1
        if not series.missing:
            self.submit(tasks.join, path)

    def frames_ended(self, path: Path, error: BaseException | None) -> bool:
        """Note the end of some frames, and say whether their series has now ended in failure."""
        self.left[path] -= 1
        if error:
            self.errors.setdefault(path, error)
        if not self.left[path] and path not in self.errors:
            self.submit(tasks.join, path)
        return not self.left[path] and path in self.errors


def result_of(future: Any) -> Any:
    try:
        result, messages = future.result()
    except KilledWorker:
        return LFToolError("every worker that took it died; if they ran out of memory, give a lower --memory")
    except CancelledError:
        return LFToolError("the scheduler went away, or cancelled it; run the command again")
    except ModuleNotFoundError as error:
        return LFToolError(f"a worker cannot run it ({error}); install the same lftool on every worker")
    except Exception as error:
        return LFToolError(f"the cluster lost it ({' '.join(str(error).split())}); run the command again")
    finally:
        future.release()
    for name, level, text in messages:
        logging.getLogger(name).log(level, "%s", text)
    return result
