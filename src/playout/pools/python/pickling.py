"""Pickle for a worker. What a script, a notebook or a `file.py` defines goes by value."""

import io
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, ForwardRef, TypeAliasType

import cloudpickle

from playout.common import plugins
from playout.common.annotations import result_of
from playout.common.errors import PlayoutError

_BY_VALUE = ("__main__", plugins.FILE_MODULE)


def pickled(value: Any) -> bytes:
    for name, module in list(sys.modules.items()):
        if name.startswith(plugins.FILE_MODULE):
            cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(content := io.BytesIO()).dump(value)
    except Exception as error:
        raise PlayoutError(
            f"The game cannot be sent to a worker process: {error}. Create files, locks and "
            "connections inside the game, or use workers=0."
        ) from error
    return content.getvalue()


class _Pickler(cloudpickle.Pickler):
    """cloudpickle alone fails on `type` aliases, and on annotations that are evaluated late."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ForwardRef):  # It holds on to the scope that it was written in.
            return _as_alias(value.evaluate)
        if isinstance(value, TypeAliasType) and str(value.__module__).startswith(_BY_VALUE):
            return _as_alias(lambda: value.__value__)
        try:
            return super().reducer_override(value)
        except NameError:
            return super().reducer_override(_with_result_only(value))


def _as_alias(evaluate: Callable[[], Any]) -> tuple[Any, ...]:
    try:
        return TypeAliasType, ("Evaluated", evaluate())
    except NameError:
        return TypeAliasType, ("Unknown", Any)


def _with_result_only(function: FunctionType) -> FunctionType:
    """Return a copy with the one annotation that the compiler reads."""
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"):
        setattr(twin, name, getattr(function, name))
    twin.__annotations__ = {"return": result_of(function)}
    return twin
