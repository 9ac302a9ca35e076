"""Refuse work that cannot fit in memory, before the system would kill the process for it."""

import math
import os
import sys
from pathlib import Path

from playout.common.errors import PlayoutError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> float:
    """Return the bytes that the machine, its container and `ulimit -v` all allow."""
    if sys.platform != "linux":
        return math.inf
    import resource  # Not every system has it.

    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],  # It is -1 where there is none.
    ]
    if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def check_memory(least_bytes: float, what: str) -> None:
    """Raise if `what`, which begins the message and names the options, cannot fit."""
    if least_bytes > (limit := memory_limit()):
        raise PlayoutError(
            f"{what} would take at least {least_bytes / 2**30:,.1f} GiB of memory, and this "
            f"process can have {limit / 2**30:,.1f} GiB."
        )
