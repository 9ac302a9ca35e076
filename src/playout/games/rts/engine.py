"""One tick, after the players have decided: projectiles, then orders, then effects."""

import math

from playout.games.rts.effects import apply_effects, queue_hit
from playout.games.rts.orders import attack, run_order
from playout.games.rts.units import dismiss_idle, end_order, enlist
from playout.games.rts.world import JAM_TICKS, NONE, Order, gap
from playout.games.rule import Record, rule

PROJECTILE_SPEED = 0.2
PROJECTILE_REACH = 0.09  # Squared.
JAM_BLOCKS = 250


@rule
def play_tick(state: Record, config: Record, scratch: Record) -> None:
    """Play `state.tick`, which the caller then advances."""
    state.recent_blocks -= state.blocks[state.tick % JAM_TICKS]
    state.blocks[state.tick % JAM_TICKS] = 0
    scratch.effect_count, scratch.fallen_count, scratch.orders_ended = 0, 0, False
    if state.projectile_count:
        fly_projectiles(state, scratch)
    if state.retaliation_count:
        strike_back(state, config, scratch)
    for place in range(state.busy_count):
        run_order(state, config, scratch, state.busy[place])
    if state.retaliation_count:
        keep_retaliating(state, scratch)
    apply_effects(state, config, scratch)
    if scratch.orders_ended:
        dismiss_idle(state)


@rule(inline=True)
def is_jammed(state: Record) -> bool:
    """Whether the tick just played had a blocked step, and too many came shortly before it."""
    return state.recent_blocks >= JAM_BLOCKS and state.blocks[state.tick % JAM_TICKS] > 0


@rule
def fly_projectiles(state: Record, scratch: Record) -> None:
    """Projectiles home in on their targets, through walls and bodies."""
    flying = 0
    for projectile in state.projectiles[: state.projectile_count]:
        if projectile.target == NONE:
            continue
        target = state.units[projectile.target]
        to_target = gap(projectile, target)
        if to_target < PROJECTILE_REACH:
            queue_hit(scratch, projectile.target, projectile.shooter, projectile.attack)
            continue
        share = PROJECTILE_SPEED / math.sqrt(to_target)
        projectile.x += (target.x - projectile.x) * share
        projectile.y += (target.y - projectile.y) * share
        state.projectiles[flying] = projectile
        flying += 1
    state.projectile_count = flying


@rule
def strike_back(state: Record, config: Record, scratch: Record) -> None:
    """Each hit of the last tick on an idle unit is answered once, with that tick's cooldown."""
    for retaliation in state.retaliations[: state.retaliation_count]:
        if retaliation.unit != NONE and retaliation.target != NONE:
            attack(state, config, scratch, retaliation.unit, retaliation.target, state.tick - 1)


@rule
def keep_retaliating(state: Record, scratch: Record) -> None:
    """A unit's last retaliation becomes its order, unless its player has just given it another."""
    for retaliation in state.retaliations[: state.retaliation_count]:
        if retaliation.unit == NONE or state.units[retaliation.unit].ordered_at == state.tick:
            continue
        unit = state.units[retaliation.unit]
        if retaliation.target == NONE:
            end_order(scratch, unit)
        else:
            unit.command.order, unit.command.target = Order.ATTACK, retaliation.target
            enlist(state, retaliation.unit, state.tick - 1)
    state.retaliation_count = 0
