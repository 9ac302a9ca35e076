"""What a side sees in Capture the Flag: ELF's 11 planes, or a compact vector."""

import math

import numpy as np

from playout.games.layout import Observation
from playout.games.records import record
from playout.games.rts.flag.tables import KINDS, TEAM, WINNING_SCORE, Kind
from playout.games.rts.fog import is_shown
from playout.games.rts.measures import nearness, numbers
from playout.games.rts.planes import NOBODYS, draw_unit, drawn_cell, take_averages
from playout.games.rts.world import NEUTRAL, NONE, OWNERS, SIZE, Order, army, gap, oldest
from playout.games.rule import Record, rule

CARRYING_PLANE, FIRST_SCORE_PLANE = 5, 6
PLANES = Observation((FIRST_SCORE_PLANE + WINNING_SCORE, SIZE, SIZE), "f4", low=0, high=NOBODYS)


@rule
def observe_planes(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    for owner in range(OWNERS):
        for number in army(state, owner):
            unit = state.units[number]
            if is_shown(state, config, seat, unit):
                draw_unit(out, KINDS, seat, unit)
                row, column = drawn_cell(unit)
                out[CARRYING_PLANE, row, column] += number == state.carrier
    take_averages(out, KINDS, CARRYING_PLANE + 1)
    out[FIRST_SCORE_PLANE + min(state.score[seat], WINNING_SCORE - 1)] = 1


DEATH_SPANS, SPAN_TICKS = 8, 25
ATHLETE = record(**numbers("nearness closeness x_from_flag hp"))
TEAM_VIEW = record(
    **numbers("count hp weakest x most_x least_x"),  # x runs from 0 at the player's own end to 1.
    **numbers("nearest_to_flag near_flag touching_flag"),  # The flag may be on a carrier.
    **numbers("carries carrier_hp carrier_from_base"),
    unrevived="f4",
    deaths=("f4", DEATH_SPANS),  # Those seen, by how long ago.
    athletes=(ATHLETE, TEAM),  # But for the carrier; the nearest to the flag first.
)
LAYOUT = record(
    **numbers("score enemy_score since_score seat"),
    **numbers("flag_seen flag_on_ground flag_x flag_off_middle last_carrier_x"),
    **numbers("idle fetching stalled attacking attacking_carrier"),
    **numbers("carrier_walks carrier_fights damager_seen damager_hp on_damager"),
    own=TEAM_VIEW,
    enemy=TEAM_VIEW,
)
"""Names for the vector's entries: `s.view(LAYOUT)` reads a batch by them."""

FEATURES = Observation((LAYOUT.itemsize // 4,), "f4", low=0)

SHARE = 1 / TEAM  # What one athlete adds to a count.
RUSH_TICKS = 300  # After this long, the race for a new flag is over.
CLOSE = 3.0
TOUCHING = 2.0  # Squared; the reach of a blow.


@rule
def observe_features(state: Record, seat: int, out: np.ndarray, config: Record) -> None:
    view = out.view(LAYOUT)[0]
    view.score = state.score[seat] / WINNING_SCORE
    view.enemy_score = state.score[1 - seat] / WINNING_SCORE
    view.since_score = min((state.tick - state.scored_at) / RUSH_TICKS, 1.0)
    view.last_carrier_x = state.known_column[seat] / SIZE
    view.seat = seat  # A new flag lies a little nearer to the first.
    add_deaths(state, view.own, state.witnessed[seat, seat])
    add_deaths(state, view.enemy, state.witnessed[seat, 1 - seat])
    holder = oldest(state, NEUTRAL, Kind.FLAG) if state.carrier == NONE else state.carrier
    if holder != NONE and is_shown(state, config, seat, state.units[holder]):
        flag = state.units[holder]
        view.flag_seen, view.flag_on_ground = 1, state.carrier == NONE
        view.flag_x, view.flag_off_middle = depth(flag, seat), abs(2 * flag.y / (SIZE - 1) - 1)
    else:
        holder = NONE
    add_team(state, config, view.own, seat, seat, holder)
    add_team(state, config, view.enemy, seat, 1 - seat, holder)
    add_orders(state, config, view, seat, holder)


@rule
def add_deaths(state: Record, team: Record, deaths: Record) -> None:
    team.unrevived = SHARE * deaths.unrevived
    for tick in deaths.ticks[: deaths.count]:
        if state.tick - tick < DEATH_SPANS * SPAN_TICKS:
            team.deaths[(state.tick - tick) // SPAN_TICKS] += 1


@rule
def add_team(
    state: Record, config: Record, team: Record, seat: int, side: int, holder: int
) -> None:
    for number in army(state, side):
        unit = state.units[number]
        if unit.kind != Kind.ATHLETE or not is_shown(state, config, seat, unit):
            continue
        x, health = depth(unit, seat), unit.hp / config.types[unit.kind].hp
        team.weakest = min(team.weakest, health) if team.count else health
        team.least_x = min(team.least_x, x) if team.count else x
        team.most_x = max(team.most_x, x)
        team.count += SHARE
        team.hp += SHARE * health
        team.x += (x - team.x) * (SHARE / team.count)
        if number == holder:
            base = state.units[oldest(state, side, Kind.BASE)]
            team.carries, team.carrier_hp = 1, health
            team.carrier_from_base = math.sqrt(gap(unit, base)) / SIZE
        elif holder != NONE:
            near = nearness(unit, state.units[holder])
            team.nearest_to_flag = max(team.nearest_to_flag, near)
            team.near_flag += SHARE * near
            team.touching_flag += SHARE * (gap(unit, state.units[holder]) < TOUCHING)
            add_athlete(team.athletes, unit, state.units[holder], seat, health)


@rule(inline=True)
def add_athlete(athletes: np.ndarray, unit: Record, flag: Record, seat: int, health: float) -> None:
    distance = math.sqrt(gap(unit, flag))
    near, place = 1 - distance / (2 * SIZE), TEAM - 1
    while place > 0 and athletes[place - 1].nearness < near:
        athletes[place] = athletes[place - 1]
        place -= 1
    row = athletes[place]
    row.nearness, row.closeness, row.hp = near, max(1 - distance / CLOSE, 0.0), health
    row.x_from_flag = 1 + min(
        max((depth(unit, seat) - depth(flag, seat)) * SIZE / CLOSE, -1.0), 1.0
    )


@rule
def add_orders(state: Record, config: Record, view: Record, seat: int, holder: int) -> None:
    damager = state.units[holder].last_damager if view.own.carries else NONE
    if damager != NONE and is_shown(state, config, seat, state.units[damager]):
        unit = state.units[damager]
        view.damager_seen, view.damager_hp = 1, unit.hp / config.types[unit.kind].hp
    for number in army(state, seat):
        order, target = state.units[number].command.order, state.units[number].command.target
        if number == holder:
            view.carrier_walks, view.carrier_fights = order == Order.REACH, order == Order.ATTACK
        elif order == Order.REACH:
            view.stalled += SHARE * (target == NONE)
            view.fetching += SHARE * (target != NONE)
        elif order == Order.ATTACK:
            view.attacking += SHARE
            view.attacking_carrier += SHARE * (holder != NONE and target == holder)
            view.on_damager += SHARE * view.damager_seen * (target == damager)
        elif state.units[number].kind == Kind.ATHLETE:
            view.idle += SHARE * (order == Order.IDLE)


@rule(inline=True)
def depth(unit: Record, seat: int) -> float:
    x = min(max(unit.x / (SIZE - 1), 0.0), 1.0)
    return 1 - x if seat else x
