"""Lower rules to LLVM with numba-cuda, which is first taught to read them as the CPU does.

The lessons replace private parts of numba-cuda while Playout compiles, so `pyproject.toml` caps it
at the newest version tested.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from llvmlite import ir
from numba import cuda
from numba.core.errors import NumbaError
from numba.cuda import cgutils, compiler, dispatcher, types
from numba.cuda.core import errors, typed_passes
from numba.cuda.core.base import BaseContext
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvvm
from numba.cuda.extending import register_jitable
from numba.cuda.target import CUDATargetContext
from numba.cuda.typing.typeof import typeof

from playout.compiler import link
from playout.compiler.complaints import cause_of, last_place
from playout.compiler.cuda.atomics import claim
from playout.compiler.cuda.binary import Capability, Lowered, NotCompiled
from playout.games.rule import is_inline

# NumPy 2.5 dropped this name, and numba-cuda's makers have said that they will not follow.
with mock.patch.object(np, "row_stack", lambda arrays: np.vstack(arrays), create=True):
    from numba.cuda.np import arrayobj


def lower(
    entry: Callable[..., None], example: tuple[Any, ...], capability: Capability, label: str
) -> Lowered:
    """Return a kernel in which each thread calls `entry(its number, *arguments)`."""

    def register(function: Any) -> None:
        register_jitable(forceinline=is_inline(function))(function)

    body = link.copy_rules(entry, label, register, _SUBSTITUTES)

    def kernel(arguments: Any) -> None:
        body(cuda.grid(1), *arguments)

    with global_compiler_lock, _lessons(capability):
        try:
            library, _ = compiler._compile_pyfunc_with_fixup(
                kernel, (typeof(example),), debug=False, device=False, cc=capability, abi="numba"
            )
        except (NumbaError, errors.NumbaError) as error:
            raise NotCompiled(cause_of(error)) from error
        except (KeyError, NotImplementedError) as error:  # What it can type but not translate.
            raise NotCompiled(f"{last_place(error)}. numba-cuda lacks {error}.") from error
        return Lowered(library._entry_name, tuple(library.llvm_strs))


def to_ptx(lowered: Lowered, capability: Capability) -> str:
    # A fused multiply-add rounds once where the CPU rounds twice, and games would drift apart.
    options = {"arch": "compute_{}{}".format(*capability), "opt": 3, "fma": False}
    try:
        return nvvm.compile_ir(list(lowered.modules), **options).decode().strip("\0")
    except Exception as error:
        raise NotCompiled(f"NVVM refuses them: {error}") from error


@contextlib.contextmanager
def _lessons(capability: Capability) -> Iterator[None]:
    compile_extra, infer = compiler.compile_extra, typed_passes.BaseTypeInference.run_pass

    def compile_with_errors(**arguments: Any) -> Any:
        arguments["flags"].error_model = "python"  # Or a division by zero would go unnoticed.
        return compile_extra(**arguments)

    def infer_with_views(inference: Any, state: Any) -> bool:
        context = state.targetctx
        if link.returns_view(state.func_id.func):
            state.targetctx = copy.copy(context)
            state.targetctx.__class__ = _ViewsAllowed
        try:
            return infer(inference, state)
        finally:
            state.targetctx = context

    device = SimpleNamespace(compute_capability=capability)
    with (
        mock.patch.object(dispatcher, "get_current_device", lambda: device),
        mock.patch.object(compiler, "compile_extra", compile_with_errors),
        mock.patch.object(typed_passes.BaseTypeInference, "run_pass", infer_with_views),
        mock.patch.object(arrayobj, "_attempt_nocopy_reshape", _reshape),
        mock.patch.object(CUDATargetContext, "pack_value", _store),
        # Constant memory holds 64 KB, and serves a warp's different indices one at a time.
        mock.patch.object(nvvm, "ADDRSPACE_CONSTANT", nvvm.ADDRSPACE_GLOBAL),
    ):
        yield


class _ViewsAllowed(CUDATargetContext):
    """Type inference lets a function return part of an array only if there is a runtime."""

    enable_nrt = True


def _reshape(
    context: Any, builder: Any, kind: Any, array: Any, rank: int, shape: Any, strides: Any
) -> Any:
    """Write the strides of a reshaped array. numba-cuda calls a C function that is not inlined."""
    if kind.layout != "C":
        raise NotImplementedError("a reshape of arrays in Fortran order")
    sizes, steps, step = builder.load(shape), builder.load(strides), array.itemsize
    for axis in reversed(range(rank)):
        steps = builder.insert_value(steps, step, axis)
        step = builder.mul(step, builder.extract_value(sizes, axis))
    builder.store(steps, strides)
    return step.type(1)


def _store(
    context: Any, builder: Any, kind: Any, value: Any, place: Any, align: Any = None
) -> None:
    """Copy a record in a loop over words. numba-cuda would load all its bytes, one by one."""
    if not isinstance(kind, types.Record):
        BaseContext.pack_value(context, builder, kind, value, place, align)
        return
    size = kind.dtype.alignment if align is None else 1
    words = (builder.bitcast(one, ir.IntType(8 * size).as_pointer()) for one in (place, value))
    cgutils.memcpy(builder, *words, context.get_constant(types.intp, kind.size // size))


def _giving_integers(rounding: Callable[[float], Any]) -> Callable[[float], int]:
    """numba-cuda's `math.floor` and its kin give floats."""

    @register_jitable
    def rounded(number: float) -> int:
        return int(rounding(np.float64(number)))

    return rounded


@register_jitable
def _claim_atomically(counter: np.ndarray, count: int) -> int:
    return cuda.atomic.add(counter, 0, count)


_IN_BOTH = ("sqrt", "exp", "floor", "ceil", "trunc", "isfinite", "isinf")
_SUBSTITUTES = (
    (claim, _claim_atomically),
    *((one, _giving_integers(one)) for one in (math.floor, math.ceil, math.trunc)),
    # It has few of NumPy's functions. Rules can use these on single numbers only.
    *((getattr(np, name), getattr(math, name)) for name in _IN_BOTH),
    (np.abs, abs),
)
