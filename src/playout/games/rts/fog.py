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


@rule
def look_around(state: Record, config: Record, side: int) -> None:
    """Add the enemies that `side` is shown now to its memory. A game calls this at decisions."""
    memory = state.memories[side]
    for number in army(state, 1 - side):
        enemy = state.units[number]
        if is_shown(state, config, side, enemy):
            note_sighting(memory, enemy)
            if not config.types[enemy.kind].is_building:
                memory.last_sighting = state.tick


@rule
def note_death(state: Record, config: Record, unit: Record) -> None:
    """A side knows its own losses, and those of the enemy that it is shown."""
    state.memories[unit.owner].lost[unit.kind] += 1
    witness = 1 - unit.owner
    if is_shown(state, config, witness, unit):
        note_sighting(state.memories[witness], unit)
        state.memories[witness].seen_dying[unit.kind] += 1


@rule(inline=True)
def note_sighting(memory: Record, enemy: Record) -> None:
    memory.sighted[enemy.kind] += not enemy.was_sighted
    enemy.was_sighted = True
