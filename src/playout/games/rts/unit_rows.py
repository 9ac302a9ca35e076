"""The rows that a player who commands single units sees of them and of their targets."""

import math

import numpy as np

from playout.games.rts.fog import is_shown
from playout.games.rts.measures import UNIT_SHARE, nearness
from playout.games.rts.orders import Stage
from playout.games.rts.world import NONE, SIZE, Order, army, gap
from playout.games.rule import Record, rule

PRESENT, SHOWN, X, Y, HEALTH, FROM_HOME, NEAR_FOE, NEAR_FRIENDS = range(8)
ATTACKERS, IS_WORKING, TO_GOAL, GOAL_IS_BUILDING, FIRST_ORDER = range(8, 13)
FIRST_KIND = FIRST_ORDER + len(Order)


@rule
def describe(state: Record, config: Record, seat: int, targets: np.ndarray, out: Record) -> None:
    """A target in the fog shows only its kind, and how many of the player's units attack it."""
    own = army(state, seat)[: len(out.units)]
    for slot in range(len(own)):
        unit, row = state.units[own[slot]], out.units[slot]
        row[PRESENT] = row[FIRST_KIND + unit.kind] = 1
        add_place(state, row, unit, own)
        add_order(state, config, row, unit)
        for other in own:
            if other != own[slot] and not config.types[state.units[other].kind].is_building:
                row[NEAR_FRIENDS] += UNIT_SHARE * nearness(unit, state.units[other])
    for index in range(len(targets)):
        enemy, row = state.units[targets[index]], out.targets[index]
        row[PRESENT] = row[FIRST_KIND + enemy.kind] = 1
        is_seen = is_shown(state, config, seat, enemy)
        if is_seen:
            add_place(state, row, enemy, own)
        for slot in range(len(own)):
            unit = state.units[own[slot]]
            attacks = unit.command.order == Order.ATTACK and unit.command.target == targets[index]
            row[ATTACKERS] += UNIT_SHARE * attacks
            if is_seen:
                row[NEAR_FOE] = max(row[NEAR_FOE], nearness(unit, enemy))
                out.units[slot, NEAR_FOE] = max(out.units[slot, NEAR_FOE], nearness(unit, enemy))


@rule(inline=True)
def add_place(state: Record, row: np.ndarray, unit: Record, own: np.ndarray) -> None:
    """Home is where the player's oldest unit stands, which is its base while it has the first."""
    row[SHOWN], row[X], row[Y] = 1, unit.x / SIZE, unit.y / SIZE
    row[HEALTH] = unit.hp / unit.full_hp
    if len(own):
        row[FROM_HOME] = math.sqrt(gap(unit, state.units[own[0]])) / SIZE


@rule(inline=True)
def add_order(state: Record, config: Record, row: np.ndarray, unit: Record) -> None:
    command = unit.command
    row[FIRST_ORDER + command.order] = 1
    row[IS_WORKING] = command.order != Order.IDLE and unit.stage == Stage.WORKING
    if command.target != NONE:
        goal = state.units[command.target]
        if is_shown(state, config, unit.owner, goal):
            row[TO_GOAL] = math.sqrt(gap(unit, goal)) / SIZE
            row[GOAL_IS_BUILDING] = config.types[goal.kind].is_building
        else:
            row[TO_GOAL] = 1
    elif command.order == Order.MOVE or (command.order == Order.BUILD and unit.speed > 0):
        row[TO_GOAL] = math.sqrt(gap(unit, command)) / SIZE
