"""Cells, bodies and which points are free.

Every unit is a disc of diameter 0.5. The scratch holds their centres as plain arrays, so that one
vector instruction tests eight of them against a point; that beats a grid, whose branches the
processor cannot predict. A rule that asks about free points calls `file_bodies` first.
"""

import numpy as np

from playout.games.rts.world import BODY_BLOCK, NONE, OWNERS, SIZE, army
from playout.games.rule import Record, rule

BODY = 0.5
LOW_EDGE, HIGH_EDGE = -1.5, SIZE - 0.5
"""Cells are found by truncation, so row and column 0 reach one further out than the others."""
FAR_AWAY = 1e6
_BODY_SQUARED = np.float32(BODY * BODY)

SPAWN_OFFSETS = np.array(
    [
        *[(-1, 0), (1, 0), (0, -1), (0, 1)],
        *[(-1, -1), (-1, 1), (1, -1), (1, 1)],
        *[(-2, 0), (2, 0), (0, -2), (0, 2)],
    ],
    np.float64,
)


@rule(inline=True)
def line_of(coordinate: float) -> int:
    """Return the row or column that a coordinate lies in."""
    return int(coordinate + 0.5)


@rule(inline=True)
def cell_of(x: float, y: float) -> int:
    return line_of(y) * SIZE + line_of(x)


@rule(inline=True)
def centre_of(cell: int) -> tuple[float, float]:
    return float(cell % SIZE), float(cell // SIZE)


@rule(inline=True)
def is_wall(state: Record, column: int, row: int) -> bool:
    return (state.walls[np.uint64(row)] >> column) & 1 == 1


@rule(inline=True)
def file_body(state: Record, scratch: Record, number: int) -> None:
    unit = state.units[number]
    scratch.body_x[number], scratch.body_y[number] = unit.x, unit.y
    scratch.bodies_end = max(scratch.bodies_end, (number // BODY_BLOCK + 1) * BODY_BLOCK)


@rule(inline=True)
def unfile_body(scratch: Record, number: int) -> None:
    scratch.body_x[number] = scratch.body_y[number] = FAR_AWAY


@rule
def file_bodies(state: Record, scratch: Record) -> None:
    scratch.bodies_end = 0
    for number in range(len(scratch.body_x)):
        unfile_body(scratch, number)
    for owner in range(OWNERS):
        for number in army(state, owner):
            file_body(state, scratch, number)


@rule(inline=True)
def place_body(state: Record, scratch: Record, number: int, x: float, y: float) -> None:
    unit = state.units[number]
    unit.x, unit.y = x, y
    scratch.body_x[number], scratch.body_y[number] = x, y


@rule(inline=True)
def touches(scratch: Record, number: int, x: float, y: float) -> bool:
    across, down = scratch.body_x[number] - np.float32(x), scratch.body_y[number] - np.float32(y)
    return across * across + down * down < _BODY_SQUARED


@rule(inline=True)
def overlaps_a_body(scratch: Record, x: float, y: float, ignored: int) -> bool:
    """Whether any unit but `ignored` is closer than BODY."""
    touching = np.int32(0)
    for number in range(scratch.bodies_end):
        touching = np.int32(touching + touches(scratch, number, x, y))
    return int(touching) > (ignored != NONE and touches(scratch, ignored, x, y))


@rule
def is_free(state: Record, scratch: Record, x: float, y: float, ignored: int) -> bool:
    """Whether a point is on the map, outside the walls, and clear of every unit but `ignored`."""
    if not (LOW_EDGE < x < HIGH_EDGE and LOW_EDGE < y < HIGH_EDGE):
        return False
    if is_wall(state, line_of(x), line_of(y)):
        return False
    return not overlaps_a_body(scratch, x, y, ignored)


@rule
def free_spawn_offset(state: Record, scratch: Record, x: float, y: float) -> int:
    """Return which of SPAWN_OFFSETS is the first free one around a point, or NONE."""
    for index in range(len(SPAWN_OFFSETS)):
        if is_free(state, scratch, x + SPAWN_OFFSETS[index, 0], y + SPAWN_OFFSETS[index, 1], NONE):
            return index
    return NONE
