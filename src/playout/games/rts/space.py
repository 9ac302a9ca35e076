"""Cells, bodies and which points are free.

Every unit is a disc of diameter 0.5. To find those near a point, the scratch files them in a grid
of buckets; a rule that asks about free points calls `file_bodies` first.
"""

import numpy as np

from playout.games.rts.world import BUCKETS, NONE, SIDES, SIZE, army, squared_distance
from playout.games.rule import Record, rule

BODY = 0.5
LOW_EDGE, HIGH_EDGE = -1.5, SIZE - 0.5
"""Cells are found by truncation, so row and column 0 reach one further out than the others."""
_BUCKET_MARGIN = 2.0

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
def bucket_of(x: float, y: float) -> np.uint64:
    # Unsigned, which spares the compiled code a test for a negative index.
    return np.uint64(int(y + _BUCKET_MARGIN) * BUCKETS + int(x + _BUCKET_MARGIN))


@rule(inline=True)
def file_body(state: Record, scratch: Record, number: int) -> None:
    unit = state.units[number]
    bucket = bucket_of(unit.x, unit.y)
    scratch.next_body[number] = scratch.first_body[bucket]
    scratch.first_body[bucket] = number


@rule(inline=True)
def unfile_body(state: Record, scratch: Record, number: int) -> None:
    unit = state.units[number]
    bucket = bucket_of(unit.x, unit.y)
    before = scratch.first_body[bucket]
    if before == number:
        scratch.first_body[bucket] = scratch.next_body[number]
        return
    while scratch.next_body[before] != number:
        before = scratch.next_body[before]
    scratch.next_body[before] = scratch.next_body[number]


@rule
def file_bodies(state: Record, scratch: Record) -> None:
    for bucket in range(BUCKETS * BUCKETS):
        scratch.first_body[bucket] = NONE
    for side in range(SIDES):
        for number in army(state, side):
            file_body(state, scratch, number)


@rule(inline=True)
def place_body(state: Record, scratch: Record, number: int, x: float, y: float) -> None:
    unit = state.units[number]
    changes_bucket = bucket_of(x, y) != bucket_of(unit.x, unit.y)
    if changes_bucket:
        unfile_body(state, scratch, number)
    unit.x, unit.y = x, y
    if changes_bucket:
        file_body(state, scratch, number)


@rule(inline=True)
def overlaps_a_body(state: Record, scratch: Record, x: float, y: float, ignored: int) -> bool:
    """Whether any unit but `ignored` is closer than BODY. Such a unit is in one of four buckets."""
    corner = bucket_of(x - BODY, y - BODY)
    for offset in (0, 1, BUCKETS, BUCKETS + 1):
        number = scratch.first_body[corner + np.uint64(offset)]
        while number >= 0:
            other = state.units[number]
            if number != ignored and squared_distance(x, y, other.x, other.y) < BODY * BODY:
                return True
            number = scratch.next_body[number]
    return False


@rule
def is_free(state: Record, scratch: Record, x: float, y: float, ignored: int) -> bool:
    """Whether a point is on the map, outside the walls, and clear of every unit but `ignored`."""
    if not (LOW_EDGE < x < HIGH_EDGE and LOW_EDGE < y < HIGH_EDGE):
        return False
    if is_wall(state, line_of(x), line_of(y)):
        return False
    return not overlaps_a_body(state, scratch, x, y, ignored)


@rule
def free_spawn_offset(state: Record, scratch: Record, x: float, y: float) -> int:
    """Return which of SPAWN_OFFSETS is the first free one around a point, or NONE."""
    for index in range(len(SPAWN_OFFSETS)):
        if is_free(state, scratch, x + SPAWN_OFFSETS[index, 0], y + SPAWN_OFFSETS[index, 1], NONE):
            return index
    return NONE
