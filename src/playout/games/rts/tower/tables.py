"""Tower Defense's unit types, actions and records."""

from enum import IntEnum

from playout.games.records import record
from playout.games.rts.unit_table import EVERYWHERE, unit_type
from playout.games.rts.world import CELLS, SIZE, Order, config_fields, scratch_fields, world_fields
from playout.games.rule import Record, rule


class Kind(IntEnum):
    BASE = 0
    ATTACKER = 1
    TOWER = 2


class Assault(IntEnum):
    """The attacking player's actions."""

    HOLD = 0
    ADVANCE = 1


KINDS = len(Kind)
DEFENDER, INVADER = 0, 1

# fmt: off
UNIT_TYPES = {
    Kind.BASE: unit_type(Order.ATTACK, hp=100, attack=9999, range=1, sight=EVERYWHERE),
    Kind.ATTACKER: unit_type(
        Order.MOVE, Order.ATTACK, hp=50, speed=0.1, attack=10, range=1, cooldown=100, sight=5
    ),
    Kind.TOWER: unit_type(Order.ATTACK, cost=50, hp=100, attack=50, range=3, cooldown=15, sight=5),
}
# fmt: on

WAVE_TICKS = 200
MAX_UNITS = 256
MAX_PROJECTILES = 128

SITE = record(
    shots="f4",  # How often a tower here would have had a target, the latest waves counting most.
    fresh_shots="f4",  # The same, for targets that no tower had.
    has_tower="?",
)
STATE_FIELDS = {
    **world_fields(KINDS, MAX_UNITS, MAX_PROJECTILES, has_maze=True),
    "sites": (SITE, CELLS),
    "is_on_route": ("?", CELLS),  # From the attackers' corner to the base.
    "known_hp": "i4",  # Of the defender's base, when its loss was last paid for.
}
CONFIG = record(**config_fields(KINDS))
SCRATCH = record(
    **scratch_fields(MAX_UNITS, MAX_PROJECTILES),
    edges=("i2", (4 * CELLS, 2)),
    nearest=("i2", CELLS),
    is_aimed_at=("?", MAX_UNITS),
)


@rule(inline=True)
def aim_within(config: Record) -> int:
    """Return the squared distance at which a tower takes aim. As in ELF, that is its bare range."""
    return config.types[Kind.TOWER.value].range


@rule(inline=True)
def action_at(column: int, row: int) -> int:
    """Return the action that builds on a cell. As in ELF, x comes first here."""
    return column * SIZE + row
