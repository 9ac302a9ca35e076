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

ON_THE_SHEET = ("s", "legal", "final_s")
# The latest closed row is row t while it closes, and row t - 1 once the slot is asked again.
REWARDS = ("r", "last_r")
ENDING_BITS = {
    "terminal": Ending.TERMINAL.value,
    "truncated": Ending.TRUNCATED.value,
    "last_terminal": Ending.TERMINAL.value | Ending.TRUNCATED.value,
}


def read(
    board: Board, sheet: Sheet, key: str, slots: Indices, *, may_share: bool = False
) -> np.ndarray:
    """Return one key's values in `slots`, which ascend. Unless it `may_share`, in a fresh array."""
    values = getattr(sheet, key) if key in ON_THE_SHEET else sheet.replies.get(key)
    values = sheet.extras.get(key) if values is None else values
    if values is not None:
        run = as_run(slots)
        if run is None or not isinstance(values, np.ndarray):
            return values.take(slots, axis=0)
        return values[run] if may_share else as_bytes(values[run]).copy().view(values.dtype)
    if key in REWARDS:
        return board.slots["r"][slots].astype(np.float32)
    if key in ENDING_BITS:
        return board.slots["ending"][slots] & ENDING_BITS[key] != 0
    if key == "id":
        return slots % board.num_games
    if key == "seat":
        return slots // board.num_games
    return board.slots[key][slots].astype(np.int64)


def unpack(array: np.ndarray, convert: Callable[[np.ndarray], Any]) -> Any:
    """Return `convert(array)`; for an array of records, a dict or tuple of its converted fields."""
    if not isinstance(array, np.ndarray):  # It is on a GPU already.
        return _tensors(array, array.dtype) if isinstance(array.dtype, np.dtype) else array
    names = array.dtype.names
    if names is None:
        return array if array.dtype.hasobject else convert(array)
    return _nested({name: unpack(_gathered(array[name]), convert) for name in names})


def _tensors(array: Any, dtype: np.dtype, *path: str) -> Any:
    if dtype.names is None:
        return array.view(*path).contiguous()
    return _nested({name: _tensors(array, dtype[name].base, *path, name) for name in dtype.names})


def _nested(fields: dict[str, Any]) -> Any:
    return tuple(fields.values()) if next(iter(fields)) == f"{TUPLE_MARK}0" else fields


def _gathered(field: np.ndarray) -> np.ndarray:
    """A record inside a record is left where it is, or its fields would be copied twice."""
    return field if field.dtype.names else np.ascontiguousarray(field)
