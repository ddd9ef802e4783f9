"""How many threads are worth starting."""

import os


def usable_cores() -> int:
    """Those that this process may run on, which under a batch scheduler are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
