"""Each cell remembers the enemies that were last seen in it, until it is seen again."""

import numpy as np

from playout.games.records import record
from playout.games.rts.space import line_of
from playout.games.rts.world import SIDES, SIZE, army
from playout.games.rule import Record, rule

GHOST = record(x="f8", y="f8", born_at="i4", kind="i1", is_in_sight="?")
MAX_GHOSTS = 256
_WHOLE_ROW = (1 << SIZE) - 1


def ghost_fields(remembers: bool) -> dict[str, object]:
    room = MAX_GHOSTS if remembers else 1
    return {"ghost_count": ("i2", SIDES), "ghosts": (GHOST, (SIDES, room))}


@rule(inline=True)
def remember_enemies(state: Record, config: Record, scratch: Record) -> None:
    """Call this after every tick. It costs nothing in a state that has no room for ghosts."""
    if state.ghosts.shape[1] == MAX_GHOSTS:
        for side in range(SIDES):
            update_ghosts(state, config, scratch, side)


@rule
def update_ghosts(state: Record, config: Record, scratch: Record, side: int) -> None:
    find_sight(state, config, side, scratch.sight)
    ghosts, kept = state.ghosts[side], 0
    for index in range(state.ghost_count[side]):
        if not is_in(scratch.sight, ghosts[index]):
            ghosts[kept] = ghosts[index]
            ghosts[kept].is_in_sight = False
            kept += 1
    for number in army(state, 1 - side):
        enemy = state.units[number]
        if not is_in(scratch.sight, enemy):
            continue
        if kept == len(ghosts):
            state.overflows += 1
            break
        ghost = ghosts[kept]
        ghost.x, ghost.y, ghost.born_at, ghost.kind = enemy.x, enemy.y, enemy.born_at, enemy.kind
        ghost.is_in_sight = True
        kept += 1
    state.ghost_count[side] = kept


@rule
def find_sight(state: Record, config: Record, side: int, sight: np.ndarray) -> None:
    """Set bit x of `sight[y]` for each cell that `side` is shown."""
    for row in range(SIZE):
        sight[row] = 0 if state.seats[side].player.fow else _WHOLE_ROW
    for number in army(state, side):
        watcher = state.units[number]
        reach, (column, middle) = config.types[watcher.kind].sight, cell_under(watcher)
        for row in range(max(middle - reach, 0), min(middle + reach + 1, SIZE)):
            width = reach - abs(row - middle)
            first, end = max(column - width, 0), min(column + width + 1, SIZE)
            sight[row] |= (1 << end) - (1 << first)


@rule(inline=True)
def cell_under(body: Record) -> tuple[int, int]:
    return line_of(body.x), line_of(body.y)


@rule(inline=True)
def is_in(sight: np.ndarray, body: Record) -> bool:
    column, row = cell_under(body)
    return (sight[row] >> column) & 1 == 1
