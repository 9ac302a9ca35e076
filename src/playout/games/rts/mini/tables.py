"""MiniRTS's unit types, actions and records."""

from enum import IntEnum

import numpy as np

from playout.games.records import filled, record
from playout.games.rts.world import COMMAND, UNIT_TYPE, Order, scratch_fields, world_fields
from playout.games.rule import Record, rule


class Kind(IntEnum):
    PILE = 0
    WORKER = 1
    MELEE = 2
    RANGED = 3
    BARRACKS = 4
    BASE = 5


class Action(IntEnum):
    IDLE = 0
    BUILD_WORKER = 1
    BUILD_BARRACKS = 2
    BUILD_MELEE = 3
    BUILD_RANGED = 4
    ATTACK = 5
    ATTACK_IN_RANGE = 6
    HIT_AND_RUN = 7
    DEFEND = 8


KINDS, ACTIONS = len(Kind), len(Action)


def _unit_type(*orders: Order, **values: float) -> np.record:
    takes = [order in orders for order in Order]
    return filled(UNIT_TYPE, takes=takes, is_building=Order.MOVE not in orders, **values)


_FIGHTS = (Order.MOVE, Order.ATTACK)
_WORKS = (*_FIGHTS, Order.GATHER, Order.BUILD)
# fmt: off
UNIT_TYPES = {
    Kind.PILE: _unit_type(hp=1000, defence=1000),
    Kind.WORKER: _unit_type(
        *_WORKS, cost=50, hp=50, speed=0.1, attack=2, range=1, cooldown=10, sight=3, build_ticks=40
    ),
    Kind.MELEE: _unit_type(
        *_FIGHTS, cost=100, hp=100, defence=1, speed=0.1, attack=15, range=1, cooldown=15, sight=3
    ),
    Kind.RANGED: _unit_type(
        *_FIGHTS, cost=100, hp=50, speed=0.2, attack=10, range=5, cooldown=10, sight=5
    ),
    Kind.BARRACKS: _unit_type(Order.BUILD, cost=200, hp=200, defence=1, sight=5, build_ticks=50),
    Kind.BASE: _unit_type(Order.BUILD, cost=500, hp=500, defence=2, sight=5, build_ticks=50),
}
# fmt: on

# A side starts with 8 units at most, and its stock and pile pay for 24 more: 64 always suffice.
MAX_UNITS = 64
MAX_PROJECTILES = 128

STATE = record(**world_fields(KINDS, MAX_UNITS, MAX_PROJECTILES))
CONFIG = record(max_tick="i4", types=(UNIT_TYPE, KINDS))
SCRATCH = record(
    **scratch_fields(MAX_UNITS, MAX_PROJECTILES),
    plans=(COMMAND, MAX_UNITS),  # What each unit will be ordered at the end of a decision.
)


@rule(inline=True)
def is_troop(unit: Record) -> bool:
    return unit.kind == Kind.MELEE or unit.kind == Kind.RANGED


@rule(inline=True)
def price(config: Record, kind: Kind) -> int:
    return config.types[kind.value].cost
