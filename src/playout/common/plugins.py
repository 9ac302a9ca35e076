"""Find a game, model, method, sampler or player by its name, `module:name` or `file.py:name`."""

import hashlib
import importlib
import sys
import traceback
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playout.common.errors import PlayoutError, unknown

FILE_MODULE = "playout_file_"
LOCAL_MODULES = ("__main__", FILE_MODULE)
"""How the names of modules start that another process cannot import."""


def find(kind: str, name: str, registry: Mapping[str, str]) -> Any:
    """Return the object that `name` stands for. `registry` maps short names to `module:name`."""
    source, _, attribute = registry.get(name, name).rpartition(":")
    if not source or (source.startswith(".") and not source.endswith(".py")):
        raise unknown(kind, name, [*registry, "file.py:Name", "module:Name"])
    try:
        module = _run_file(source) if source.endswith(".py") else importlib.import_module(source)
    except PlayoutError:
        raise
    except Exception as error:
        raise PlayoutError(f"Cannot load the {kind} {name!r}: {describe(error)}") from error
    if not hasattr(module, attribute):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"{kind} in {source}:", attribute, classes)
    return getattr(module, attribute)


def name_of(cls: Any, registry: Mapping[str, str]) -> str:
    """Return the name under which `find` gives `cls`, from any working folder."""
    reference = f"{cls.__module__}:{cls.__qualname__}"
    for name, target in registry.items():
        if target == reference:
            return name
    if cls.__module__.startswith(FILE_MODULE):
        return f"{sys.modules[cls.__module__].__file__}:{cls.__qualname__}"
    return reference


def describe(error: BaseException) -> str:
    """Return an exception in one line, with the last place in the user's code that it passed."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_file() and not frame.filename.startswith(_LOADERS)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


_LOADERS = (str(Path(__file__).parents[1]), importlib.__file__)


def _run_file(file: str) -> types.ModuleType:
    path = Path(file).expanduser().resolve()
    source = path.read_bytes()
    # Named by content and run from source: Python's own bytecode cache misses an edit that keeps
    # a file's size within one second.
    name = FILE_MODULE + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # As for a script, the file's neighbours import.
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
