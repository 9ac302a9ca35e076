"""Capture the Flag: the start, the flag's way to a base, revivals and rewards."""

from playout.games.random import randint
from playout.games.rts.clock import Rulebook
from playout.games.rts.flag.strategy import decide
from playout.games.rts.flag.tables import MIDDLE_COLUMN, TEAM, WINNING_SCORE, Kind
from playout.games.rts.fog import is_shown
from playout.games.rts.space import line_of
from playout.games.rts.units import (
    clear_command,
    create_unit,
    dismiss_idle,
    end_order,
    enlist,
    remove_unit,
)
from playout.games.rts.world import NEUTRAL, NONE, SIDES, SIZE, Effect, Order, army, oldest
from playout.games.rule import Record, rule
from playout.games.seats import earn, truncate, win

SETUP_TICK = 1
MIDDLE = 9.5
BASE_X = (1.0, 18.0)
TEAMS_APART = 15
FIRST_FLAG_ROW, LAST_FLAG_ROW = 5, 14
NO_HANDICAP = 5  # A level is added to this, and the sum divided by it.
CARRYING_SLOWS = 3
REVIVAL_TICKS = 100
STALL_TICKS = 400  # A carrier walks from the middle to its base in 250.
POINT_REWARD, COLUMN_REWARD = 0.2, 0.01


@rule
def set_up(state: Record, config: Record, scratch: Record) -> None:
    state.tick, state.carrier = SETUP_TICK, NONE
    put_flag(state, config, scratch, MIDDLE, MIDDLE)
    for side in range(SIDES):
        state.known_column[side] = MIDDLE_COLUMN
        create_unit(state, config, scratch, side, Kind.BASE.value, BASE_X[side], MIDDLE)
        for index in range(TEAM):
            row = randint(state.rng, 0, SIZE - 3)  # Any but the two beside the bases.
            x, y = float(TEAMS_APART * side + index), float(row + 2 * (row >= MIDDLE_COLUMN))
            create_unit(state, config, scratch, side, Kind.ATHLETE.value, x, y)
    strength = NO_HANDICAP + config.handicap_level
    for number in army(state, 0):
        unit = state.units[number]
        if unit.kind == Kind.ATHLETE and strength != NO_HANDICAP:
            unit.speed *= strength / NO_HANDICAP
            unit.attack = unit.attack * strength // NO_HANDICAP
            unit.hp = unit.full_hp = max(unit.hp * strength // NO_HANDICAP, 1)


@rule(inline=True)
def put_flag(state: Record, config: Record, scratch: Record, x: float, y: float) -> bool:
    return create_unit(state, config, scratch, NEUTRAL, Kind.FLAG.value, x, y)


@rule(inline=True)
def after_tick(state: Record, config: Record, scratch: Record) -> None:
    for index in range(scratch.effect_count):
        if scratch.effects[index].kind == Effect.ARRIVE:
            arrive(state, scratch, scratch.effects[index])
    for number in scratch.fallen[: scratch.fallen_count]:
        mourn(state, config, state.units[number])
    if state.carrier != NONE and not state.units[state.carrier].exists:
        # Only now, since the flag may take over the record of any of the fallen.
        x, y, state.carrier = state.units[state.carrier].x, state.units[state.carrier].y, NONE
        put_flag(state, config, scratch, x, y)
    if state.carrier == NONE and state.army_size[NEUTRAL] == 0:
        renew_flag(state, config, scratch)
    for side in range(SIDES):
        for place in range(TEAM):
            if state.revivals[side, place] == state.tick + 1:
                state.revivals[side, place] = 0
                begin_revival(state, side)


@rule
def arrive(state: Record, scratch: Record, arrival: Record) -> None:
    """The first to reach the flag picks it up, and a carrier who reaches its base scores."""
    athlete, goal = state.units[arrival.unit], state.units[arrival.source]
    if goal.kind == Kind.FLAG and goal.exists and athlete.exists:
        remove_unit(state, scratch, arrival.source)
        end_order(scratch, athlete)
        dismiss_idle(state)
        state.carrier, state.carriers_speed = arrival.unit, athlete.speed
        state.picked_up_at = state.tick
        athlete.speed /= CARRYING_SLOWS
    elif goal.kind == Kind.BASE and arrival.unit == state.carrier:
        athlete.speed, athlete.command.target = state.carriers_speed, NONE
        state.carrier, state.scored_at = NONE, state.tick
        state.score[athlete.owner] += 1
        if state.score[athlete.owner] == WINNING_SCORE:
            win(state, athlete.owner)


@rule
def mourn(state: Record, config: Record, athlete: Record) -> None:
    """Every death is followed by a revival, and noted by those who see it."""
    side, place = athlete.owner, 0
    while state.revivals[side, place]:
        place += 1
    state.revivals[side, place] = state.tick + REVIVAL_TICKS
    for witness in range(SIDES):
        if is_shown(state, config, witness, athlete):
            deaths = state.witnessed[witness, side]
            latest = deaths.ticks[(deaths.count - 1) % len(deaths.ticks)]
            deaths.unrevived += deaths.count > 0 and state.tick - latest <= 1
            deaths.ticks[deaths.count % len(deaths.ticks)] = state.tick
            deaths.count += 1


@rule
def renew_flag(state: Record, config: Record, scratch: Record) -> None:
    """A few draws find a free point, unless athletes block the line; then the next tick tries."""
    for _ in range(SIZE):
        row = randint(state.rng, FIRST_FLAG_ROW, LAST_FLAG_ROW)
        if put_flag(state, config, scratch, float(MIDDLE_COLUMN), float(row)):
            return


@rule
def begin_revival(state: Record, side: int) -> None:
    """This replaces a revival in progress, so deaths within a tick of each other give just one."""
    base = oldest(state, side, Kind.BASE)
    command = state.units[base].command
    clear_command(command)
    command.order, command.product = Order.BUILD, Kind.ATHLETE
    enlist(state, base, state.tick + 1)


@rule
def pay_for_progress(state: Record, config: Record, side: int) -> None:
    """A point is worth most. Without one, the side is paid for a carrier's progress its way."""
    known, column = state.known_score[side], state.known_column[side]
    if known[side] != state.score[side] or known[1 - side] != state.score[1 - side]:
        earn(state, side, POINT_REWARD if known[side] != state.score[side] else -POINT_REWARD)
        known[0], known[1], column = state.score[0], state.score[1], MIDDLE_COLUMN
    elif state.carrier != NONE and is_shown(state, config, side, state.units[state.carrier]):
        column = line_of(state.units[state.carrier].x)
        column = SIZE - 1 - column if side else column
        earn(state, side, COLUMN_REWARD * (state.known_column[side] - column))
    state.known_column[side] = column
    if state.carrier != NONE and state.tick - state.picked_up_at > STALL_TICKS:
        earn(state, side, -config.stall_penalty * state.seats[side].player.fs)


RULEBOOK = Rulebook(set_up, decide, after_tick, pay_for_progress, truncate)
