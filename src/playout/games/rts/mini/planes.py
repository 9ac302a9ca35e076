"""ELF's observation: 22 planes over the map, in map coordinates for both sides."""

import numpy as np

from playout.games.layout import Observation
from playout.games.rts.fog import is_shown
from playout.games.rts.mini.tables import KINDS
from playout.games.rts.world import SIDES, SIZE, army
from playout.games.rule import Record, rule

OWNER_PLANE, HP_PLANE = 6, 7
OWN, ENEMY = 1, 2
FIRST_STOCK_PLANE, STOCK_PLANES, STOCK_PER_PLANE = 17, 5, 50
"""Planes 8 to 16 are zero, as in ELF's default feature type."""

PLANES = Observation((FIRST_STOCK_PLANE + STOCK_PLANES, SIZE, SIZE), "f4", low=0, high=ENEMY)


@rule
def observe_planes(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    """Units that share a cell are averaged, in each plane that they write to."""
    for side in range(SIDES):
        for number in army(state, side):
            unit = state.units[number]
            if not is_shown(state, config, seat, unit):
                continue
            row, column = drawn_cell(unit)
            out[unit.kind, row, column] += 1  # A head count, until the averages are taken.
            out[OWNER_PLANE, row, column] += OWN if side == seat else ENEMY
            out[HP_PLANE, row, column] += unit.hp / config.types[unit.kind].hp
    for row in range(SIZE):
        for column in range(SIZE):
            if out[OWNER_PLANE, row, column]:
                take_averages(out, row, column)
    level = min(state.stock[seat] // STOCK_PER_PLANE, STOCK_PLANES - 1)
    out[FIRST_STOCK_PLANE + level] = 1


@rule(inline=True)
def drawn_cell(unit: Record) -> tuple[int, int]:
    """ELF truncates here, where its rules round. A unit beyond the low edge is drawn on it."""
    return max(int(unit.y), 0), max(int(unit.x), 0)


@rule(inline=True)
def take_averages(out: np.ndarray, row: int, column: int) -> None:
    units = 0.0
    for kind in range(KINDS):
        units += out[kind, row, column]
        out[kind, row, column] = out[kind, row, column] > 0
    out[OWNER_PLANE, row, column] /= units
    out[HP_PLANE, row, column] /= units
