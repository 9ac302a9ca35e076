"""The maze: a random tree of corridors that grows out of the attackers' open square."""

from playout.games.random import randint
from playout.games.rts.paths import NEIGHBOURS, is_on_map, survey
from playout.games.rts.space import is_wall
from playout.games.rts.world import SIZE
from playout.games.rule import Record, rule

SQUARE = 14
"""The cells from this row and column on are open."""
BASE_CELL = 0


@rule
def dig_maze(state: Record, scratch: Record) -> None:
    """Join the nodes, which are the cells with even coordinates, by Prim's algorithm."""
    for row in range(SIZE):
        state.walls[row] = (1 << (SIZE if row < SQUARE else SQUARE)) - 1
    listed = 0
    for row in range(SQUARE, SIZE, 2):
        for column in range(SQUARE, SIZE, 2):
            listed = list_edges(state, scratch, listed, row * SIZE + column)
    while listed:
        edge, last = scratch.edges[randint(state.rng, 0, listed - 1)], scratch.edges[listed - 1]
        near, far = edge[0], edge[1]
        edge[0], edge[1] = last[0], last[1]
        listed -= 1
        if is_wall(state, far % SIZE, far // SIZE):
            dig(state, far)
            dig(state, (near + far) // 2)
            listed = list_edges(state, scratch, listed, far)
    survey(state, scratch, BASE_CELL)
    mark_route(state)


@rule(inline=True)
def dig(state: Record, cell: int) -> None:
    state.walls[cell // SIZE] &= ~(1 << (cell % SIZE))


@rule
def list_edges(state: Record, scratch: Record, listed: int, node: int) -> int:
    """Add the edges from a node to those that are not joined yet, and return the new count."""
    for right, down in NEIGHBOURS:
        column, row = node % SIZE + 2 * right, node // SIZE + 2 * down
        if is_on_map(column, row) and is_wall(state, column, row):
            scratch.edges[listed, 0], scratch.edges[listed, 1] = node, row * SIZE + column
            listed += 1
    return listed


@rule
def mark_route(state: Record) -> None:
    cell = (SQUARE + 1) * (SIZE + 1)
    while cell != BASE_CELL:
        state.is_on_route[cell] = True
        cell = state.onward[cell]
    state.is_on_route[cell] = True
