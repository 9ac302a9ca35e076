"""What single units can be told in MiniRTS."""

from enum import IntEnum

from playout.games.rts.commands import Vocabulary
from playout.games.rts.fog import is_shown
from playout.games.rts.mini.tables import KINDS, MAX_UNITS, Kind
from playout.games.rts.world import NONE, SIDES, Order, oldest
from playout.games.rule import Record, rule


class Verb(IntEnum):
    MOVE = 0
    ATTACK = 1
    GATHER = 2
    BUILD_WORKER = 3
    BUILD_MELEE = 4
    BUILD_RANGED = 5
    BUILD_BARRACKS = 6
    BUILD_BASE = 7


BUILDS = (  # The product of each verb from BUILD_WORKER on, and its builder.
    (Kind.WORKER, Kind.BASE),
    (Kind.MELEE, Kind.BARRACKS),
    (Kind.RANGED, Kind.BARRACKS),
    (Kind.BARRACKS, Kind.WORKER),
    (Kind.BASE, Kind.WORKER),
)


@rule(inline=True)
def prepare(state: Record, config: Record, unit: Record, verb: int, command: Record) -> bool:
    if verb == Verb.GATHER:
        command.order = Order.GATHER
        command.target = oldest(state, unit.owner, Kind.PILE)
        command.home = oldest(state, unit.owner, Kind.BASE)
        return (
            command.target != NONE and command.home != NONE and unit.command.order != Order.GATHER
        )
    product, builder = BUILDS[verb - Verb.BUILD_WORKER]
    command.order, command.product = Order.BUILD, product
    return unit.kind == builder and state.stock[unit.owner] >= config.types[product.value].cost


@rule(inline=True)
def is_target(state: Record, config: Record, side: int, enemy: Record) -> bool:
    """As with the strategic actions, the enemy's base can be attacked unseen."""
    if enemy.kind == Kind.BASE:
        first = state.units[oldest(state, enemy.owner, Kind.BASE)]
        return enemy.serial == first.serial or is_shown(state, config, side, enemy)
    return enemy.kind != Kind.PILE and is_shown(state, config, side, enemy)


_SITED = (Verb.MOVE, Verb.BUILD_BARRACKS, Verb.BUILD_BASE)
VOCABULARY = Vocabulary(Verb, KINDS, MAX_UNITS // SIDES, prepare, is_target, _SITED)
