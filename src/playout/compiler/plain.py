"""Run rules as plain Python, with the arithmetic that they have when compiled.

NumPy keeps a narrow field narrow (an int8 of 50, times 3, is -106), where Numba widens it first
(150). The views here widen what is read from a record or array, and narrow what is written.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def run_plainly(entry: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # Compiled integers wrap silently too.
            return entry(*map(widen, arguments))

    return run


def widen(value: Any) -> Any:
    """Return `value` as a compiled rule would see it."""
    if isinstance(value, np.void):
        return _RecordView(value)
    if isinstance(value, np.ndarray):
        return _ArrayView(value)
    if isinstance(value, np.integer) and value.itemsize < 8:
        return np.int64(value)
    if isinstance(value, np.float32):
        return _Single(value)
    if isinstance(value, tuple):
        items = map(widen, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value


def _narrow(value: Any, dtype: np.dtype) -> Any:
    if isinstance(value, _RecordView | _ArrayView):
        return value._raw
    return np.asarray(value).astype(dtype.base)


class _RecordView:
    _raw: np.void

    def __init__(self, raw: np.void) -> None:
        object.__setattr__(self, "_raw", raw)

    def __getitem__(self, name: str) -> Any:
        if name not in (self._raw.dtype.names or ()):
            raise AttributeError(f"The record has no field {name!r}, only {self._raw.dtype.names}.")
        return widen(self._raw[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._raw[name] = _narrow(value, self._raw.dtype[name])

    __getattr__ = __getitem__
    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr(self._raw)


class _ArrayView:
    def __init__(self, raw: np.ndarray) -> None:
        self._raw = raw

    def __getitem__(self, index: Any) -> Any:
        return widen(self._raw[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._raw[index] = _narrow(value, self._raw.dtype)

    def __len__(self) -> int:
        return len(self._raw)

    def __iter__(self) -> Iterator[Any]:
        return map(widen, self._raw)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self._raw, dtype)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._raw, name)
        if callable(attribute):
            return lambda *args, **keywords: widen(attribute(*args, **keywords))
        return widen(attribute)

    def __repr__(self) -> str:
        return repr(self._raw)


class _Single(np.float32):
    """A float32 that, as in Numba, stays one only when it meets another."""

    __hash__ = np.float32.__hash__


def _mixed(operation: Callable[[Any, Any], Any], *, reflected: bool = False) -> Any:
    def method(single: _Single, other: Any) -> Any:
        kind = np.float32 if isinstance(other, np.float32) else np.float64
        pair = (kind(float(single)), kind(float(other)))
        return widen(operation(*(reversed(pair) if reflected else pair)))

    return method


def _unary(operation: Callable[[Any], Any]) -> Any:
    return lambda single: _Single(operation(float(single)))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(_Single, f"__{_name}__", _mixed(getattr(operator, _name)))
    setattr(_Single, f"__r{_name}__", _mixed(getattr(operator, _name), reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Single, f"__{_name}__", _mixed(getattr(operator, _name)))
for _name in ("neg", "abs"):
    setattr(_Single, f"__{_name}__", _unary(getattr(operator, _name)))
