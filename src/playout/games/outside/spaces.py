"""Gymnasium's spaces as Playout's observations. A nested space becomes one record."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from playout.common.errors import PlayoutError
from playout.games.layout import TUPLE_MARK, Observation

Path = tuple[str | int, ...]

_LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_MOST_CATEGORIES = 10_000


def parts(space: spaces.Space) -> dict[Any, spaces.Space] | None:
    """Return the spaces inside a Dict or Tuple by key, or None for a space that holds numbers."""
    if isinstance(space, _LEAVES):
        return None
    if isinstance(space, spaces.Tuple) and len(space):
        return dict(enumerate(space))
    if isinstance(space, spaces.Dict) and len(space) and all(isinstance(key, str) for key in space):
        return dict(space.spaces)
    raise PlayoutError(
        f"The space {space} is not supported. Use Box, Discrete, MultiDiscrete and MultiBinary, "
        "alone or inside a Tuple or a Dict with text keys."
    )


def leaves(space: spaces.Space, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    inner = parts(space)
    if inner is None:
        yield path, space
    for key, part in (inner or {}).items():
        yield from leaves(part, (*path, key))


def assemble(space: spaces.Space, value_at: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """Return the dicts and tuples of `space`, filled with `value_at(path, leaf)`."""
    inner = parts(space)
    if inner is None:
        return value_at(path, space)
    values = {key: assemble(part, value_at, (*path, key)) for key, part in inner.items()}
    return values if isinstance(space, spaces.Dict) else tuple(values.values())


def pick(nested: Any, path: Path) -> Any:
    for key in path:
        nested = nested[key]
    return nested


def subscripts(path: Path) -> str:
    """Return a path as it is written in Python, such as ['arm'][0]."""
    return "".join(f"[{key!r}]" for key in path)


def field_at(records: np.ndarray, path: Path) -> np.ndarray:
    return pick(records, tuple(map(_field_name, path)))


def observation_of(space: spaces.Space) -> Observation:
    dtype = dtype_of(space)
    categories = tuple(
        ("/".join(map(str, path)), low, count)
        for path, leaf in leaves(space)
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)
        for low, count in [_span(leaf)]
        if count <= _MOST_CATEGORIES
    )
    limits: Any = {"low": space.low, "high": space.high} if isinstance(space, spaces.Box) else {}
    highs = tuple(
        ("/".join(map(str, path)), float(leaf.high.max()))
        for path, leaf in leaves(space)
        if path and isinstance(leaf, spaces.Box) and leaf.high.size
    )
    return Observation(dtype.shape, dtype.base, categories=categories, part_highs=highs, **limits)


def dtype_of(space: spaces.Space) -> np.dtype:
    inner = parts(space)
    if inner is None:
        return np.dtype((space.dtype, space.shape or ()))
    return np.dtype([(_field_name(key), dtype_of(part)) for key, part in inner.items()], align=True)


def space_like(value: Any, name: str) -> spaces.Space:
    """Return the widest space of a value's shape and type."""
    if isinstance(value, Mapping):
        return spaces.Dict([(key, space_like(part, name)) for key, part in value.items()])
    if isinstance(value, tuple) and not all(map(np.isscalar, value)):
        return spaces.Tuple(space_like(part, name) for part in value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise PlayoutError(f"The key {name!r} must hold numbers, not {value!r}.")
    return box(array.shape, array.dtype)


def box(shape: tuple[int, ...], dtype: np.dtype, low: Any = -np.inf, high: Any = np.inf) -> Any:
    """Return a Box, with limits cut down to what its dtype can hold."""
    if dtype.kind == "f":
        limits = [np.broadcast_to(limit, shape).astype(dtype) for limit in (low, high)]
    else:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        limits = [np.full(shape, least, dtype), np.full(shape, most, dtype)]
        for limit, given in zip(limits, (low, high), strict=True):
            with np.errstate(invalid="ignore"):  # An infinite limit is cast, but never copied.
                np.copyto(limit, given, "unsafe", where=(least < given) & (given < most))
    return spaces.Box(limits[0], limits[1], shape, dtype.type)


def writer(space: spaces.Space, target: np.ndarray, name: str) -> Callable[[Any], None]:
    """Return a function that copies a value into `target`, one row, without changing it."""
    if parts(space) is None:
        return _leaf_writer(target[0, ...], name)
    fields = [
        (path, _leaf_writer(field_at(target, path)[0, ...], name + subscripts(path)))
        for path, _ in leaves(space)
    ]

    def write(value: Any) -> None:
        for path, write_leaf in fields:
            try:
                part = pick(value, path)
            except (LookupError, TypeError):
                raise PlayoutError(f"{name} lacks {list(path)}, which its space has.") from None
            write_leaf(part)

    return write


def _leaf_writer(row: np.ndarray, name: str) -> Callable[[Any], None]:
    shape, dtype, asarray = row.shape, row.dtype, np.asarray

    def write(value: Any) -> None:
        array = asarray(value)
        if array.shape != shape:
            raise PlayoutError(f"{name} has shape {list(array.shape)}, not {list(shape)}.")
        if array.dtype != dtype and not _fits(array, dtype):
            raise PlayoutError(f"{name} holds {array.dtype} values that do not fit its {dtype}.")
        row[...] = array

    view = row.data
    if row.ndim != 1 or len(view.format) != 1:  # It cannot copy a type that names a byte order.
        return write

    def write_vector(value: Any) -> None:
        try:
            view[:] = value  # It takes only the same type and length, and is three times as fast.
        except (TypeError, ValueError, BufferError):
            write(value)

    return write_vector


def _fits(array: np.ndarray, dtype: np.dtype) -> bool:
    """Rounding a float is accepted, as it is in Gymnasium; changing a whole number is not."""
    if array.dtype.kind not in "biuf" or dtype.kind == "f":
        return array.dtype.kind in "biuf"
    with np.errstate(invalid="ignore"):
        return bool((array.astype(dtype) == array).all())


def _field_name(key: str | int) -> str:
    return key if isinstance(key, str) else f"{TUPLE_MARK}{key}"


def _span(leaf: spaces.Discrete | spaces.MultiDiscrete) -> tuple[int, int]:
    sizes = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    low = int(np.min(leaf.start))
    return low, int(np.max(leaf.start + sizes)) - low
