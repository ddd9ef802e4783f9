"""The command that does what a widget did."""

import os
import re
import shlex
import subprocess
from dataclasses import fields
from typing import Any

from lftool.engine.job import Job
from lftool_napari.shown import Shown


def flags(options: Any) -> list[str]:
    """The words for those fields of an options dataclass that are not at their default."""
    words = []
    for field in fields(options):
        if (value := getattr(options, field.name)) != field.default:
            words += ["--" + field.name.replace("_", "-"), *[str(value)] * (value is not True)]
    return words


def command_line(job: Job, source: Shown, source_name: str, result_name: str) -> str:
    """A source that lies in no file is named as NAME.h5, which is also what the command that made it writes."""
    words = ["lftool", job.task, *source.inputs.get(job.task, [file_name(source_name)])]
    words += ["--scale", str(job.scale)] * (job.task == "sr")
    words += ["--method", job.method.name]
    words += ["--sigma", str(job.sigma)] * (job.sigma != "auto")
    words += ["--degradation", job.degradation] * (job.degradation != "auto")
    for option in job.method.options:
        if (value := job.options[option.name]) != option.default or job.checkpoint:
            words += ["--set", f"{option.name}={value}"]
    words += [*flags(job.running), "-o", file_name(result_name)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def file_name(layer_name: str) -> str:
    return re.sub(r"^-|[^\w.-]+", "_", layer_name) + ".h5"
