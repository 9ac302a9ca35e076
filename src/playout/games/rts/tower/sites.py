"""What the defender has seen pass each wall cell, which tells where a tower would be of use."""

import math

from playout.games.rts.space import centre_of, line_of
from playout.games.rts.tower.tables import DEFENDER, INVADER, aim_within
from playout.games.rts.world import CELLS, NONE, SIZE, army, squared_distance
from playout.games.rule import Record, rule

FADING = 0.5  # From one wave to the next.


@rule
def count_shots(state: Record, config: Record, scratch: Record) -> None:
    """Credit each cell whose tower would have taken aim now. The real towers just have."""
    for number in army(state, INVADER):
        scratch.is_aimed_at[number] = False
    for number in army(state, DEFENDER):
        if state.units[number].command.target != NONE:
            scratch.is_aimed_at[state.units[number].command.target] = True
    for cell in range(CELLS):
        scratch.nearest[cell] = NONE
    for number in army(state, INVADER)[1:]:
        note_reach(state, scratch, number, aim_within(config))
    for cell in range(CELLS):
        if scratch.nearest[cell] != NONE:
            state.sites[cell].shots += 1
            state.sites[cell].fresh_shots += not scratch.is_aimed_at[scratch.nearest[cell]]


@rule(inline=True)
def note_reach(state: Record, scratch: Record, number: int, within: int) -> None:
    attacker, cells = state.units[number], int(math.sqrt(within) + 0.5)
    column, row = line_of(attacker.x), line_of(attacker.y)
    for down in range(max(row - cells, 0), min(row + cells + 1, SIZE)):
        for across in range(max(column - cells, 0), min(column + cells + 1, SIZE)):
            cell = down * SIZE + across
            reach, rival = to_cell(attacker, cell), scratch.nearest[cell]
            if reach <= within and (rival == NONE or reach < to_cell(state.units[rival], cell)):
                scratch.nearest[cell] = number


@rule(inline=True)
def to_cell(unit: Record, cell: int) -> float:
    x, y = centre_of(cell)
    return squared_distance(unit.x, unit.y, x, y)


@rule
def fade_shots(state: Record) -> None:
    for site in state.sites:
        site.shots *= FADING
        site.fresh_shots *= FADING
