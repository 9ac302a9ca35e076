"""Tower Defense: waves, towers, bounties and the two scripts."""

from playout.games.rts.clock import Rulebook
from playout.games.rts.space import is_wall
from playout.games.rts.tower.maze import SQUARE, dig_maze
from playout.games.rts.tower.sites import count_shots, fade_shots
from playout.games.rts.tower.tables import (
    DEFENDER,
    INVADER,
    WAVE_TICKS,
    Assault,
    Kind,
    action_at,
    aim_within,
)
from playout.games.rts.units import (
    add_unit,
    clear_plans,
    create_unit,
    is_idle,
    issue_plans,
    plan_attack,
)
from playout.games.rts.world import NONE, SIZE, army, gap, oldest
from playout.games.rule import Record, rule
from playout.games.seats import earn, win

SETUP_TICK = 1
START_STOCK = 100
BOUNTY = 10
RANK = 5  # Attackers of a wave stand in rows of this many.
FIRST_SCRIPTED, LAST_SCRIPTED = 7, 11


@rule
def set_up(state: Record, config: Record, scratch: Record) -> None:
    state.tick = SETUP_TICK
    dig_maze(state, scratch)
    create_unit(state, config, scratch, DEFENDER, Kind.BASE.value, 0.0, 0.0)
    create_unit(state, config, scratch, INVADER, Kind.BASE.value, SIZE - 1.0, SIZE - 1.0)
    state.stock[DEFENDER], state.known_hp = START_STOCK, config.types[Kind.BASE.value].hp


@rule
def decide(state: Record, config: Record, scratch: Record, side: int) -> None:
    action, base = state.seats[side].action, oldest(state, DEFENDER, Kind.BASE)
    clear_plans(state, scratch, side)
    for number in army(state, side):
        unit = state.units[number]
        if unit.kind == Kind.TOWER and is_idle(unit):
            plan_attack(state, scratch, number, nearest_in_reach(state, config, unit))
        elif unit.kind == Kind.ATTACKER and action == Assault.ADVANCE:
            plan_attack(state, scratch, number, base)
    issue_plans(state, config, scratch, side)
    if side == DEFENDER:
        count_shots(state, config, scratch)
        if is_idle(state.units[base]):
            build_tower(state, config, scratch, action // SIZE, action % SIZE)


@rule(inline=True)
def nearest_in_reach(state: Record, config: Record, tower: Record) -> int:
    nearest, least = NONE, 0.0
    for number in army(state, INVADER)[1:]:  # Not the attackers' base.
        to_attacker = gap(tower, state.units[number])
        if to_attacker <= aim_within(config) and (nearest == NONE or to_attacker < least):
            nearest, least = number, to_attacker
    return nearest


@rule(inline=True)
def is_site(state: Record, column: int, row: int) -> bool:
    return is_wall(state, column, row) and not state.sites[row * SIZE + column].has_tower


@rule
def build_tower(state: Record, config: Record, scratch: Record, column: int, row: int) -> None:
    """Nothing happens without the stock, or anywhere but on a wall cell that has no tower."""
    tower, x, y = Kind.TOWER.value, float(column), float(row)
    cost = config.types[tower].cost
    may_build = state.stock[DEFENDER] >= cost and is_site(state, column, row)
    if may_build and add_unit(state, config, scratch, DEFENDER, tower, x, y):
        state.sites[row * SIZE + column].has_tower = True
        state.stock[DEFENDER] -= cost


@rule(inline=True)
def after_tick(state: Record, config: Record, scratch: Record) -> None:
    for number in scratch.fallen[: scratch.fallen_count]:
        fallen = state.units[number]
        if fallen.kind == Kind.BASE:
            win(state, INVADER)
        elif fallen.last_damager != NONE and state.units[fallen.last_damager].kind == Kind.TOWER:
            state.stock[DEFENDER] += BOUNTY
    if state.tick % WAVE_TICKS == 0:
        send_wave(state, config, scratch)


@rule
def send_wave(state: Record, config: Record, scratch: Record) -> None:
    """Wave k has k attackers, less those whose places are taken or off the map."""
    fade_shots(state)
    for index in range(min(state.tick // WAVE_TICKS, RANK * RANK)):
        x, y = SQUARE + 1.0 + index % RANK, SQUARE + 1.0 + index // RANK
        create_unit(state, config, scratch, INVADER, Kind.ATTACKER.value, x, y)


@rule(inline=True)
def pay_for_damage(state: Record, config: Record, side: int) -> None:
    """The share of its health that the base has lost is taken from one side and given the other."""
    if side == DEFENDER:
        base = state.units[oldest(state, DEFENDER, Kind.BASE)]
        lost, state.known_hp = (state.known_hp - base.hp) / base.full_hp, base.hp
        earn(state, DEFENDER, -lost)
        earn(state, INVADER, lost)


@rule(inline=True)
def defender_wins(state: Record) -> None:
    win(state, DEFENDER)


RULEBOOK = Rulebook(set_up, decide, after_tick, pay_for_damage, defender_wins)


@rule
def built_in(state: Record, side: int, rng: Record) -> None:
    state.seats[side].action = Assault.ADVANCE.value


@rule
def simple_defender(state: Record, side: int, rng: Record) -> None:
    """Fill the walls in the middle of the map, column by column."""
    state.seats[side].action = action_at(0, 0)  # The base's cell, where nothing is built.
    for column in range(FIRST_SCRIPTED, LAST_SCRIPTED + 1):
        for row in range(FIRST_SCRIPTED, LAST_SCRIPTED + 1):
            if is_site(state, column, row):
                state.seats[side].action = action_at(column, row)
                return
