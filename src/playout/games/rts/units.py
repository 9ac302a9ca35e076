"""Units come, go, and take orders."""

from playout.games.rts.space import file_body, is_free, unfile_body
from playout.games.rts.world import NONE, SIDES, Order, army
from playout.games.rule import Record, rule


@rule
def create_unit(
    state: Record, config: Record, scratch: Record, owner: int, kind: int, x: float, y: float
) -> bool:
    """Put a new unit on a point, if the point is free."""
    is_clear = is_free(state, scratch, x, y, NONE)
    return is_clear and add_unit(state, config, scratch, owner, kind, x, y)


@rule
def add_unit(
    state: Record, config: Record, scratch: Record, owner: int, kind: int, x: float, y: float
) -> bool:
    """Put a new unit on a point, if the game has room for one more."""
    number = 0
    while state.units[number].exists:
        number += 1
        if number == len(state.units):
            state.overflows += 1
            return False
    unit, unit_type = state.units[number], config.types[kind]
    unit.exists, unit.owner, unit.kind, unit.x, unit.y = True, owner, kind, x, y
    unit.speed, unit.attack, unit.full_hp = unit_type.speed, unit_type.attack, unit_type.hp
    unit.hp, unit.born_at, unit.serial = unit_type.hp, state.tick, state.created
    unit.struck_at, unit.last_damager, unit.route.start = 0, NONE, NONE
    unit.was_sighted = False
    clear_command(unit.command)
    state.created += 1
    state.armies[owner, state.army_size[owner]] = number
    state.army_size[owner] += 1
    file_body(state, scratch, number)
    return True


@rule
def remove_unit(state: Record, scratch: Record, number: int) -> None:
    """Take a unit out of the world, with every reference to it, so that its number is free."""
    unit = state.units[number]
    unfile_body(scratch, number)
    unit.exists = False
    end_order(scratch, unit)
    kept = 0
    for other in army(state, unit.owner):
        state.armies[unit.owner, kept] = other
        kept += other != number
    state.army_size[unit.owner] = kept
    for side in range(SIDES):
        for other in army(state, side):
            forget(state.units[other], number)
    for projectile in state.projectiles[: state.projectile_count]:
        projectile.target = unless(projectile.target, number)
        projectile.shooter = unless(projectile.shooter, number)
    for retaliation in state.retaliations[: state.retaliation_count]:
        retaliation.unit = unless(retaliation.unit, number)
        retaliation.target = unless(retaliation.target, number)


@rule(inline=True)
def forget(unit: Record, gone: int) -> None:
    unit.last_damager = unless(unit.last_damager, gone)
    unit.command.target = unless(unit.command.target, gone)
    unit.command.home = unless(unit.command.home, gone)


@rule(inline=True)
def unless(number: int, gone: int) -> int:
    return NONE if number == gone else number


@rule(inline=True)
def clear_command(command: Record) -> None:
    command.order, command.target, command.home = Order.IDLE, NONE, NONE
    command.x = command.y = command.product = 0


@rule(inline=True)
def is_idle(unit: Record) -> bool:
    return unit.command.order == Order.IDLE


@rule(inline=True)
def takes(config: Record, unit: Record, order: int) -> bool:
    """Whether the unit's type can take this order, and it is not a busy building."""
    unit_type = config.types[unit.kind]
    return unit_type.takes[order] != 0 and (is_idle(unit) or not unit_type.is_building)


@rule
def give_order(state: Record, config: Record, number: int, command: Record) -> None:
    """Replace a unit's order, if it takes this one."""
    if takes(config, state.units[number], command.order):
        enlist(state, number, state.tick)
        state.units[number].command = command


@rule
def clear_plans(state: Record, scratch: Record, side: int) -> None:
    """Begin a decision. It writes plans, so that all its parts see the units as they were."""
    for number in army(state, side):
        clear_command(scratch.plans[number])


@rule(inline=True)
def plan_attack(state: Record, scratch: Record, number: int, target: int) -> None:
    """An order to attack nobody, or the unit's present target, is ignored."""
    present = state.units[number].command
    if target != NONE and not (present.order == Order.ATTACK and present.target == target):
        plan = scratch.plans[number]
        plan.order, plan.target, plan.home = Order.ATTACK, target, NONE


@rule
def issue_plans(state: Record, config: Record, scratch: Record, side: int) -> None:
    for number in army(state, side):
        if scratch.plans[number].order != Order.IDLE:
            give_order(state, config, number, scratch.plans[number])


@rule
def enlist(state: Record, number: int, tick: int) -> None:
    """Give a unit its place in `busy` for a new order: latest first, ties in order of issue."""
    unit = state.units[number]
    unit.ordered_at, unit.stage = tick, 0
    place = 0
    for other in state.busy[: state.busy_count]:
        state.busy[place] = other
        place += other != number
    state.busy_count = place + 1
    while place > 0 and state.units[state.busy[place - 1]].ordered_at < tick:
        state.busy[place] = state.busy[place - 1]
        place -= 1
    state.busy[place] = number


@rule(inline=True)
def end_order(scratch: Record, unit: Record) -> None:
    clear_command(unit.command)
    scratch.orders_ended = True


@rule
def dismiss_idle(state: Record) -> None:
    """Drop from `busy` the units whose orders have ended."""
    kept = 0
    for number in state.busy[: state.busy_count]:
        state.busy[kept] = number
        kept += not is_idle(state.units[number])
    state.busy_count = kept
