"""What the RTS games share around the engine: when players decide, and when time runs out."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from playout.games.rts.engine import is_jammed, play_tick
from playout.games.rts.fog import look_around
from playout.games.rts.space import file_bodies
from playout.games.rts.world import SIDES
from playout.games.rule import Record, rule
from playout.games.seats import ask, finish

Rule = Callable[..., Any]


class Rulebook(NamedTuple):
    """The rules that differ from game to game."""

    set_up: Rule
    """(state, config, scratch) places the first units, and sets `tick` to when it did so."""
    decide: Rule
    """(state, config, scratch, side) turns the side's action into orders."""
    after_tick: Rule
    """(state, config, scratch) acts on the tick's arrivals and deaths, and names a winner."""
    before_decision: Rule
    """(state, config, side) pays the side what it has earned since its last decision."""
    time_is_up: Rule
    """(state) ends the game at `max_tick`."""


@functools.cache
def start_and_step(rulebook: Rulebook, remember: Rule) -> tuple[Rule, Rule]:
    """Return a game's two rules. `remember(state, config, side)` is told of each decision."""
    set_up, decide, after_tick, before_decision, time_is_up = rulebook

    @rule
    def play_until(state: Record, config: Record, scratch: Record, until: int) -> None:
        while state.tick < until:
            play_tick(state, config, scratch)
            after_tick(state, config, scratch)
            state.time = state.tick
            if not state.ending and is_jammed(state):
                finish(state)
            elif not state.ending and state.tick >= config.max_tick:
                time_is_up(state)
            if state.ending:
                return
            state.tick += 1
        state.time = state.tick
        for side in range(SIDES):
            if state.tick % state.seats[side].player.fs == 0:
                look_around(state, config, side)
                before_decision(state, config, side)
                ask(state, side)

    @rule
    def start(state: Record, config: Record, scratch: Record) -> None:
        file_bodies(state, scratch)
        set_up(state, config, scratch)
        until = next_stop(state, config)
        state.tick += 1
        play_until(state, config, scratch, until)

    @rule
    def step(state: Record, config: Record, scratch: Record) -> None:
        """Issue the players' decisions, then play ticks until the next decision or the end."""
        file_bodies(state, scratch)
        for side in range(SIDES):
            if state.seats[side].acted:
                remember(state, config, side)
        for side in range(SIDES):
            if state.seats[side].acted:
                decide(state, config, scratch, side)
        play_until(state, config, scratch, next_stop(state, config))

    return start, step


@rule(inline=True)
def next_stop(state: Record, config: Record) -> int:
    first, second = state.seats[0].player.fs, state.seats[1].player.fs
    until = min(next_multiple(state.tick, first), next_multiple(state.tick, second))
    return min(until, next_multiple(state.tick, config.pause_every or first))


@rule(inline=True)
def next_multiple(tick: int, frame_skip: int) -> int:
    return (tick // frame_skip + 1) * frame_skip
