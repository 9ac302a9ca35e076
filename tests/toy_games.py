"""Tiny games whose every number can be worked out by hand."""

from dataclasses import dataclass

import playout
from playout import Discrete, Observation, Role, Rules, ask, earn, record, rule

COUNTER_CONFIG = record(short="i8", long="i8", ends_by_limit="?")


@rule
def start_counting(state, config):
    state.length = config.long if playout.chance(state.rng, 0.5) else config.short
    state.label = playout.randint(state.rng, 1, 1_000_000)
    ask(state, 0)


@rule
def count(state, config):
    state.total += state.seats[0].action
    earn(state, 0, 1.0)
    ask(state, 0)
    if state.time == state.length:
        if config.ends_by_limit:
            playout.truncate(state)
        else:
            playout.finish(state)


@rule
def show_count(state, seat, out):
    out[0], out[1], out[2] = state.time, state.total, state.label


@dataclass(frozen=True, kw_only=True)
class Counter(playout.CompiledGame):
    """Pays 1 a step. Shows its step, the sum of the actions so far, and a random label."""

    short: int = 3
    long: int = 7
    ends_by_limit: bool = False

    def describe(self):
        return Rules(
            state=record(length="i8", total="i8", label="i8"),
            config=playout.filled(
                COUNTER_CONFIG, short=self.short, long=self.long, ends_by_limit=self.ends_by_limit
            ),
            start=start_counting,
            step=count,
            role=Role(Observation((3,)), Discrete(3), show_count),
            has_chance=True,
        )


POND_SEATS, POPULATIONS, POND_STEPS = 5, 2, 40
DIVE = 1


@rule
def hatch_and_ask(state):
    for _ in range(2):
        if playout.chance(state.rng, 0.6):
            seat = playout.spawn(state, playout.randint(state.rng, 0, POPULATIONS - 1))
            if seat != playout.NOBODY:
                state.age[seat] = 0
    for seat in range(POND_SEATS):
        ask(state, seat)


@rule
def swim(state):
    for seat in range(POND_SEATS):
        if state.seats[seat].acted:
            state.age[seat] += 1
            earn(state, seat, 1.0)
            if state.seats[seat].action == DIVE and playout.chance(state.rng, 0.5):
                earn(state, seat, -10.0)
                playout.die(state, seat)
    hatch_and_ask(state)
    if state.time == POND_STEPS:
        playout.truncate(state)


@rule
def show_pond(state, seat, out):
    out.age = state.age[seat]
    out.tag[0], out.tag[1] = state.seats[seat].entity, state.seats[seat].population


@dataclass(frozen=True, kw_only=True)
class Pond(playout.CompiledGame):
    """Tadpoles hatch, earn 1 a step, and lose 10 and their life in half of their dives."""

    def describe(self):
        view = Observation((), record(age="i4", tag=("i2", 2)))
        return Rules(
            state=record(age=("i4", POND_SEATS)),
            start=hatch_and_ask,
            step=swim,
            role=Role(view, Discrete(2), show_pond),
            seats=POND_SEATS,
            populations=POPULATIONS,
            has_chance=True,
        )


@rule
def start_relay(state):
    earn(state, 1, 100.0)
    ask(state, 0)


@rule
def relay(state):
    earn(state, 0, state.time * 1.0)
    earn(state, 1, state.time * 10.0)
    if state.time == 5:
        playout.win(state, 0)
    ask(state, state.time % 2)


@rule
def show_time(state, seat, out):
    out[0] = state.time


@rule
def show_time_twice(state, seat, out):
    out[0, 0] = out[0, 1] = state.time


@rule
def always_last(state, seat, rng):
    state.seats[seat].action = 1


@dataclass(frozen=True, kw_only=True)
class Relay(playout.CompiledGame):
    """Five turns. Both seats earn at every turn, and seat 1 even before its first."""

    players: str = "type=AI_NN,name=first;type=AI_NN,name=second"
    two_roles: bool = False
    takes_turns: bool = False

    def describe(self):
        first = Role(Observation((1,)), Discrete(2), show_time)
        second = Role(Observation((1, 2), "i2"), Discrete(4), show_time_twice)
        return Rules(
            state=record(unused="u1"),
            start=start_relay,
            step=relay,
            role=lambda seat, settings: second if seat and self.two_roles else first,
            seats=2,
            scripts={"AI_LAST": always_last},
            takes_turns=self.takes_turns,
            has_winner=True,
        )


@rule
def start_aiming(state):
    state.goal = playout.randint(state.rng, 0, 2)
    ask(state, 0)


@rule
def show_goal(state, seat, out):
    out[state.goal] = 1


@rule
def judge_numbers(state):
    earn(state, 0, -abs(state.seats[0].action[0] - (state.goal - 1)))
    playout.finish(state)


@rule
def judge_choices(state):
    action = state.seats[0].action
    earn(state, 0, 1.0 * (action[0] == state.goal) + 1.0 * (action[1] == state.goal + 1))
    playout.finish(state)


@rule
def all_but_the_first_of_four(state, seat, mask):
    mask[:] = True
    mask[3] = False


@dataclass(frozen=True, kw_only=True)
class Aim(playout.CompiledGame):
    """One step: name the goal that is shown, by two choices or by a number from -1 to 1."""

    continuous: bool = False

    def describe(self):
        view = Observation((3,))
        numbers = Role(view, playout.Continuous((-1.0,), (1.0,)), show_goal)
        choices = Role(view, Discrete(3, 4), show_goal, all_but_the_first_of_four)
        return Rules(
            state=record(goal="i1"),
            start=start_aiming,
            step=judge_numbers if self.continuous else judge_choices,
            role=numbers if self.continuous else choices,
            has_chance=True,
        )
