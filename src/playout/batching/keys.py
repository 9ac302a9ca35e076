"""How each key is read from the board."""

from collections.abc import Callable
from typing import Any

import numpy as np

from playout.batching.group import DECISION_KEYS, OUTCOME_KEYS
from playout.games.layout import TUPLE_MARK
from playout.games.records import as_bytes
from playout.games.seats import Ending
from playout.pools.board import Board, Indices, Sheet, as_run

FROM_THE_GAME = frozenset((*DECISION_KEYS, *OUTCOME_KEYS))

_ON_THE_SHEET = ("s", "legal", "final_s")
_FROM_SLOT_RECORD: dict[str, Callable[[np.ndarray, Indices], np.ndarray]] = {
    "r": lambda rows, slots: rows["r"][slots].astype(np.float32),
    "terminal": lambda rows, slots: rows["ending"][slots] & Ending.TERMINAL.value != 0,
    "truncated": lambda rows, slots: rows["ending"][slots] & Ending.TRUNCATED.value != 0,
    # The latest closed row is row t while it closes, and row t - 1 once the slot is asked again.
    "last_r": lambda rows, slots: rows["r"][slots].astype(np.float32),
    "last_terminal": lambda rows, slots: rows["ending"][slots] != 0,
}


def read(
    board: Board, sheet: Sheet, key: str, slots: Indices, *, may_share: bool = False
) -> np.ndarray:
    """Return one key's values in `slots`, which ascend. Unless it `may_share`, in a fresh array."""
    values = getattr(sheet, key) if key in _ON_THE_SHEET else sheet.replies.get(key)
    values = sheet.extras.get(key) if values is None else values
    if values is not None:
        run = as_run(slots)
        if run is None:
            return values.take(slots, axis=0)
        return values[run] if may_share else _copied(values[run])
    if key in _FROM_SLOT_RECORD:
        return _FROM_SLOT_RECORD[key](board.slots, slots)
    if key == "id":
        return slots % board.num_games
    if key == "seat":
        return slots // board.num_games
    return board.slots[key][slots].astype(np.int64)


def unpack(array: np.ndarray, convert: Callable[[np.ndarray], Any]) -> Any:
    """Return `convert(array)`; for an array of records, a dict or tuple of its converted fields."""
    names = array.dtype.names
    if names is None:
        return array if array.dtype.hasobject else convert(array)
    fields = {name: unpack(_gathered(array[name]), convert) for name in names}
    return tuple(fields.values()) if names[0] == f"{TUPLE_MARK}0" else fields


def _copied(rows: np.ndarray) -> np.ndarray:
    """NumPy would copy records field by field."""
    if rows.dtype.names is None or rows.dtype.hasobject:
        return rows.copy()
    return as_bytes(rows).copy().view(rows.dtype)


def _gathered(field: np.ndarray) -> np.ndarray:
    """A record inside a record is left where it is, or its fields would be copied twice."""
    return field if field.dtype.names else np.ascontiguousarray(field)
