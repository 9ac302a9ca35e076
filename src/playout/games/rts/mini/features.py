"""The compact observation: counts and distances, each scaled to about 0..1.

It holds only what the player may know: its own units and stock, the clock, enemies out of the fog,
and a tally of those that it has seen before. Whether a fogged target or damager still lives is
left out. No number depends on which corner the player starts in.
"""

import math

import numpy as np

from playout.games.layout import Observation
from playout.games.records import record
from playout.games.rts.fog import is_shown
from playout.games.rts.measures import UNIT_SHARE, nearness, numbers
from playout.games.rts.mini.tables import Kind, price
from playout.games.rts.orders import Stage
from playout.games.rts.units import is_idle
from playout.games.rts.world import NONE, SIZE, Order, army, gap, oldest
from playout.games.rule import Record, rule

MOBILE_KINDS = 3  # Worker, melee and ranged, in this order.
OWN_KIND = record(
    **numbers("count any several hp weakest idle attacking moving firing"),
    **numbers("mean_distance most_distance lost"),  # Distances are from the player's base.
)
ENEMY_KIND = record(
    **numbers("count hp targeted near_base sighted seen_dying"),
    near_own=("f4", MOBILE_KINDS),
)
LAYOUT = record(
    **numbers("clock opening stock affords_worker affords_troop affords_barracks"),
    **numbers("base_hp base_x base_y base_busy pile_hp pile_distance"),
    **numbers("barracks idle_barracks barracks_ordered barracks_rising"),
    **numbers("melee_ordered ranged_ordered unseen_for"),
    **numbers("enemy_barracks enemy_barracks_sighted enemy_base enemy_base_hp enemy_pile_hp"),
    **numbers("targeting_buildings"),
    own=(OWN_KIND, MOBILE_KINDS),
    enemy=(ENEMY_KIND, MOBILE_KINDS),
)
"""Names for the vector's entries: `s.view(LAYOUT)` reads a batch by them."""

FEATURES = Observation((LAYOUT.itemsize // 4,), "f4", low=0)

FIRING_TICKS = 20
OPENING_TICKS, LONG_GAME_TICKS = 1000, 5000


@rule
def observe_features(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    view = out.view(LAYOUT)[0]
    view.clock = min(state.tick / LONG_GAME_TICKS, 2.0)
    view.opening = min(state.tick / OPENING_TICKS, 1.0)
    stock = state.stock[seat]
    view.stock = min(stock / max(price(config, Kind.BARRACKS), 1), 2.0)
    view.affords_worker = stock >= price(config, Kind.WORKER)
    view.affords_troop = stock >= price(config, Kind.MELEE)
    view.affords_barracks = stock >= price(config, Kind.BARRACKS)
    base = oldest(state, seat, Kind.BASE)
    if base == NONE:
        return
    for number in army(state, seat):
        add_own(state, view, state.units[number], state.units[base])
    for number in army(state, 1 - seat):
        if is_shown(state, config, seat, state.units[number]):
            add_enemy(state, view, number, state.units[base])
    add_memory(state, view, seat)


@rule(inline=True)
def add_own(state: Record, view: Record, unit: Record, base: Record) -> None:
    health, order = unit.hp / unit.full_hp, unit.command.order
    distance = math.sqrt(gap(unit, base)) / SIZE
    if order == Order.BUILD:
        view.barracks_ordered += unit.command.product == Kind.BARRACKS
        view.barracks_rising += unit.kind == Kind.WORKER and unit.stage == Stage.WORKING
        view.melee_ordered += unit.command.product == Kind.MELEE
        view.ranged_ordered += unit.command.product == Kind.RANGED
    if unit.kind == Kind.BASE:
        view.base_hp, view.base_busy = health, not is_idle(unit)
        view.base_x, view.base_y = from_edge(unit.x), from_edge(unit.y)
    elif unit.kind == Kind.PILE:
        view.pile_hp, view.pile_distance = health, distance / UNIT_SHARE
    elif unit.kind == Kind.BARRACKS:
        view.barracks += 1
        view.idle_barracks += is_idle(unit)
    else:
        own = view.own[unit.kind - Kind.WORKER]
        own.weakest = min(own.weakest, health) if own.any else health
        own.any, own.several = 1, own.any
        own.count += UNIT_SHARE
        own.hp += UNIT_SHARE * health
        own.idle += UNIT_SHARE * (order == Order.IDLE)
        own.attacking += UNIT_SHARE * (order == Order.ATTACK)
        own.moving += UNIT_SHARE * (order == Order.MOVE)
        own.firing += UNIT_SHARE * (unit.struck_at > max(state.tick - FIRING_TICKS, 0))
        own.mean_distance += (distance - own.mean_distance) * (UNIT_SHARE / own.count)
        own.most_distance = max(own.most_distance, distance)


@rule(inline=True)
def add_enemy(state: Record, view: Record, number: int, base: Record) -> None:
    unit = state.units[number]
    health = unit.hp / unit.full_hp
    targeted = 0.0
    for other in army(state, base.owner):
        own = state.units[other]
        targeted += UNIT_SHARE * (
            own.command.order == Order.ATTACK and own.command.target == number
        )
        if is_mobile(unit) and is_mobile(own):
            near = view.enemy[unit.kind - Kind.WORKER].near_own
            near[own.kind - Kind.WORKER] = max(near[own.kind - Kind.WORKER], nearness(unit, own))
    if is_mobile(unit):
        enemy = view.enemy[unit.kind - Kind.WORKER]
        enemy.count += UNIT_SHARE
        enemy.hp += UNIT_SHARE * health
        enemy.targeted += targeted
        enemy.near_base = max(enemy.near_base, nearness(unit, base))
        return
    view.targeting_buildings += targeted
    if unit.kind == Kind.BASE:
        view.enemy_base, view.enemy_base_hp = 1, health
    elif unit.kind == Kind.PILE:
        view.enemy_pile_hp = health
    else:
        view.enemy_barracks += 1


@rule(inline=True)
def add_memory(state: Record, view: Record, seat: int) -> None:
    memory = state.memories[seat]
    view.unseen_for = min((state.tick - memory.last_sighting) / OPENING_TICKS, 1.0)
    view.enemy_barracks_sighted = memory.sighted[Kind.BARRACKS.value]
    for index in range(MOBILE_KINDS):
        kind = Kind.WORKER + index
        view.own[index].lost = UNIT_SHARE * memory.lost[kind]
        view.enemy[index].sighted = UNIT_SHARE * (memory.sighted[kind] - memory.seen_dying[kind])
        view.enemy[index].seen_dying = UNIT_SHARE * memory.seen_dying[kind]


@rule(inline=True)
def is_mobile(unit: Record) -> bool:
    return Kind.WORKER <= unit.kind <= Kind.RANGED


@rule(inline=True)
def from_edge(coordinate: float) -> float:
    return min(coordinate, SIZE - 1 - coordinate) / (SIZE // 3)
