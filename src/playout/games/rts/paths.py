"""The planner, which picks a waypoint when the line to a goal is not clear.

On open ground it departs from ELF's in two ways that leave the statistics of play as they were: a
unit reuses only its own answers, and A* is guided by Manhattan distance in place of a learned
table. In a maze both matter. There the units share their answers, and `survey` works out at once
the table that ELF's would learn. Every goal must be a point on the map.
"""

import math

import numpy as np

from playout.games.rts.space import cell_of, centre_of, is_free, is_wall, line_of, overlaps_a_body
from playout.games.rts.world import CELLS, NONE, SIZE, squared_distance
from playout.games.rule import Record, rule

ANSWER_TICKS = 10
SAMPLES_PER_CELL = 10
UNITS_BLOCK_WITHIN = 2.0
NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1))
NO_ROUTE = -2
_UNREACHED = -2


@rule(inline=True)
def waypoint(state: Record, scratch: Record, mover: int, x: float, y: float) -> int:
    """Return the cell to head for on the way to (x, y), or NONE to head straight there."""
    unit = state.units[mover]
    start, goal = cell_of(unit.x, unit.y), cell_of(x, y)
    route = state.shared_routes[start] if is_surveyed(state, goal) else unit.route
    if route.start != start or route.goal != goal or state.tick - route.planned_at >= ANSWER_TICKS:
        route.start, route.goal, route.planned_at = start, goal, state.tick
        route.waypoint = plan(state, scratch, mover, x, y)
        if route.waypoint == NO_ROUTE:  # Not remembered: a gap may open at any tick.
            route.start = route.waypoint = NONE
    return route.waypoint


@rule
def survey(state: Record, scratch: Record, goal: int) -> None:
    """Prepare a maze for units that all head for `goal`. Only open ground may offer two ways."""
    for cell in range(CELLS):
        state.steps_to_goal[cell], state.shared_routes[cell].start = CELLS, NONE
    for row in range(SIZE - 1):
        for column in range(SIZE - 1):
            if ((state.walls[row] | state.walls[row + 1]) >> column) & 0b11 == 0:
                for corner in (0, 1, SIZE, SIZE + 1):
                    state.is_open_ground[row * SIZE + column + corner] = True
    state.steps_to_goal[goal], scratch.frontier[0] = 0, goal
    done, reached = 0, 1
    while done < reached:
        cell = scratch.frontier[done]
        done += 1
        for right, down in NEIGHBOURS:
            column, row = cell % SIZE + right, cell // SIZE + down
            neighbour = row * SIZE + column
            is_new = is_on_map(column, row) and state.steps_to_goal[neighbour] == CELLS
            if is_new and not is_wall(state, column, row):
                state.steps_to_goal[neighbour] = state.steps_to_goal[cell] + 1
                state.onward[neighbour], scratch.frontier[reached] = cell, neighbour
                reached += 1


@rule(inline=True)
def is_surveyed(state: Record, goal: int) -> bool:
    return len(state.steps_to_goal) == CELLS and state.steps_to_goal[goal] == 0


@rule(inline=True)
def is_on_map(column: int, row: int) -> bool:
    return 0 <= column < SIZE and 0 <= row < SIZE


