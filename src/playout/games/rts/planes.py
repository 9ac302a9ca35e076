"""ELF's way of drawing units on planes, which are indexed [plane, y, x] in map coordinates."""

import numpy as np

from playout.games.rts.world import NEUTRAL, SIZE
from playout.games.rule import Record, rule

OWN, ENEMY, NOBODYS = 1, 2, 3


@rule(inline=True)
def drawn_cell(body: Record) -> tuple[int, int]:
    """ELF truncates here, where its rules round. A unit beyond the low edge is drawn on it."""
    return max(int(body.y), 0), max(int(body.x), 0)


@rule(inline=True)
def draw_unit(out: np.ndarray, kinds: int, seat: int, unit: Record) -> None:
    """Write the unit's kind, then its owner, then its health. `take_averages` must follow."""
    row, column = drawn_cell(unit)
    out[unit.kind, row, column] += 1  # A head count, until the averages are taken.
    owner = OWN if unit.owner == seat else NOBODYS if unit.owner == NEUTRAL else ENEMY
    out[kinds, row, column] += owner
    out[kinds + 1, row, column] += unit.hp / unit.full_hp


@rule
def take_averages(out: np.ndarray, kinds: int, end: int) -> None:
    """Turn head counts into flags, and the sums in the planes from there to `end` into means."""
    for row in range(SIZE):
        for column in range(SIZE):
            if not out[kinds, row, column]:
                continue
            units = 0.0
            for kind in range(kinds):
                units += out[kind, row, column]
                out[kind, row, column] = out[kind, row, column] > 0
            for plane in range(kinds, end):
                out[plane, row, column] /= units
