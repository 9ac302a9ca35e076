"""The two scripted players. They keep no memory, and know the enemy's units through the fog."""

from enum import IntEnum

from playout.games.random import chance
from playout.games.rts.action_sets import flag, several
from playout.games.rts.mini import scouting
from playout.games.rts.mini.tables import Action, Kind, price
from playout.games.rts.world import NONE, Order, army, count
from playout.games.rule import Record, rule

WORKERS_WANTED = 3
MELEE_FOR_AN_ATTACK = 5
RANGED_FOR_A_RAID = 2
NO_MIX, EVEN_MIX = -1, 50


class Style(IntEnum):
    SIMPLE = 1
    HIT_AND_RUN = 2


@rule
def simple(state: Record, side: int, rng: Record, config: Record) -> None:
    play(state, config, side, Style.SIMPLE.value)


@rule
def hit_and_run(state: Record, side: int, rng: Record, config: Record) -> None:
    play(state, config, side, Style.HIT_AND_RUN.value)


@rule
def draw_style(state: Record, config: Record) -> None:
    """With `simple_ratio`, draw what both scripts are in this episode."""
    ratio = config.simple_ratio
    if ratio == NO_MIX:
        return
    moved = ratio + config.ratio_change * state.seats[0].game_counter
    ratio = min(max(moved, min(ratio, EVEN_MIX)), max(ratio, EVEN_MIX))
    is_simple = chance(state.rng, ratio / 100)
    state.drawn_style = Style.SIMPLE.value if is_simple else Style.HIT_AND_RUN.value


@rule
def play(state: Record, config: Record, side: int, style: int) -> None:
    if (state.drawn_style or style) == Style.SIMPLE:
        state.seats[side].action = several(simple_flags(state, config, side))
    else:
        state.seats[side].action = several(hit_and_run_flags(state, config, side))


@rule(inline=True)
def simple_flags(state: Record, config: Record, side: int) -> int:
    """Build melee units, and attack with five."""
    flags = build_up(state, config, side, Kind.MELEE, Action.BUILD_MELEE)
    if count(state, side, Kind.MELEE) >= MELEE_FOR_AN_ATTACK:
        flags |= flag(Action.ATTACK)
    if is_alarmed(state, config, side):
        flags |= flag(Action.ATTACK_IN_RANGE) | flag(Action.DEFEND)
    return flags


@rule(inline=True)
def hit_and_run_flags(state: Record, config: Record, side: int) -> int:
    """Build ranged units, and with two of them wear down all that moves before the base."""
    flags = build_up(state, config, side, Kind.RANGED, Action.BUILD_RANGED)
    if count(state, side, Kind.RANGED) >= RANGED_FOR_A_RAID:
        enemy = 1 - side
        troops = count(state, enemy, Kind.MELEE) + count(state, enemy, Kind.RANGED)
        has_prey = troops + count(state, enemy, Kind.WORKER) > 0
        flags |= flag(Action.HIT_AND_RUN) if has_prey else flag(Action.ATTACK)
    if is_alarmed(state, config, side):
        flags |= flag(Action.DEFEND)
    return flags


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
