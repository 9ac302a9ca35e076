"""A game's unit types are data in its config, which the option `units` overrides."""

import json
from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from playout.common.errors import PlayoutError, unknown
from playout.common.options import Range, checked, json_object
from playout.games.records import filled
from playout.games.rts.world import SIZE, UNIT_TYPE, Order

UnitTable = Mapping[Any, np.record]
"""The type of each member of a game's enumeration of kinds, in their order."""

EVERYWHERE = 2 * SIZE
_Amount = Annotated[int, Range(0, 1_000_000)]
_Cells = Annotated[int, Range(0, EVERYWHERE)]
_LIMITS = {
    "cost": _Amount,
    "hp": Annotated[int, Range(1, 1_000_000)],
    "defence": _Amount,
    "speed": Annotated[float, Range(0, 0.5)],  # A longer step could cross a body or a wall.
    "attack": _Amount,
    "range": _Cells,
    "cooldown": _Amount,
    "sight": _Cells,
    "build_ticks": _Amount,
}


def unit_type(*orders: Order, **values: float) -> np.record:
    takes = [order in orders for order in Order]
    return filled(UNIT_TYPE, takes=takes, is_building=Order.MOVE not in orders, **values)


def checked_changes(table: UnitTable, given: Any) -> str:
    """Return changes such as {"melee": {"hp": 120}} as JSON, in one spelling, or raise."""
    changes: dict[str, dict[str, float]] = {}
    for name, values in json_object("units", given).items():
        kind = _kind_named(table, name)
        if not isinstance(values, Mapping):
            raise PlayoutError(f'units: {name} must be like {{"hp": 120}}, not {values!r}.')
        for key, value in values.items():
            if key not in _LIMITS:
                raise unknown(f"value of {name} in units:", key, _LIMITS)
            value = checked(f"units: the {key} of {name}", value, _LIMITS[key])
            if key == "speed" and value and table[kind].is_building:
                raise PlayoutError(f"units: {name} cannot move, so it takes no speed.")
            changes.setdefault(kind.name.lower(), {})[key] = value
    return json.dumps(changes, sort_keys=True)


def changed_types(table: UnitTable, changes: str) -> np.ndarray:
    types = np.array(list(table.values()), UNIT_TYPE)
    for name, values in json.loads(changes).items():
        for key, value in values.items():
            types[key][_kind_named(table, name)] = value
    return types


def _kind_named(table: UnitTable, name: Any) -> IntEnum:
    kinds = {kind.name.lower(): kind for kind in table}
    if str(name).lower() not in kinds:
        raise unknown("unit", str(name), kinds)
    return kinds[str(name).lower()]
