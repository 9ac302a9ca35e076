"""Make a rule callable from Python as machine code."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, Literal

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from playout.common.errors import PlayoutError
from playout.common.garbage import rare_collections
from playout.compiler import link
from playout.compiler.cache import KernelCache
from playout.compiler.complaints import LABEL_LENGTH, cause_of, last_place
from playout.compiler.plain import run_plainly
from playout.games.rule import is_inline

Mode = Literal["fast", "checked", "plain"]
"""Machine code; machine code that checks array bounds; plain Python, for a debugger."""

_kernels: dict[str, Any] = {}
_signatures: dict[Any, tuple[Any, ...]] = {}
_lock = threading.Lock()


def build(
    entry: Callable[..., Any], example: tuple[Any, ...], mode: Mode = "fast", *, title: str = ""
) -> Callable[..., Any]:
    """Return the rule `entry`, ready to be called with arguments of the same types as `example`.

    The result releases the GIL. With a `title`, a notice is printed if it has to be compiled.
    """
    if mode == "plain":
        return run_plainly(entry)
    if (form := _form_of(example)) not in _signatures:  # Numba is slow to type nested records.
        _signatures[form] = tuple(map(numba.typeof, example))
    signature = _signatures[form]
    # Without the runtime, rules cannot allocate, and no reference counts are kept on their arrays.
    options = {"_nrt": False, "boundscheck": mode == "checked"}
    key = hashlib.sha256(repr((link.digest(entry), signature, options)).encode()).hexdigest()
    with _lock:
        if key not in _kernels:
            _kernels[key] = _compile(entry, signature, options, key, title)
    return _kernels[key]


def without_type_checks(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Return a result of `build` for a caller whose arguments cannot change their types.

    Checking a pool's many tables takes longer than a small step does.
    """
    signatures = getattr(kernel, "signatures", None)
    return kernel if signatures is None else kernel.get_overload(signatures[0])  # type: ignore[attr-defined]


def _form_of(value: Any) -> Any:
    """Return all that decides a value's type in Numba."""
    if isinstance(value, tuple):
        return type(value), *map(_form_of, value)
    if isinstance(value, np.ndarray | np.generic):
        flags = (value.flags.c_contiguous, value.flags.f_contiguous, value.flags.writeable)
        return type(value), value.dtype, value.dtype.isalignedstruct, value.ndim, flags
    return type(value)


def _compile(entry: Any, signature: Any, options: dict[str, bool], key: str, title: str) -> Any:
    def register(function: Any) -> None:
        # Numba lets a function return part of an array only if it has the runtime.
        own = {"_nrt": link.returns_view(function), "forceinline": is_inline(function)}
        register_jitable(**options | own, no_cfunc_wrapper=True)(function)

    copy = link.copy_rules(entry, key[:LABEL_LENGTH], register)
    kernel = numba.njit(**options, nogil=True, no_cfunc_wrapper=True)(copy)
    notice = f"Compiling {title}. This is done once, and again whenever its rules change."
    kernel._cache = KernelCache(key, notice if title else "")
    try:
        with rare_collections():
            kernel.compile(signature)
    except NumbaError as error:
        raise PlayoutError(f"The rules of {title} do not compile. {cause_of(error)}") from error
    except KeyError as error:  # How Numba reports a field that a record does not have.
        cause = f"{last_place(error)}. The record has no field {error}."
        raise PlayoutError(f"The rules of {title} do not compile. {cause}") from error
    kernel.disable_compile()
    return kernel
