"""Rows that wait for their window to fill. Each is stored once, and known by its number."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from playout.common.prefixes import within
from playout.games.records import as_bytes
from playout.pools.board import Indices, zeros_beside

BLANK = 0
"""The number of a row of zeros, which pads windows."""


class RowStore:
    def __init__(self, capacity: int) -> None:
        self.columns: dict[str, np.ndarray] = {}
        self._capacity = capacity + 1
        # A stack, so that the same rows are used again and the memory of the rest is never touched.
        self._free = np.arange(capacity, BLANK, -1)
        self._free_count = capacity

    def add(self, count: int, values: Mapping[str, np.ndarray]) -> Indices:
        if count > self._free_count:
            self._grow(max(count, self._capacity // 2))
        self._free_count -= count
        numbers = self._free[self._free_count : self._free_count + count][::-1].copy()
        self.put(numbers, values)
        return numbers

    def put(self, numbers: Indices, values: Mapping[str, np.ndarray]) -> None:
        for key, array in values.items():
            if key not in self.columns:
                shape = (self._capacity, *array.shape[1:])
                self.columns[key] = zeros_beside(array, shape, array.dtype)
            if not isinstance(array, np.ndarray):
                self._on_device(key, array)[numbers] = array
            elif array.size:
                _as_items(self.columns[key])[numbers] = _as_items(array)

    def release(self, numbers: Indices) -> None:
        numbers = numbers[numbers != BLANK]
        self._free[self._free_count : self._free_count + len(numbers)] = numbers[::-1]
        self._free_count += len(numbers)

    def state(self) -> dict[str, np.ndarray]:
        in_use = np.ones(self._capacity, np.bool_)
        in_use[BLANK] = in_use[self._free[: self._free_count]] = False
        return {"in_use": in_use} | {
            f"rows.{key}": col[in_use] for key, col in self.columns.items()
        }

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        in_use = state["in_use"]
        self.columns, self._capacity = {}, len(in_use)
        self._free, self._free_count = np.zeros(len(in_use), np.int64), 0
        self.release(np.flatnonzero(~in_use))
        self.put(np.flatnonzero(in_use), within("rows.", state))

    def _on_device(self, key: str, rows: Any) -> Any:
        """A column that was loaded from a state moves to the GPU when rows come from there."""
        if isinstance(self.columns[key], np.ndarray):
            self.columns[key] = rows.of(rows.gpu, self.columns[key])
        return self.columns[key]

    def _grow(self, extra: int) -> None:
        for key, column in self.columns.items():
            shape = (self._capacity + extra, *column.shape[1:])
            self.columns[key] = zeros_beside(column, shape, column.dtype)
            self.columns[key][: self._capacity] = column
        fresh = np.arange(self._capacity, self._capacity + extra)[::-1]
        self._free = np.concatenate([fresh, self._free])
        self._free_count += extra
        self._capacity += extra


def _as_items(array: np.ndarray) -> np.ndarray:
    """View each row as one opaque item, which NumPy scatters several times faster."""
    if array.ndim == 1:
        return as_bytes(array)
    flat = np.ascontiguousarray(array).reshape(len(array), -1)
    return flat.view(np.dtype((np.void, flat[0].nbytes)))[:, 0]
