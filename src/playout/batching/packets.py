"""Rows as flat arrays that can cross to another machine, and be put together there as lives."""

import functools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from playout.batching.group import VALID
from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError
from playout.common.options import Count, Seed, checked

FORMAT = 1
LIFE_KEYS = ("id", "game_counter", "population", "entity", "seq", "terminal", "truncated")
"""What a group must ask for, if its batches are to be packed."""
_SOURCE = "source"
_KEY_COLUMNS = (_SOURCE, *LIFE_KEYS[:4])


class LifeKey(NamedTuple):
    """The first three name a world: one episode of one game of one sender."""

    source: int
    id: int
    game_counter: int
    population: int
    entity: int


@dataclass(frozen=True)
class Life:
    key: LifeKey
    rows: dict[str, Any]
    """Each key's [L, ...] arrays, in order of time."""
    has_ended: bool
    """False for a piece of a life that goes on."""


def pack(batch: Mapping[str, Any], source: int = 0) -> bytes:
    """Return the rows of a batch as safetensors: one flat array for each key, life by life.

    Args:
        batch: of a group without reply, that has `lives=True` or no `T`.
        source: tells this context's worlds from those of other senders.
    """
    if missing := [key for key in LIFE_KEYS if key not in batch]:
        raise PlayoutError(f"To be packed, a batch needs {missing} among its group's inputs.")
    arrays = dict(_flattened(batch))
    valid = arrays.pop(_path(VALID), np.ones(to_array(batch["seq"]).shape, np.bool_))
    columns = {path: array[valid] for path, array in arrays.items()}
    columns[_path(_SOURCE)] = np.full(valid.sum(), checked("source", source, Seed))
    order = np.lexsort([columns[_path(key)] for key in ("seq", *reversed(_KEY_COLUMNS))])
    ordered = {path: column[order] for path, column in columns.items()}
    return safetensors.numpy.save(ordered | {"format": np.array([FORMAT])})


class Reassembler:
    """Takes each sender's packets in the order that they were made, and gives whole lives.

    Args:
        max_rows: a life that reaches this many rows is handed over as a piece, so that no more
            than that is ever held for each living agent.
    """

    def __init__(self, max_rows: int = 1024) -> None:
        self._max_rows = checked("max_rows", max_rows, Count)
        self._held: dict[LifeKey, list[dict[str, np.ndarray]]] = {}
        self._next_seq: dict[LifeKey, int] = {}
        self._layout: dict[str, tuple[np.dtype, tuple[int, ...]]] | None = None

    @property
    def held_rows(self) -> int:
        return sum(_length(part) for parts in self._held.values() for part in parts)

    def add(self, packet: bytes) -> list[Life]:
        """Return the lives and pieces that this packet completes. A bad one changes nothing."""
        columns = _opened(packet)
        layout = {path: (one.dtype, one.shape[1:]) for path, one in columns.items()}
        if layout != (self._layout or layout):
            raise PlayoutError("This packet has other keys, shapes or types than earlier ones.")
        parts = dict(_by_life(columns))
        for key, part in parts.items():
            self._check_order(key, part)
        self._layout = layout
        return [life for key, part in parts.items() for life in self._extend(key, part)]

    def flush(self) -> list[Life]:
        """Return what is held of the lives that go on."""
        held, self._held = self._held, {}
        return [Life(key, _nested(_joined(parts)), False) for key, parts in held.items()]

    def _check_order(self, key: LifeKey, part: Mapping[str, np.ndarray]) -> None:
        seq, first = part[_path("seq")], self._next_seq.get(key, 0)
        if (wrong := np.flatnonzero(seq != first + np.arange(len(seq)))).size:
            raise PlayoutError(
                f"{key} has row {seq[wrong[0]]} where row {first + wrong[0]} is due: a packet was "
                "lost, repeated or overtaken, or it holds windows, which overlap."
            )
        if _endings(part)[:-1].any():
            raise PlayoutError(f"{key} has rows after its end.")

    def _extend(self, key: LifeKey, part: dict[str, np.ndarray]) -> Iterator[Life]:
        has_ended, parts = bool(_endings(part)[-1]), self._held.setdefault(key, [])
        self._next_seq[key] = int(part[_path("seq")][-1]) + 1
        parts.append(part)
        count = sum(map(_length, parts))
        if not has_ended and count < self._max_rows:
            return
        rows = _joined(self._held.pop(key))
        for first in range(0, count, self._max_rows):
            piece, is_last = _cut(rows, first, self._max_rows), first + self._max_rows >= count
            if has_ended or _length(piece) == self._max_rows:
                yield Life(key, _nested(piece), has_ended and is_last)
            else:
                self._held[key] = [piece]
        if has_ended:
            del self._next_seq[key]


def _opened(packet: bytes) -> dict[str, np.ndarray]:
    try:
        columns = safetensors.numpy.load(bytes(memoryview(packet)))
    except (safetensors.SafetensorError, TypeError, KeyError) as error:
        raise PlayoutError(f"This is not a packet, or it is cut off: {error}") from error
    if (version := columns.pop("format", np.zeros(0)).tolist()) != [FORMAT]:
        raise PlayoutError(f"The packet has format {version}; this Playout reads {[FORMAT]}.")
    needed = [columns.get(_path(key)) for key in (_SOURCE, *LIFE_KEYS)]
    is_whole = all(one is not None and one.ndim == 1 for one in needed)
    if not is_whole or len({one.shape[:1] for one in columns.values()}) > 1:
        raise PlayoutError("The packet lacks a key of its lives, or its arrays differ in length.")
    return columns


def _by_life(columns: Mapping[str, np.ndarray]) -> Iterator[tuple[LifeKey, dict[str, np.ndarray]]]:
    keys = np.stack([columns[_path(key)] for key in _KEY_COLUMNS], 1)
    distinct, owners, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    order = owners.ravel().argsort(kind="stable")
    for key, rows in zip(distinct.tolist(), np.split(order, counts.cumsum()), strict=False):
        yield LifeKey(*key), {path: column[rows] for path, column in columns.items()}


def _flattened(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, Mapping | tuple):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flattened(part, (*path, key))
    elif (array := to_array(value)).dtype.kind not in "biuf" or path == (_SOURCE,):
        raise PlayoutError(f"The key {path[0]!r} cannot be packed: leave it out of the batch.")
    else:
        yield json.dumps(path), array


def _nested(columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
    def with_tuples(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        parts = {key: with_tuples(part) for key, part in node.items()}
        return tuple(parts[key] for key in sorted(parts)) if 0 in parts else parts

    root: dict[Any, Any] = {}
    for path, column in columns.items():
        *parents, name = json.loads(path)
        functools.reduce(lambda node, key: node.setdefault(key, {}), parents, root)[name] = column
    del root[_SOURCE]
    return with_tuples(root)


@functools.cache
def _path(key: str) -> str:
    """An array's name in a packet is the JSON list of the keys that lead to it."""
    return json.dumps([key])


def _length(part: Mapping[str, np.ndarray]) -> int:
    return len(part[_path("seq")])


def _endings(part: Mapping[str, np.ndarray]) -> np.ndarray:
    return part[_path("terminal")] | part[_path("truncated")]


def _cut(rows: Mapping[str, np.ndarray], first: int, count: int) -> dict[str, np.ndarray]:
    """A copy, so that a short remainder does not keep a long life's memory."""
    return {path: column[first : first + count].copy() for path, column in rows.items()}


def _joined(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {path: np.concatenate([part[path] for part in parts]) for path in parts[0]}
