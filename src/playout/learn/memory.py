"""Keep the memory of one update's activations for the next."""

import ctypes
import functools
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings.
_MOST_KEPT = 2**29
_LARGEST_BLOCK = 2**25  # glibc allows no more.


@functools.cache
def keep_freed_memory() -> None:
    """Let the process keep up to 512 MB of what it frees, from now on.

    glibc otherwise hands large tensors back to the system, and to fault their pages in again can
    take as long as the arithmetic on them.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
