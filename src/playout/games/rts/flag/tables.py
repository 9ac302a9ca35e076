"""Capture the Flag's unit types, actions and records."""

from enum import IntEnum

from playout.games.records import record
from playout.games.rts.unit_table import unit_type
from playout.games.rts.world import SIDES, Order, config_fields, scratch_fields, world_fields


class Kind(IntEnum):
    BASE = 0
    ATHLETE = 1
    FLAG = 2


class Action(IntEnum):
    NOTHING = 0
    FETCH_FLAG = 1
    ATTACK_CARRIER = 2
    CARRY_FLAG = 3
    ESCORT_CARRIER = 4


KINDS = len(Kind)

_PLAYS = (Order.MOVE, Order.ATTACK, Order.REACH)
UNIT_TYPES = {
    Kind.BASE: unit_type(Order.BUILD, hp=1, sight=5, build_ticks=1),
    Kind.ATHLETE: unit_type(*_PLAYS, hp=100, speed=0.1, attack=10, range=1, cooldown=15, sight=3),
    Kind.FLAG: unit_type(hp=1),
}

TEAM = 5
WINNING_SCORE = 5
MIDDLE_COLUMN = 9
MAX_UNITS = 32
MAX_PROJECTILES = 32  # There are none unless `units` gives athletes a longer range.

DEATHS = record(
    count="i4",
    unrevived="i4",  # Those that came within a tick of another.
    ticks=("i4", 2 * TEAM),  # Of the latest, in a ring.
)
STATE_FIELDS = {
    **world_fields(KINDS, MAX_UNITS, MAX_PROJECTILES),
    "score": ("i4", SIDES),
    "scored_at": "i4",
    "carrier": "i2",
    "picked_up_at": "i4",
    "carriers_speed": "f8",  # Without the flag.
    "revivals": ("i4", (SIDES, TEAM)),  # When each is due, or 0.
    "witnessed": (DEATHS, (SIDES, SIDES)),  # By each side, of each side.
    # What each side knew at its last decision.
    "known_score": ("i4", (SIDES, SIDES)),
    "known_column": ("i4", SIDES),  # Of the last carrier that it saw, counted from its own end.
}
CONFIG = record(**config_fields(KINDS), handicap_level="i4", stall_penalty="f8")
SCRATCH = record(**scratch_fields(MAX_UNITS, MAX_PROJECTILES))
