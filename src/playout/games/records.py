"""Record dtypes, declared field by field."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def record(**fields: Any) -> np.dtype:
    """Return a record dtype. A field is a dtype, or `(dtype, shape)` for an array.

    For example `record(turn="i4", board=("i1", (6, 7)), units=(UNIT, 64))`. An array of
    flags is stored as bytes, since Numba cannot nest one of booleans.
    """
    return np.dtype([(name, _storable(np.dtype(one))) for name, one in fields.items()], align=True)


def _storable(field: np.dtype) -> np.dtype:
    return np.dtype((np.uint8, field.shape)) if field.shape and field.base == np.bool_ else field


def fields_of(dtype: np.dtype) -> dict[str, np.dtype]:
    """Return a record dtype's fields, in the form that `record` takes."""
    return {name: dtype[name] for name in dtype.names or ()}


def filled(dtype: np.dtype, **values: Any) -> np.record:
    """Return one record that holds `values`, and zero in every other field."""
    array = np.zeros(1, dtype)
    for name, value in values.items():
        array[name] = value
    return array.view(np.recarray)[0]


def as_table(one: np.void) -> np.ndarray:
    """Return an array of this one record, of the type that kernels take."""
    return np.array([one], (np.void, one.dtype))


def as_bytes(array: np.ndarray) -> np.ndarray:
    """View records as opaque items, and leave other arrays as they are.

    NumPy copies records field by field, which is slow and leaves out the gaps between them.
    """
    if array.dtype.names is None or array.dtype.hasobject:
        return array
    return array.view(np.dtype((np.void, array.itemsize)))


NOTHING = record(unused="u1")
"""The dtype of a config or scratch that a game does not need."""


def differences(one: np.ndarray, other: np.ndarray, name: str, **tolerance: Any) -> Iterator[str]:
    """Describe each field in which two arrays differ, by its first differing element."""
    if one.dtype.names:
        for field in one.dtype.names:
            yield from differences(one[field], other[field], f"{name}.{field}", **tolerance)
        return
    if one.dtype.kind == "f":
        unequal = ~np.isclose(one, other, **{"rtol": 0, "atol": 0} | tolerance, equal_nan=True)
    else:
        unequal = one != other
    if unequal.any():
        first = tuple(np.argwhere(unequal)[0].tolist())
        yield f"{name}{list(first[1:]) or ''} is {one[first]} against {other[first]}"
