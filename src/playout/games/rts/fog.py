"""Fog of war. It is worked out when somebody asks, which is far less often than every tick."""

from playout.games.rts.space import line_of
from playout.games.rts.world import army
from playout.games.rule import Record, rule


@rule
def is_visible(state: Record, config: Record, side: int, unit: Record) -> bool:
    """Whether the unit's cell is within sight, in Manhattan distance, of any unit of `side`."""
    column, row = line_of(unit.x), line_of(unit.y)
    for number in army(state, side):
        watcher = state.units[number]
        distance = abs(line_of(watcher.x) - column) + abs(line_of(watcher.y) - row)
        if distance <= config.types[watcher.kind].sight:
            return True
    return False


@rule(inline=True)
def is_shown(state: Record, config: Record, side: int, unit: Record) -> bool:
    """Whether a unit belongs in the observation of `side`, whose player may have fog turned off."""
    has_fog = state.seats[side].player.fow
    return unit.owner == side or not has_fog or is_visible(state, config, side, unit)
