"""Orders only queue effects, so that all of them see the same world. This applies the queue."""

from playout.games.rts.fog import note_death
from playout.games.rts.space import overlaps_a_body, place_body
from playout.games.rts.units import create_unit, is_idle, remove_unit
from playout.games.rts.world import NONE, Effect, Order
from playout.games.rule import Record, rule


@rule(inline=True)
def queue(scratch: Record, kind: Effect, unit: int) -> Record:
    """Add an effect on `unit` and return it, for the caller to fill in the rest."""
    effect = scratch.effects[scratch.effect_count]
    scratch.effect_count += 1
    effect.kind, effect.unit = kind, unit
    return effect


@rule(inline=True)
def queue_hit(scratch: Record, victim: int, attacker: int, attack: int) -> None:
    hit = queue(scratch, Effect.HIT, victim)
    hit.source, hit.amount = attacker, attack


@rule(inline=True)
def apply_effects(state: Record, config: Record, scratch: Record) -> None:
    """Apply the queue, first in first out, and list the units that were destroyed in `fallen`.

    The dead are removed last, so a unit that is killed in a tick still lands its own blow.
    """
    any_dead = False
    for index in range(scratch.effect_count):
        effect = scratch.effects[index]
        if effect.kind == Effect.MOVE:
            if not overlaps_a_body(scratch, effect.x, effect.y, effect.unit):
                place_body(state, scratch, effect.unit, effect.x, effect.y)
        else:
            apply_rare_effect(state, config, scratch, effect)
            any_dead |= state.units[effect.unit].hp <= 0
    if any_dead:
        for effect in scratch.effects[: scratch.effect_count]:
            unit = state.units[effect.unit]
            if unit.exists and unit.hp <= 0:
                note_death(state, config, unit)
                remove_unit(state, scratch, effect.unit)
                scratch.fallen[scratch.fallen_count] = effect.unit
                scratch.fallen_count += 1


@rule
def apply_rare_effect(state: Record, config: Record, scratch: Record, effect: Record) -> None:
    unit = state.units[effect.unit]
    if effect.kind == Effect.HIT:
        take_hit(state, config, effect.unit, effect.source, effect.amount)
    elif effect.kind == Effect.STRIKE:
        unit.struck_at = state.tick
    elif effect.kind == Effect.HARVEST:
        unit.hp -= effect.amount
    elif effect.kind == Effect.CREATE:
        owner, product = unit.owner, effect.product
        if not create_unit(state, config, scratch, owner, product, effect.x, effect.y):
            state.stock[owner] += config.types[product].cost


@rule(inline=True)
def take_hit(state: Record, config: Record, victim: int, attacker: int, attack: int) -> None:
    """Deal damage. The victim notes who dealt it and, if it is idle and armed, hits back."""
    unit = state.units[victim]
    unit_type = config.types[unit.kind]
    damage = max(0, attack - unit_type.defence)
    if damage == 0 or unit.hp <= 0:
        return
    unit.hp -= damage
    unit.last_damager = attacker
    is_armed = unit_type.takes[Order.ATTACK.value]
    if unit.hp <= 0 or attacker == NONE or not is_idle(unit) or not is_armed:
        return
    if state.retaliation_count == len(state.retaliations):
        state.overflows += 1
        return
    retaliation = state.retaliations[state.retaliation_count]
    retaliation.unit, retaliation.target = victim, attacker
    state.retaliation_count += 1
