"""How a decision becomes orders in Capture the Flag, and the script. All of it ignores the fog."""

from enum import IntEnum

from playout.games.rts.action_sets import flag, several
from playout.games.rts.commands import Vocabulary, decider
from playout.games.rts.flag.tables import KINDS, TEAM, Action, Kind
from playout.games.rts.fog import is_shown
from playout.games.rts.units import clear_plans, issue_plans, plan_attack
from playout.games.rts.world import NEUTRAL, NONE, Order, army, oldest
from playout.games.rule import Record, rule


class Verb(IntEnum):
    MOVE = 0
    ATTACK = 1
    FETCH_FLAG = 2
    CARRY_FLAG = 3


@rule(inline=True)
def prepare(state: Record, config: Record, unit: Record, verb: int, command: Record) -> bool:
    """An order to fetch is always taken, as its mask would tell what the fog hides."""
    command.order = Order.REACH
    if verb == Verb.FETCH_FLAG:
        command.target = oldest(state, NEUTRAL, Kind.FLAG)
        return not is_carrier(state, unit)
    command.target = oldest(state, unit.owner, Kind.BASE)
    return is_carrier(state, unit)


@rule(inline=True)
def is_carrier(state: Record, unit: Record) -> bool:
    return state.carrier != NONE and state.units[state.carrier].serial == unit.serial


@rule(inline=True)
def is_target(state: Record, config: Record, side: int, enemy: Record) -> bool:
    return enemy.kind == Kind.ATHLETE and is_shown(state, config, side, enemy)


VOCABULARY = Vocabulary(Verb, KINDS, 1 + TEAM, prepare, is_target)


@rule
def take_actions(state: Record, config: Record, scratch: Record, side: int, flags: int) -> None:
    clear_plans(state, scratch, side)
    carrier = state.carrier
    for number in army(state, side):
        unit, plan = state.units[number], scratch.plans[number]
        if unit.kind != Kind.ATHLETE:
            continue
        if carrier == NONE:
            if flags & flag(Action.FETCH_FLAG):
                prepare(state, config, unit, Verb.FETCH_FLAG.value, plan)
        elif state.units[carrier].owner != side:
            if flags & flag(Action.ATTACK_CARRIER):
                plan_attack(state, scratch, number, carrier)
        elif number == carrier:
            if flags & flag(Action.CARRY_FLAG):
                prepare(state, config, unit, Verb.CARRY_FLAG.value, plan)
        elif flags & flag(Action.ESCORT_CARRIER):
            plan_attack(state, scratch, number, state.units[carrier].last_damager)
    issue_plans(state, config, scratch, side)


decide = decider(VOCABULARY, take_actions)


@rule
def simple(state: Record, side: int, rng: Record) -> None:
    """Fetch the flag; carry it home under escort; or hunt its carrier."""
    if state.carrier == NONE:
        flags = flag(Action.FETCH_FLAG)
    elif state.units[state.carrier].owner == side:
        flags = flag(Action.CARRY_FLAG) | flag(Action.ESCORT_CARRIER)
    else:
        flags = flag(Action.ATTACK_CARRIER)
    state.seats[side].action = several(flags)
