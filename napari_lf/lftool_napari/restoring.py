"""What the Super-resolve and Denoise widgets do in their threads. torch is first imported here, on use."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from lftool import LightField
from lftool.engine.job import Job
from lftool.io.lazy import Frames
from lftool_napari.shown import Shown
from lftool_napari.work import Progress, watched

if TYPE_CHECKING:
    from lftool.engine.survey import Survey

surveys: WeakKeyDictionary[Shown, dict[Any, "Survey"]] = WeakKeyDictionary()
surveying = threading.Lock()


def devices(progress: Progress) -> dict[str, str]:
    """Each device's name and description. It also imports the engine, which the first run would have to wait for."""
    import lftool.engine.run  # noqa: F401
    from lftool.engine.device import available_devices, describe, pick_device

    return {name: describe(pick_device(name)) for name in available_devices()}


def survey(job: Job, shown: Shown, progress: Progress) -> "Survey":
    """As the command line measures a field or a series. Reading from a file is slow, so it can be cancelled."""
    from lftool.batch.restoring import Restoring

    def frame(time: int) -> LightField:
        progress(0)
        field = shown.frame(time)
        return field if isinstance(field.pixels, np.ndarray) else watched(field, lambda share: progress(0))

    return Restoring(job).measure(Frames(len(shown.frames), frame))


def kept_survey(job: Job, shown: Shown, progress: Progress) -> "Survey":
    key = job.task, job.method.uses_views, job.method.noise == "none", job.sigma
    while not surveying.acquire(timeout=0.1):
        progress(0)
    try:
        kept = surveys.setdefault(shown, {})
        if key not in kept:
            kept[key] = survey(job, shown, progress)
        return kept[key]
    finally:
        surveying.release()


def run(job: Job, shown: Shown, progress: Progress) -> list[LightField]:
    """It measures anew, since a script may have changed the layer's pixels in place."""
    job.check(shown.first)
    count = len(shown.frames)
    with device_memory_released(job):
        found = survey(job, shown, progress)

        def restored(time: int) -> LightField:
            return job(shown.frame(time), lambda share: progress((time + share) / count), found)

        return [restored(time) for time in range(count)]


def preview(
    job: Job, shown: Shown, time: int, view: tuple[int, int], region: tuple[range, range], progress: Progress
) -> LightField:
    from lftool.preview import preview

    job.check(shown.first)
    with device_memory_released(job):
        return preview(job, shown.frame(time), view, region, kept_survey(job, shown, progress), progress)


@contextmanager
def device_memory_released(job: Job) -> Iterator[None]:
    """The canvas needs the GPU too, and torch would keep what it has used."""
    from lftool.engine.device import pick_device, release_memory

    device = pick_device(job.running.device)
    try:
        yield
    except Exception as error:
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        release_memory(device)
