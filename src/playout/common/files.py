"""Where Playout keeps its own files, and how any file is written."""

import os
import uuid
from pathlib import Path

import platformdirs

PARTIAL_SUFFIX = ".partial"


def cache_folder() -> Path:
    """Return the folder of compiled kernels, which is always safe to delete."""
    return Path(os.environ.get("PLAYOUT_CACHE") or platformdirs.user_cache_dir("playout"))


def write_atomically(path: Path, content: bytes) -> None:
    """Write `path` so that a reader, even after a crash, finds all the old bytes or all the new."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
