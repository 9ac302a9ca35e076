"""The planner, which picks a waypoint when the line to a goal is not clear.

It departs from ELF's in two ways that leave the statistics of play as they were: a unit reuses only
its own answers, and A* is guided by Manhattan distance in place of a learned table.
Every goal must be a point on the map.
"""

import math

import numpy as np

from playout.games.rts.space import cell_of, centre_of, is_free, is_wall, line_of, overlaps_a_body
from playout.games.rts.world import NONE, SIZE, squared_distance
from playout.games.rule import Record, rule

ANSWER_TICKS = 10
SAMPLES_PER_CELL = 10
UNITS_BLOCK_WITHIN = 2.0
NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1))
CELLS = SIZE * SIZE
_UNREACHED = -2


@rule(inline=True)
def waypoint(state: Record, scratch: Record, mover: int, x: float, y: float) -> int:
    """Return the cell to head for on the way to (x, y), or NONE to head straight there."""
    unit = state.units[mover]
    route, start, goal = unit.route, cell_of(unit.x, unit.y), cell_of(x, y)
    if route.start != start or route.goal != goal or state.tick - route.planned_at >= ANSWER_TICKS:
        route.start, route.goal, route.planned_at = start, goal, state.tick
        route.waypoint = plan(state, scratch, mover, x, y)
    return route.waypoint


@rule
def plan(state: Record, scratch: Record, mover: int, x: float, y: float) -> int:
    """Return the route's cell that is nearest the goal and has a clear line from the mover."""
    if is_clear_line(state, scratch, mover, x, y):
        return NONE
    if not find_route(state, scratch, mover, x, y):
        state.units[mover].route.start = NONE  # Not remembered: a gap may open at any tick.
        return NONE
    cell = cell_of(x, y)
    while scratch.came_from[cell] != NONE:
        centre_x, centre_y = centre_of(cell)
        if is_clear_line(state, scratch, mover, centre_x, centre_y):
            break
        cell = scratch.came_from[cell]
    return cell


@rule
def is_clear_line(state: Record, scratch: Record, mover: int, x: float, y: float) -> bool:
    """Sample the line from the mover to (x, y), and test the first sample in each cell between."""
    unit = state.units[mover]
    samples = int(SAMPLES_PER_CELL * math.sqrt(squared_distance(unit.x, unit.y, x, y)) + 0.5)
    if samples < 2:
        return True
    step_x, step_y = (x - unit.x) / samples, (y - unit.y) / samples
    column, row, last_column, last_row = line_of(unit.x), line_of(unit.y), line_of(x), line_of(y)
    next_column = crossing(unit.x, step_x, column, last_column, samples)
    next_row = crossing(unit.y, step_y, row, last_row, samples)
    while min(next_column, next_row) < samples:
        sample = min(next_column, next_row)
        if next_column == sample:
            column += 1 if step_x > 0 else -1
            next_column = crossing(unit.x, step_x, column, last_column, samples)
        if next_row == sample:
            row += 1 if step_y > 0 else -1
            next_row = crossing(unit.y, step_y, row, last_row, samples)
        if column == last_column and row == last_row:
            break
        # The counted cell is tested for a wall, as a sample on its border may round to the last.
        if is_wall(state, column, row) or overlaps_a_body(
            scratch, unit.x + sample * step_x, unit.y + sample * step_y, mover
        ):
            return False
    return True


@rule(inline=True)
def crossing(origin: float, step: float, line: int, last_line: int, samples: int) -> int:
    """Return the first sample beyond row or column `line`, which spares a walk over all of them."""
    if line == last_line:
        return samples
    if step > 0:
        return math.ceil((line + 0.5 - origin) / step)
    return math.floor((line - 0.5 - origin) / step) + 1


@rule
def find_route(state: Record, scratch: Record, mover: int, x: float, y: float) -> bool:
    """Find a shortest route to (x, y) by A*, and leave it in `came_from`, from the goal back."""
    unit = state.units[mover]
    start, goal = cell_of(unit.x, unit.y), cell_of(x, y)
    for cell in range(CELLS):
        scratch.came_from[cell] = _UNREACHED
    scratch.came_from[start], scratch.distance[start] = NONE, 0
    scratch.frontier[0], waiting = priority(start, 0, goal), 1
    while waiting:
        cell = CELLS - 1 - pop_least(scratch.frontier, waiting) % CELLS
        waiting -= 1
        if cell == goal:
            return True
        distance = scratch.distance[cell] + 1
        for right, down in NEIGHBOURS:
            column, row = cell % SIZE + right, cell // SIZE + down
            neighbour = row * SIZE + column
            if not (0 <= column < SIZE and 0 <= row < SIZE):
                continue
            is_reached = scratch.came_from[neighbour] != _UNREACHED
            if is_reached and scratch.distance[neighbour] <= distance:
                continue
            if neighbour != goal and is_obstacle(state, scratch, mover, column, row):
                continue
            scratch.came_from[neighbour], scratch.distance[neighbour] = cell, distance
            push(scratch.frontier, waiting, priority(neighbour, distance, goal))
            waiting += 1
    return False


@rule(inline=True)
def is_obstacle(state: Record, scratch: Record, mover: int, column: int, row: int) -> bool:
    """Walls always block a cell. Units block it only close to the mover: the rest will move on."""
    unit, x, y = state.units[mover], float(column), float(row)
    if squared_distance(unit.x, unit.y, x, y) < UNITS_BLOCK_WITHIN * UNITS_BLOCK_WITHIN:
        return not is_free(state, scratch, x, y, mover)
    return is_wall(state, column, row)


@rule(inline=True)
def priority(cell: int, distance: int, goal: int) -> int:
    """Order by shortest route, then nearest the goal as the crow flies, then highest cell."""
    across, down = abs(cell % SIZE - goal % SIZE), abs(cell // SIZE - goal // SIZE)
    route, straight = distance + across + down, across * across + down * down
    return (route * 2 * CELLS + straight) * CELLS + CELLS - 1 - cell


@rule(inline=True)
def push(heap: np.ndarray, size: int, item: int) -> None:
    place = size
    while place > 0 and heap[(place - 1) // 2] > item:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = item


@rule(inline=True)
def pop_least(heap: np.ndarray, size: int) -> int:
    least, last, place = heap[0], heap[size - 1], 0
    while 2 * place + 1 < size - 1:
        child = 2 * place + 1
        child += child + 1 < size - 1 and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[place], place = heap[child], child
    heap[place] = last
    return least
