"""How many processes are worth running at once."""

import os


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):  # a batch system grants only some of the machine
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
