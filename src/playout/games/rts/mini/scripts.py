"""The two scripted players. They keep no memory, and know the enemy's units through the fog."""

from playout.games.rts.mini import scouting
from playout.games.rts.mini.strategy import flag, several
from playout.games.rts.mini.tables import Action, Kind, price
from playout.games.rts.world import NONE, Order, army, count
from playout.games.rule import Record, rule

WORKERS_WANTED = 3
MELEE_FOR_AN_ATTACK = 5
RANGED_FOR_A_RAID = 2


@rule
def simple(state: Record, side: int, rng: Record, config: Record) -> None:
    """Build melee units, and attack with five."""
    flags = build_up(state, config, side, Kind.MELEE, Action.BUILD_MELEE)
    if count(state, side, Kind.MELEE) >= MELEE_FOR_AN_ATTACK:
        flags |= flag(Action.ATTACK)
    if is_alarmed(state, config, side):
        flags |= flag(Action.ATTACK_IN_RANGE) | flag(Action.DEFEND)
    state.seats[side].action = several(flags)


@rule
def hit_and_run(state: Record, side: int, rng: Record, config: Record) -> None:
    """Build ranged units, and with two of them wear down all that moves before the base."""
    flags = build_up(state, config, side, Kind.RANGED, Action.BUILD_RANGED)
    if count(state, side, Kind.RANGED) >= RANGED_FOR_A_RAID:
        enemy = 1 - side
        troops = count(state, enemy, Kind.MELEE) + count(state, enemy, Kind.RANGED)
        has_prey = troops + count(state, enemy, Kind.WORKER) > 0
        flags |= flag(Action.HIT_AND_RUN) if has_prey else flag(Action.ATTACK)
    if is_alarmed(state, config, side):
        flags |= flag(Action.DEFEND)
    state.seats[side].action = several(flags)


@rule
def build_up(state: Record, config: Record, side: int, troop: Kind, build_troop: Action) -> int:
    """Three workers, then one barracks, then troops."""
    stock, has_barracks, flags = state.stock[side], count(state, side, Kind.BARRACKS) > 0, 0
    if count(state, side, Kind.WORKER) < WORKERS_WANTED:
        if stock >= price(config, Kind.WORKER):
            flags |= flag(Action.BUILD_WORKER)
    elif stock >= price(config, Kind.BARRACKS) and not (has_barracks or is_building(state, side)):
        flags |= flag(Action.BUILD_BARRACKS)
    if has_barracks and stock >= price(config, troop):
        flags |= flag(build_troop)
    return flags


@rule(inline=True)
def is_building(state: Record, side: int) -> bool:
    """Whether a barracks is on a worker's order."""
    for number in army(state, side):
        command = state.units[number].command
        if command.order == Order.BUILD and command.product == Kind.BARRACKS:
            return True
    return False


@rule(inline=True)
def is_alarmed(state: Record, config: Record, side: int) -> bool:
    if scouting.raider(state, side) != NONE:
        return True
    return scouting.oldest_visible_enemy(state, config, side) != NONE
