"""A forager and a fighter. They go by what is in their window, and by what they remember of it."""

from typing import Any

import numpy as np

from playout.games.mmo.survival import FISHING, HUNTING, serving
from playout.games.mmo.terrain import is_blocked, is_shore
from playout.games.mmo.world import ATTACK, IN_VIEW, MOVE, SIGHT, STEPS, STYLES, WINDOW, Tile
from playout.games.random import randint
from playout.games.rule import Record, rule

UNREACHED = 99
_MOST_AROUND = 4
# A search for the longest mean life under the Classic rules found these.
_THIRSTY, _QUENCHED, _SATED = 6 / 32, 26 / 32, 28 / 32  # Shares of a full bar.
_THIRST_PER_STEP = 0.5
_COST_OF_RIVAL, _WORTH_OF_FOREST = 7.0, 0.3  # In steps.


@rule
def forager(state: Record, seat: int, rng: Record, config: Record, scratch: Record) -> None:
    """Walk the shortest path to water when thirsty, and otherwise to the most promising forest."""
    state.seats[seat].action[MOVE] = forage(state, seat, rng, config, scratch)
    state.seats[seat].action[ATTACK] = 0


@rule
def fighter(state: Record, seat: int, rng: Record, config: Record, scratch: Record) -> None:
    """Forage, hunt while well fed, and strike the nearest prey with the hardest style in range."""
    action, view = state.seats[seat].action, state.views[seat]
    forager(state, seat, rng, config, scratch)
    row = nearest_prey(state, seat)
    if row == 0 or not state.seats[seat].player.attacks:
        return
    for style in range(STYLES - 1, -1, -1):
        if row < view.in_range[style]:
            action[ATTACK] = style * IN_VIEW + row
    body, prey = state.bodies[seat], state.bodies[view.seats[row]]
    level = state.training[seat].level
    there = (SIGHT + prey.row - body.row, SIGHT + prey.column - body.column)
    is_well_fed = 2 * body.food > level[HUNTING] and 2 * body.water > level[FISHING]
    if is_well_fed and 0 < scratch.distance[there] < UNREACHED:
        action[MOVE] = scratch.first_step[there]


@rule
def nearest_prey(state: Record, seat: int) -> int:
    """Return the row of the nearest who can be hurt, or 0. Kin are spared, if there are others."""
    view = state.views[seat]
    for row in range(1, view.count):
        other = state.bodies[view.seats[row]]
        is_spared = len(state.visits) > 1 and other.population == state.bodies[seat].population
        if other.immunity <= 1 and not is_spared:  # Upkeep takes the last tick of immunity.
            return row
    return 0


@rule
def forage(state: Record, seat: int, rng: Record, config: Record, scratch: Record) -> int:
    body, memory, level = state.bodies[seat], state.memories[seat], state.training[seat].level
    if body.age == 0:
        memory.shore_row, memory.heading = 0, randint(rng, 0, 3)
    reached = map_paths(state, seat, rng, scratch)
    meal = best_meal(state, seat, reached, scratch)
    shore, to_shore = nearest_shore(state, seat, reached, scratch)
    # The coming upkeep serves the tile that it stands on.
    training = state.training[seat]
    portion, drink = serving(training, HUNTING, config), serving(training, FISHING, config)
    food = body.food + portion * (state.tiles[body.row, body.column] == Tile.FOREST)
    water = body.water + drink * is_shore(state.tiles, body.row, body.column)
    is_thirsty = water - _THIRST_PER_STEP * to_shore < _THIRSTY * level[FISHING]
    tops_up = to_shore <= 1 and water < _QUENCHED * level[FISHING]
    is_sated = shore > 0 and food > _SATED * level[HUNTING]  # A meal now would be partly wasted.
    goal = shore if is_thirsty or tops_up or is_sated else meal
    if goal == 0:
        goal = roam(memory, reached, rng, scratch)
    return scratch.first_step[scratch.frontier[goal, 0], scratch.frontier[goal, 1]]


@rule
def best_meal(state: Record, seat: int, reached: int, scratch: Record) -> int:
    """Return the forest that is near, has more around it and few rivals; or 0 if there is none."""
    top, left = state.bodies[seat].row - SIGHT, state.bodies[seat].column - SIGHT
    best, least = 0, np.inf
    for index in range(1, reached):
        row, column = scratch.frontier[index, 0], scratch.frontier[index, 1]
        distance, there = scratch.distance[row, column], (top + row, left + column)
        if distance - _WORTH_OF_FOREST * _MOST_AROUND >= least:
            break
        if state.tiles[there] == Tile.FOREST and state.crowd[there] == 0:
            cost = distance + _COST_OF_RIVAL * rivals_for(state, seat, there[0], there[1], distance)
            cost -= _WORTH_OF_FOREST * forest_around(state, top, left, row, column)
            if cost < least:
                best, least = index, cost
    return best


