"""Python's garbage collector, held back where it only costs time."""

import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """Compiling and large imports make millions of objects, and to search them adds a tenth."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and _OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
