"""The questions that strategic actions and scripts ask about the map."""

from playout.games.rts.fog import is_visible
from playout.games.rts.mini.tables import Kind
from playout.games.rts.paths import NEIGHBOURS
from playout.games.rts.space import cell_of, centre_of, is_free
from playout.games.rts.world import CELLS, NONE, SIZE, army, count, gap, squared_distance
from playout.games.rule import Record, rule

NEAR_BASE, NEAR_PILE = 4.0, 6.0  # Squared.
SITE_SPREAD = 3
SITE_MARGIN = 2
RETREAT_STEPS = 10
_UNREACHED = -1


@rule
def oldest_visible_enemy(state: Record, config: Record, side: int) -> int:
    for number in army(state, 1 - side):
        enemy = state.units[number]
        if enemy.kind != Kind.PILE and is_visible(state, config, side, enemy):
            return number
    return NONE


@rule
def raider(state: Record, side: int) -> int:
    """Return the first unit still alive, wherever it is, that last hurt a worker or the base."""
    for number in army(state, side):
        unit = state.units[number]
        if (unit.kind == Kind.WORKER or unit.kind == Kind.BASE) and unit.last_damager != NONE:
            return unit.last_damager
    return NONE


@rule
def threat(state: Record, config: Record, side: int, base: Record, pile: Record) -> int:
    found = raider(state, side)
    if found == NONE:
        found = nearest_visible_enemy(state, config, side, base, NEAR_BASE)
    if found == NONE:
        found = nearest_visible_enemy(state, config, side, pile, NEAR_PILE)
    return found


@rule
def nearest_visible_enemy(
    state: Record, config: Record, side: int, place: Record, within: float
) -> int:
    nearest = NONE
    for number in army(state, 1 - side):
        enemy = state.units[number]
        is_nearer = enemy.kind != Kind.PILE and gap(enemy, place) < within
        if is_nearer and is_visible(state, config, side, enemy):
            nearest, within = number, gap(enemy, place)
    return nearest


@rule
def barracks_site(state: Record, scratch: Record, base: Record) -> int:
    """Return the first free cell around the base, scanning from the map's middle outward."""
    for across in range(-SITE_SPREAD, SITE_SPREAD + 1):
        for down in range(-SITE_SPREAD, SITE_SPREAD + 1):
            x = base.x - across if base.x < SIZE // 2 else base.x + across
            y = base.y - down if base.y < SIZE // 2 else base.y + down
            is_inland = min(x, y) >= SITE_MARGIN and max(x, y) < SIZE - SITE_MARGIN
            if is_inland and is_free(state, scratch, x, y, NONE):
                return cell_of(x, y)
    return NONE


@rule
def prey_kind(state: Record, side: int) -> int:
    """Return what `side` kites: enemy melee, or else the workers of an enemy without troops."""
    if count(state, 1 - side, Kind.MELEE):
        return Kind.MELEE.value
    return NONE if count(state, 1 - side, Kind.RANGED) else Kind.WORKER.value


@rule
def nearest_of_kind(state: Record, side: int, kind: int, place: Record) -> int:
    nearest = NONE
    for number in army(state, side):
        unit = state.units[number]
        if unit.kind == kind and (
            nearest == NONE or gap(unit, place) < gap(state.units[nearest], place)
        ):
            nearest = number
    return nearest


@rule
def retreat_cell(state: Record, scratch: Record, runner: Record, prey: int) -> int:
    """Flood out from all prey over free cells; return the runner's nearest, RETREAT_STEPS out."""
    steps, reached = scratch.distance, 0
    for cell in range(CELLS):
        steps[cell] = _UNREACHED
    for number in army(state, 1 - runner.owner):
        unit = state.units[number]
        cell = cell_of(unit.x, unit.y)
        if unit.kind == prey and steps[cell] == _UNREACHED:
            steps[cell], scratch.frontier[reached] = 0, cell
            reached += 1
    nearest, least_gap, done = NONE, 0.0, 0
    while done < reached:
        cell = scratch.frontier[done]
        done += 1
        x, y = centre_of(cell)
        if steps[cell] == RETREAT_STEPS:
            to_runner = squared_distance(x, y, runner.x, runner.y)
            if nearest == NONE or to_runner < least_gap:
                nearest, least_gap = cell, to_runner
            continue
        for right, down in NEIGHBOURS:
            neighbour = cell + down * SIZE + right
            is_new = (
                0 <= x + right < SIZE and 0 <= y + down < SIZE and steps[neighbour] == _UNREACHED
            )
            if is_new and is_free(state, scratch, x + right, y + down, NONE):
                steps[neighbour], scratch.frontier[reached] = steps[cell] + 1, neighbour
                reached += 1
    return nearest
