"""Compiled kernels on disk: one self-checking file for each digest.

Numba's own cache misses edits to other files, and shares one index among all versions of a
function, which processes that start together overwrite. This one has neither fault, at the price
of two private Numba methods; `pyproject.toml` caps Numba at the newest version tested.
"""

import contextlib
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from playout.common.files import cache_folder, write_atomically

MAX_KERNELS = 500
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """Stands in for a Numba dispatcher's cache. A damaged or unwritable one costs only time."""

    def __init__(self, key: str, notice: str) -> None:
        self._key = key
        self._notice = notice

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if (payload := load(self._path(context.codegen()))) is not None:
            return CompileResult._rebuild(context, *pickle.loads(payload))
        if self._notice:
            print(self._notice, file=sys.stderr, flush=True)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses that die with this process.
            return
        save(self._path(compiled.codegen), numba.core.serialize.dumps(compiled._reduce()))

    def _path(self, codegen: Any) -> Path:
        settings = (numba.config.BOUNDSCHECK, str(numba.config.OPT), codegen.magic_tuple())
        return path_of(self._key, settings)


def path_of(key: str, settings: tuple[Any, ...]) -> Path:
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    name = hashlib.sha256(repr((key, versions, settings)).encode()).hexdigest()
    return cache_folder() / "kernels" / f"{name[:40]}.kernel"


def load(path: Path) -> bytes | None:
    """Return what was saved, unless it is missing or damaged."""
    with contextlib.suppress(OSError):
        content = path.read_bytes()
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(payload).digest():
            with contextlib.suppress(OSError):
                path.touch()  # The least recently used kernels are the ones dropped.
            return payload
    return None


def save(path: Path, payload: bytes) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(payload).digest() + payload)
        kernels = sorted(path.parent.glob("*.kernel"), key=lambda file: file.stat().st_mtime)
        for unused in kernels[:-MAX_KERNELS]:
            unused.unlink()
