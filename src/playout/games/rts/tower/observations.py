"""What a side sees in Tower Defense: ELF's planes, or a row for each place that it can build on."""

import numpy as np

from playout.games.layout import Observation
from playout.games.records import record
from playout.games.rts.measures import numbers
from playout.games.rts.paths import is_on_map
from playout.games.rts.planes import drawn_cell
from playout.games.rts.space import cell_of, is_wall
from playout.games.rts.tower.maze import SQUARE
from playout.games.rts.tower.rules import is_site
from playout.games.rts.tower.tables import DEFENDER, INVADER, WAVE_TICKS, Kind, action_at
from playout.games.rts.units import is_idle
from playout.games.rts.world import CELLS, NONE, SIDES, SIZE, army, oldest
from playout.games.rule import Record, rule

WALL_PLANE, UNIT_PLANE, HP_PLANE = range(3)
PLANES = Observation((HP_PLANE + 1, SIZE, SIZE), "f4", low=0, high=1)


@rule
def observe_planes(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    for row in range(SIZE):
        for column in range(SIZE):
            out[WALL_PLANE, row, column] = is_wall(state, column, row)
    for side in range(SIDES):
        for number in army(state, side):
            row, column = drawn_cell(state.units[number])
            out[UNIT_PLANE, row, column] = 1
    base = oldest(state, DEFENDER, Kind.BASE)
    out[HP_PLANE] = 0.0 if base == NONE else state.units[base].hp / state.units[base].full_hp


STRETCHES, STRETCH_STEPS = 10, 5
WORLD = record(
    **numbers("clock waves since_wave stock base_hp route_steps towers attackers shots"),
    attackers_by_stretch=("f4", STRETCHES),  # Of the route, counted from the base.
    shots_by_stretch=("f4", STRETCHES),
)
"""Names for the entries of `world`."""

OFFERED, ROUTE_CELLS, ROUTE_SPAN, OPEN_GROUND, TO_BASE, FROM_SQUARE, SHOTS, FRESH_SHOTS = range(8)
TOWERS_BESIDE, TOWERS_ALONG, ATTACKERS_NEXT, ATTACKERS_BEHIND, PHASE, SITE_COLUMNS = range(8, 14)
FEATURES = Observation(
    (), record(world=("f4", WORLD.itemsize // 4), sites=("u1", (CELLS, SITE_COLUMNS)))
)
SHOT_STEPS = 16  # A byte counts shots in parts of this many.
_MOST = 255


@rule
def observe_features(
    state: Record, seat: int, out: Record, config: Record, scratch: Record
) -> None:
    """`sites` has a row for each action. It is all zeros where that would build nothing of use."""
    base = oldest(state, DEFENDER, Kind.BASE)
    if base == NONE:
        return
    view, cost = out.world[:].view(WORLD)[0], config.types[Kind.TOWER.value].cost
    view.clock, view.waves = state.tick / config.max_tick, min(state.tick / (25 * WAVE_TICKS), 1.0)
    view.since_wave = state.tick % WAVE_TICKS / WAVE_TICKS
    view.stock = min(state.stock[DEFENDER] / max(cost, 1), 4.0)
    view.base_hp = state.units[base].hp / state.units[base].full_hp
    route_steps = state.steps_to_goal[(SQUARE + 1) * (SIZE + 1)]
    view.route_steps = route_steps / (STRETCHES * STRETCH_STEPS)
    attackers_at, towers_at = scratch.distance, scratch.came_from  # By steps from the base.
    for steps in range(CELLS):
        attackers_at[steps] = towers_at[steps] = 0
    for number in army(state, INVADER)[1:]:
        steps = state.steps_to_goal[cell_of(state.units[number].x, state.units[number].y)]
        attackers_at[min(steps, CELLS - 1)] += 1
        view.attackers += 0.1
        view.attackers_by_stretch[min(steps // STRETCH_STEPS, STRETCHES - 1)] += 0.1
    for number in army(state, DEFENDER)[1:]:
        column, row = int(state.units[number].x), int(state.units[number].y)
        steps, shots = beside_route(state, column, row)[1], state.sites[row * SIZE + column].shots
        towers_at[min(steps, CELLS - 1)] += 1
        view.towers += 0.1
        view.shots += 0.1 * shots
        view.shots_by_stretch[min(steps // STRETCH_STEPS, STRETCHES - 1)] += 0.1 * shots
    if seat == DEFENDER and state.stock[DEFENDER] >= cost and is_idle(state.units[base]):
        for row in range(SIZE):
            for column in range(SIZE):
                if is_site(state, column, row):
                    site = out.sites[action_at(column, row)]
                    add_site(state, site, column, row, route_steps, attackers_at, towers_at)


@rule
def beside_route(state: Record, column: int, row: int) -> tuple[int, int, int]:
    """Return how many route cells touch a cell, and the least and most steps of theirs."""
    count, least, most = 0, CELLS, 0
    for down in range(row - 1, row + 2):
        for across in range(column - 1, column + 2):
            if is_on_map(across, down) and state.is_on_route[down * SIZE + across]:
                steps = state.steps_to_goal[down * SIZE + across]
                count, least, most = count + 1, min(least, steps), max(most, steps)
    return count, least, most


@rule
def add_site(
    state: Record,
    out: np.ndarray,
    column: int,
    row: int,
    route_steps: int,
    attackers_at: np.ndarray,
    towers_at: np.ndarray,
) -> None:
    site = state.sites[row * SIZE + column]
    count, least, most = beside_route(state, column, row)
    if count == 0:
        return
    out[OFFERED], out[ROUTE_CELLS], out[ROUTE_SPAN] = 1, count, most - least
    out[TO_BASE], out[FROM_SQUARE] = least, max(route_steps - most, 0)
    out[PHASE] = (route_steps - (least + most) // 2) % STRETCH_STEPS
    out[SHOTS] = min(site.shots * SHOT_STEPS, _MOST)
    out[FRESH_SHOTS] = min(site.fresh_shots * SHOT_STEPS, _MOST)
    for down in range(max(row - 2, 0), min(row + 3, SIZE)):
        for across in range(max(column - 2, 0), min(column + 3, SIZE)):
            out[TOWERS_BESIDE] += state.sites[down * SIZE + across].has_tower
            out[OPEN_GROUND] += state.is_open_ground[down * SIZE + across]
    for steps in range(max(least - 3, 0), min(least + 4, CELLS)):
        out[TOWERS_ALONG] += towers_at[steps]
    for steps in range(least + STRETCH_STEPS, min(route_steps + 2 * STRETCH_STEPS, CELLS)):
        out[ATTACKERS_NEXT if steps <= most + STRETCH_STEPS else ATTACKERS_BEHIND] += attackers_at[
            steps
        ]
