"""One tick of each order. Arrival is tested before the step, and the step is still taken."""

import math
from enum import IntEnum

from playout.games.rts.effects import queue, queue_hit
from playout.games.rts.paths import waypoint
from playout.games.rts.space import SPAWN_OFFSETS, centre_of, free_spawn_offset, is_free
from playout.games.rts.units import end_order
from playout.games.rts.world import JAM_TICKS, NONE, Effect, Order, gap, squared_distance
from playout.games.rule import Record, rule

NEGLIGIBLE = 0.001
WITHIN_REACH = 1.0
"""Squared distance at which a unit has arrived at a pile, a base or a building site."""
WITHIN_TOUCH = 0.5
"""The same for an order to reach a unit."""
MINING_TICKS = 40
LOAD = 5
MELEE_RANGE = 1


class Stage(IntEnum):
    GOING = 0
    WORKING = 1  # Mining or building.
    RETURNING = 2


@rule(inline=True)
def run_order(state: Record, config: Record, scratch: Record, number: int) -> None:
    unit = state.units[number]
    order = unit.command.order
    if order == Order.GATHER:
        gather(state, config, scratch, number)
    elif order == Order.ATTACK:
        if unit.command.target == NONE:
            end_order(scratch, unit)
        else:
            attack(state, config, scratch, number, unit.command.target, state.tick)
    elif order == Order.MOVE:
        x, y = site(unit)
        if step_toward(state, config, scratch, number, x, y) < NEGLIGIBLE:
            end_order(scratch, unit)
    elif order == Order.REACH:
        reach(state, config, scratch, number)
    elif config.types[unit.kind].is_building:
        produce(state, config, scratch, number)
    else:
        construct(state, config, scratch, number)


@rule(inline=True)
def site(unit: Record) -> tuple[float, float]:
    return unit.command.x * 1.0, unit.command.y * 1.0


@rule
def step_toward(
    state: Record, config: Record, scratch: Record, number: int, x: float, y: float
) -> float:
    """Queue one step, to the side if the way is blocked. Return the squared distance before it."""
    unit = state.units[number]
    to_goal = squared_distance(unit.x, unit.y, x, y)
    if to_goal > 1 and unit.speed > 0:
        cell = waypoint(state, scratch, number, x, y)
        if cell != NONE:
            x, y = centre_of(cell)
    u, v = x - unit.x, y - unit.y
    if abs(u) < NEGLIGIBLE and abs(v) < NEGLIGIBLE:
        return to_goal
    share = min(1.0, unit.speed / math.sqrt(u * u + v * v))
    u, v = u * share, v * share
    for right, down in ((u, v), (-v, u), (v, -u)):
        if is_free(state, scratch, unit.x + right, unit.y + down, number):
            move = queue(scratch, Effect.MOVE, number)
            move.x, move.y = unit.x + right, unit.y + down
            return to_goal
    state.blocks[state.tick % JAM_TICKS] += 1
    state.recent_blocks += 1
    return to_goal


@rule
def attack(
    state: Record, config: Record, scratch: Record, number: int, victim: int, now: int
) -> None:
    """Close in on `victim`, and strike once it is in range and the cooldown is over by `now`."""
    unit, target = state.units[number], state.units[victim]
    weapon = config.types[unit.kind]
    if int(gap(unit, target)) > weapon.range * weapon.range:
        step_toward(state, config, scratch, number, target.x, target.y)
    elif now - unit.struck_at >= weapon.cooldown:
        if weapon.range <= MELEE_RANGE or not launch(state, number, victim, unit.attack):
            queue_hit(scratch, victim, number, unit.attack)
        queue(scratch, Effect.STRIKE, number)


@rule(inline=True)
def launch(state: Record, shooter: int, victim: int, attack: int) -> bool:
    """Fire a projectile. If the air is full, the caller lands the hit at once."""
    if state.projectile_count == len(state.projectiles):
        state.overflows += 1
        return False
    projectile = state.projectiles[state.projectile_count]
    projectile.x, projectile.y = state.units[shooter].x, state.units[shooter].y
    projectile.shooter, projectile.target, projectile.attack = shooter, victim, attack
    state.projectile_count += 1
    return True


@rule(inline=True)
def gather(state: Record, config: Record, scratch: Record, number: int) -> None:
    unit = state.units[number]
    if unit.command.target == NONE or unit.command.home == NONE:
        end_order(scratch, unit)
    elif unit.stage == Stage.WORKING:
        if state.tick - unit.waiting_since >= MINING_TICKS:
            queue(scratch, Effect.HARVEST, unit.command.target).amount = LOAD
            unit.stage = Stage.RETURNING
    else:
        is_loaded = unit.stage == Stage.RETURNING
        goal = state.units[unit.command.home if is_loaded else unit.command.target]
        if step_toward(state, config, scratch, number, goal.x, goal.y) >= WITHIN_REACH:
            return
        if is_loaded:
            state.stock[unit.owner] += LOAD
            unit.stage = Stage.GOING
        else:
            unit.stage, unit.waiting_since = Stage.WORKING, state.tick


@rule
def reach(state: Record, config: Record, scratch: Record, number: int) -> None:
    """Close in on the target. Once that is gone the unit stands still, but stays busy."""
    target = state.units[number].command.target
    if target != NONE:
        goal = state.units[target]
        if step_toward(state, config, scratch, number, goal.x, goal.y) < WITHIN_TOUCH:
            queue(scratch, Effect.ARRIVE, number).source = target


@rule
def construct(state: Record, config: Record, scratch: Record, number: int) -> None:
    """A worker walks to its site, pays on arrival, and raises the product there."""
    unit = state.units[number]
    x, y = site(unit)
    if unit.stage == Stage.WORKING:
        if is_built(state, config, unit):
            deliver(scratch, unit, number, x, y)
    elif free_spawn_offset(state, scratch, x, y) != NONE:
        has_arrived = step_toward(state, config, scratch, number, x, y) < WITHIN_REACH
        if has_arrived:
            pay(state, config, scratch, unit)


@rule
def produce(state: Record, config: Record, scratch: Record, number: int) -> None:
    """A building pays at once, and puts the product beside itself as soon as there is room."""
    unit = state.units[number]
    if unit.stage == Stage.GOING:
        pay(state, config, scratch, unit)
    elif is_built(state, config, unit):
        offset = free_spawn_offset(state, scratch, unit.x, unit.y)
        if offset != NONE:
            x, y = unit.x + SPAWN_OFFSETS[offset, 0], unit.y + SPAWN_OFFSETS[offset, 1]
            deliver(scratch, unit, number, x, y)


@rule(inline=True)
def pay(state: Record, config: Record, scratch: Record, builder: Record) -> None:
    """Pay for the product and start on it, or cancel the order if the stock is too low."""
    cost = config.types[builder.command.product].cost
    if state.stock[builder.owner] < cost:
        end_order(scratch, builder)
        return
    state.stock[builder.owner] -= cost
    builder.stage, builder.waiting_since = Stage.WORKING, state.tick


@rule(inline=True)
def is_built(state: Record, config: Record, builder: Record) -> bool:
    return state.tick - builder.waiting_since >= config.types[builder.kind].build_ticks


@rule(inline=True)
def deliver(scratch: Record, builder: Record, number: int, x: float, y: float) -> None:
    creation = queue(scratch, Effect.CREATE, number)
    creation.product, creation.x, creation.y = builder.command.product, x, y
    end_order(scratch, builder)
