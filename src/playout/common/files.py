"""Where Playout keeps its own files, and how any file is written or read."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from playout.common.errors import PlayoutError

PARTIAL_SUFFIX = ".partial"


def cache_folder() -> Path:
    """Return the folder of compiled kernels, which is always safe to delete."""
    return Path(os.environ.get("PLAYOUT_CACHE") or platformdirs.user_cache_dir("playout"))


def path_from_text(text: str) -> Path:
    """Return a path that a UTF-8 file or stream names. Its bytes count, whatever the locale."""
    name = os.fsdecode(text.strip('"').encode("utf-8", "surrogateescape"))
    return Path(os.path.expanduser(name))  # noqa: PTH111 (it never raises)


def write_atomically(path: Path, content: bytes) -> None:
    """Write `path` so that a reader, even after a crash, finds all the old bytes or all the new."""
    with _naming(path):
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)


def append(path: Path, content: bytes) -> None:
    with _naming(path), path.open("ab") as file:
        file.write(content)


def read_limited(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise PlayoutError(f"There is no file at {path}.")
    if path.stat().st_size > limit:
        raise PlayoutError(f"{path} is larger than {limit >> 20:,} MiB, which is the limit.")
    return path.read_bytes()


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's own error names the partial file, or on a full disk none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex[:16]}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