@rule
def nearest_shore(state: Record, seat: int, reached: int, scratch: Record) -> tuple[int, Any]:
    """Return the tile to make for and the steps to water: in view, or else as last seen."""
    memory = state.memories[seat]
    top, left = state.bodies[seat].row - SIGHT, state.bodies[seat].column - SIGHT
    for index in range(1, reached):
        row, column = scratch.frontier[index, 0], scratch.frontier[index, 1]
        # On the window's edge, the water that makes a tile a shore might be out of sight.
        is_inside = 0 < row < WINDOW - 1 and 0 < column < WINDOW - 1
        if is_inside and is_shore(state.tiles, top + row, left + column):
            memory.shore_row, memory.shore_column = top + row, left + column
            return index, np.int64(scratch.distance[row, column])
    if memory.shore_row == 0:
        return 0, WINDOW
    down, across = memory.shore_row - top, memory.shore_column - left
    return nearest_to(down, across, reached, scratch), abs(down - SIGHT) + abs(across - SIGHT)


@rule
def map_paths(state: Record, seat: int, rng: Record, scratch: Record) -> int:
    """Search the window breadth first. Return how many tiles `frontier` lists, nearest first."""
    top, left = state.bodies[seat].row - SIGHT, state.bodies[seat].column - SIGHT
    distance, first_step, frontier = scratch.distance, scratch.first_step, scratch.frontier
    for row in range(WINDOW):
        for column in range(WINDOW):
            distance[row, column] = UNREACHED
    frontier[0, 0] = frontier[0, 1] = SIGHT
    distance[SIGHT, SIGHT] = first_step[SIGHT, SIGHT] = 0
    done, reached, turn = 0, 1, randint(rng, 0, 3)  # No direction wins every tie.
    while done < reached:
        here = (frontier[done, 0], frontier[done, 1])
        for attempt in range(4):
            direction = attempt ^ turn
            row, column = here[0] + STEPS[direction, 0], here[1] + STEPS[direction, 1]
            if not (0 <= row < WINDOW and 0 <= column < WINDOW):
                continue
            tile = state.tiles[top + row, left + column]
            if distance[row, column] == UNREACHED and tile != Tile.LAVA and not is_blocked(tile):
                distance[row, column] = min(distance[here] + 1, UNREACHED - 1)
                first_step[row, column] = first_step[here] if done else direction
                frontier[reached, 0], frontier[reached, 1] = row, column
                reached += 1
        done += 1
    return reached


@rule
def rivals_for(state: Record, seat: int, row: int, column: int, distance: int) -> float:
    """Count those in view who are nearer to a tile. One who is just as near counts as half."""
    view, rivals = state.views[seat], 0.0
    for index in range(1, view.count):
        other = state.bodies[view.seats[index]]
        steps = abs(np.int64(other.row) - row) + abs(np.int64(other.column) - column)
        rivals += (steps < distance) + 0.5 * (steps == distance)
    return rivals


@rule
def forest_around(state: Record, top: int, left: int, row: int, column: int) -> int:
    count = 0
    for near_row in range(max(row - 1, 0), min(row + 2, WINDOW)):
        for near_column in range(max(column - 1, 0), min(column + 2, WINDOW)):
            count += state.tiles[top + near_row, left + near_column] == Tile.FOREST
    return min(count - 1, _MOST_AROUND)


@rule
def nearest_to(row: int, column: int, reached: int, scratch: Record) -> int:
    """Return the tile of `frontier` that is nearest to a place, which may be outside the window."""
    best, least = 0, 2**30
    for index in range(reached):
        gap = abs(scratch.frontier[index, 0] - row) + abs(scratch.frontier[index, 1] - column)
        if gap < least:
            best, least = index, gap
    return best


@rule
def roam(memory: Record, reached: int, rng: Record, scratch: Record) -> int:
    """Keep to one heading for as long as it leads somewhere."""
    goal = 0
    for _ in range(8):
        down, right = STEPS[memory.heading, 0], STEPS[memory.heading, 1]
        goal = nearest_to(SIGHT + 3 * SIGHT * down, SIGHT + 3 * SIGHT * right, reached, scratch)
        gain = (scratch.frontier[goal, 0] - SIGHT) * down + (
            scratch.frontier[goal, 1] - SIGHT
        ) * right
        if gain > SIGHT // 2:
            return goal
        memory.heading = randint(rng, 0, 3)
    return reached - 1
