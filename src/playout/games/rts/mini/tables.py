"""MiniRTS's unit types, actions and records."""

from enum import IntEnum

from playout.games.records import record
from playout.games.rts.ghosts import ghost_fields
from playout.games.rts.unit_table import unit_type
from playout.games.rts.world import SIDES, SIZE, Order, config_fields, scratch_fields, world_fields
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


KINDS = len(Kind)


_FIGHTS = (Order.MOVE, Order.ATTACK)
_WORKS = (*_FIGHTS, Order.GATHER, Order.BUILD)
# fmt: off
UNIT_TYPES = {
    Kind.PILE: unit_type(hp=1000, defence=1000),
    Kind.WORKER: unit_type(
        *_WORKS, cost=50, hp=50, speed=0.1, attack=2, range=1, cooldown=10, sight=3, build_ticks=40
    ),
    Kind.MELEE: unit_type(
        *_FIGHTS, cost=100, hp=100, defence=1, speed=0.1, attack=15, range=1, cooldown=15, sight=3
    ),
    Kind.RANGED: unit_type(
        *_FIGHTS, cost=100, hp=50, speed=0.2, attack=10, range=5, cooldown=10, sight=5
    ),
    Kind.BARRACKS: unit_type(Order.BUILD, cost=200, hp=200, defence=1, sight=5, build_ticks=50),
    Kind.BASE: unit_type(Order.BUILD, cost=500, hp=500, defence=2, sight=5, build_ticks=50),
}
# fmt: on

# A side starts with 8 units at most, and its stock and pile pay for 24 more: 64 always suffice.
MAX_UNITS = 64
MAX_PROJECTILES = 128

PLANE_LAYOUT = record(
    count="i4",  # Without the fog-free copy.
    first_ghost="i4",
    has_history="?",
    has_ages="?",
    has_ghosts="?",
    only_fogged_ghosts="?",
    has_fog_free_copy="?",
)
CONFIG = record(
    **config_fields(KINDS),
    planes=PLANE_LAYOUT,
    simple_ratio="f8",
    ratio_change="f8",
    material_reward="f8",
)
SCRATCH = record(**scratch_fields(MAX_UNITS, MAX_PROJECTILES), sight=("i4", SIZE))


def state_fields(*, remembers: bool) -> dict[str, object]:
    return {
        **world_fields(KINDS, MAX_UNITS, MAX_PROJECTILES),
        **ghost_fields(remembers),
        "drawn_style": "i1",  # What the scripts play as, where that is drawn for each episode.
        "lead": ("f8", SIDES),  # In material, at each side's last decision.
    }


@rule(inline=True)
def is_troop(unit: Record) -> bool:
    return unit.kind == Kind.MELEE or unit.kind == Kind.RANGED


@rule(inline=True)
def price(config: Record, kind: Kind) -> int:
    return config.types[kind.value].cost
