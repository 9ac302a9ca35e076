"""Strategic actions: how one decision becomes orders for a side's units.

A decision is a set of actions. Each action writes plans, a later one over an earlier one, and the
plans are issued at the end; so "idle" and "attacking" always mean as they were before it.
"""

from playout.games.rts.action_sets import flag
from playout.games.rts.mini import scouting
from playout.games.rts.mini.tables import Action, Kind, is_troop, price
from playout.games.rts.space import centre_of
from playout.games.rts.units import clear_plans, is_idle, issue_plans, plan_attack
from playout.games.rts.world import NONE, Order, army, gap, oldest
from playout.games.rule import Record, rule

KITE_ATTACK_BEYOND, KITE_FLEE_WITHIN = 6.0, 4.0  # Squared.


@rule
def decide(state: Record, config: Record, scratch: Record, side: int, flags: int) -> None:
    base, enemy_base = oldest(state, side, Kind.BASE), oldest(state, 1 - side, Kind.BASE)
    if base == NONE or enemy_base == NONE:
        return
    clear_plans(state, scratch, side)
    pile = oldest(state, side, Kind.PILE)
    if pile == NONE:
        all_attack(state, scratch, side, enemy_base)
    else:
        plan_economy(state, config, scratch, side, flags, base, pile)
        if flags & flag(Action.ATTACK):
            idle_troops_attack(state, scratch, side, enemy_base)
        if flags & flag(Action.HIT_AND_RUN):
            kite(state, scratch, side)
            idle_troops_attack(state, scratch, side, oldest(state, 1 - side, Kind.RANGED))
        if flags & flag(Action.ATTACK_IN_RANGE):
            seen = scouting.oldest_visible_enemy(state, config, side)
            idle_troops_attack(state, scratch, side, seen)
        if flags & flag(Action.DEFEND):
            threat = scouting.threat(state, config, side, state.units[base], state.units[pile])
            all_attack(state, scratch, side, threat)
    issue_plans(state, config, scratch, side)


@rule
def plan_economy(
    state: Record, config: Record, scratch: Record, side: int, flags: int, base: int, pile: int
) -> None:
    funds = state.stock[side]
    if flags & flag(Action.BUILD_WORKER) and is_idle(state.units[base]):
        funds = buy(config, scratch, base, Kind.WORKER, funds)
    for number in army(state, side):
        if state.units[number].kind == Kind.WORKER and is_idle(state.units[number]):
            plan = scratch.plans[number]
            plan.order, plan.target, plan.home = Order.GATHER, pile, base
    if flags & flag(Action.BUILD_BARRACKS):
        worker = oldest_with_order(state, side, Kind.WORKER, Order.GATHER)
        site = scouting.barracks_site(state, scratch, state.units[base])
        if worker != NONE and site != NONE:
            scratch.plans[worker].x, scratch.plans[worker].y = centre_of(site)
            funds = buy(config, scratch, worker, Kind.BARRACKS, funds)
    barracks = oldest_with_order(state, side, Kind.BARRACKS, Order.IDLE)
    if flags & flag(Action.BUILD_MELEE) and barracks != NONE:
        funds = buy(config, scratch, barracks, Kind.MELEE, funds)
    if flags & flag(Action.BUILD_RANGED) and barracks != NONE:
        funds = buy(config, scratch, barracks, Kind.RANGED, funds)


@rule(inline=True)
def buy(config: Record, scratch: Record, builder: int, product: Kind, funds: int) -> int:
    """Plan a build if the funds cover it, and return what is left."""
    if funds < price(config, product):
        return funds
    scratch.plans[builder].order, scratch.plans[builder].product = Order.BUILD, product
    return funds - price(config, product)


@rule(inline=True)
def oldest_with_order(state: Record, side: int, kind: Kind, order: Order) -> int:
    for number in army(state, side):
        if state.units[number].kind == kind and state.units[number].command.order == order:
            return number
    return NONE


@rule
def idle_troops_attack(state: Record, scratch: Record, side: int, target: int) -> None:
    for number in army(state, side):
        if is_troop(state.units[number]) and is_idle(state.units[number]):
            plan_attack(state, scratch, number, target)


@rule
def all_attack(state: Record, scratch: Record, side: int, target: int) -> None:
    """Buildings cannot attack, but lose any build planned in this decision, as they do in ELF."""
    for number in army(state, side):
        if state.units[number].command.order != Order.ATTACK:
            plan_attack(state, scratch, number, target)


@rule
def kite(state: Record, scratch: Record, side: int) -> None:
    """Each ranged unit shoots at the nearest prey from afar, and runs when it comes close."""
    prey = scouting.prey_kind(state, side)
    for number in army(state, side):
        unit = state.units[number]
        if unit.kind != Kind.RANGED:
            continue
        nearest = scouting.nearest_of_kind(state, 1 - side, prey, unit)
        if nearest == NONE:
            return
        to_prey = gap(unit, state.units[nearest])
        if to_prey > KITE_ATTACK_BEYOND:
            plan_attack(state, scratch, number, nearest)
        elif to_prey < KITE_FLEE_WITHIN:
            refuge = scouting.retreat_cell(state, scratch, unit, prey)
            if refuge == NONE:
                plan_attack(state, scratch, number, nearest)
            else:
                plan = scratch.plans[number]
                plan.order, plan.target = Order.MOVE, NONE
                plan.x, plan.y = centre_of(refuge)