@rule
def plan(state: Record, scratch: Record, mover: int, x: float, y: float) -> int:
    """Return the route's cell that is nearest the goal and has a clear line from the mover."""
    if is_clear_line(state, scratch, mover, x, y):
        return NONE
    cell = find_route(state, scratch, mover, x, y)
    if cell == NO_ROUTE:
        return NO_ROUTE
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
def find_route(state: Record, scratch: Record, mover: int, x: float, y: float) -> int:
    """Find a shortest route to (x, y) by A*, and return its last cell, or NO_ROUTE.

    It is left in `came_from`. In a surveyed maze it ends where it has gone out of sight.
    """
    unit = state.units[mover]
    start, goal = cell_of(unit.x, unit.y), cell_of(x, y)
    for cell in range(CELLS):
        scratch.came_from[cell] = _UNREACHED
    scratch.came_from[start], scratch.distance[start] = NONE, 0
    scratch.frontier[0], waiting, in_maze = (
        priority(state, start, 0, goal),
        1,
        is_surveyed(state, goal),
    )
    while waiting:
        cell = CELLS - 1 - pop_least(scratch.frontier, waiting) % CELLS
        waiting -= 1
        if in_maze and not state.is_open_ground[cell]:
            cell = follow_corridor(state, scratch, mover, start, cell)
            if cell == NO_ROUTE or not state.is_open_ground[cell]:
                return cell
        if cell == goal:
            return cell
        distance = scratch.distance[cell] + 1
        for right, down in NEIGHBOURS:
            column, row = cell % SIZE + right, cell // SIZE + down
            neighbour = row * SIZE + column
            if not is_on_map(column, row) or (in_maze and leads_astray(state, cell, neighbour)):
                continue
            is_reached = scratch.came_from[neighbour] != _UNREACHED
            if is_reached and scratch.distance[neighbour] <= distance:
                continue
            if neighbour != goal and is_obstacle(state, scratch, mover, column, row):
                if in_maze and not state.is_open_ground[neighbour]:
                    return NO_ROUTE  # It is the only way out.
                continue
            scratch.came_from[neighbour], scratch.distance[neighbour] = cell, distance
            push(scratch.frontier, waiting, priority(state, neighbour, distance, goal))
            waiting += 1
    return NO_ROUTE


@rule(inline=True)
def follow_corridor(state: Record, scratch: Record, mover: int, start: int, cell: int) -> int:
    """Return where it reaches the goal or open ground, or goes out of sight; or NO_ROUTE."""
    while state.steps_to_goal[cell] > 0 and not state.is_open_ground[cell]:
        if is_round_a_bend(state, scratch, mover, start, cell):
            break
        onward = state.onward[cell]
        is_goal = state.steps_to_goal[onward] == 0
        if not is_goal and is_obstacle(state, scratch, mover, onward % SIZE, onward // SIZE):
            return NO_ROUTE
        scratch.came_from[onward], scratch.distance[onward] = cell, scratch.distance[cell] + 1
        cell = onward
    return cell


@rule(inline=True)
def leads_astray(state: Record, cell: int, neighbour: int) -> bool:
    """A corridor that leads away from the goal is never a way round."""
    is_further = state.steps_to_goal[neighbour] > state.steps_to_goal[cell]
    return is_further and not state.is_open_ground[neighbour]


@rule(inline=True)
def is_round_a_bend(state: Record, scratch: Record, mover: int, start: int, cell: int) -> bool:
    """Whether a corridor has turned so far that no later cell of it can be seen from the mover."""
    across, down = abs(cell % SIZE - start % SIZE), abs(cell // SIZE - start // SIZE)
    if min(across, down) < 2:
        return False
    x, y = centre_of(cell)
    return not (state.is_open_ground[start] and is_clear_line(state, scratch, mover, x, y))


@rule(inline=True)
def is_obstacle(state: Record, scratch: Record, mover: int, column: int, row: int) -> bool:
    """Walls always block a cell. Units block it only close to the mover: the rest will move on."""
    unit, x, y = state.units[mover], float(column), float(row)
    if squared_distance(unit.x, unit.y, x, y) < UNITS_BLOCK_WITHIN * UNITS_BLOCK_WITHIN:
        return not is_free(state, scratch, x, y, mover)
    return is_wall(state, column, row)


@rule(inline=True)
def priority(state: Record, cell: int, distance: int, goal: int) -> int:
    """Order by shortest route, then nearest the goal, then highest cell."""
    across, down = abs(cell % SIZE - goal % SIZE), abs(cell // SIZE - goal // SIZE)
    left, straight = across + down, across * across + down * down
    if is_surveyed(state, goal):
        left = straight = state.steps_to_goal[cell]
    route = distance + left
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
