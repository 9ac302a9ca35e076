"""The little that playouts and search are told about good play."""

import numpy as np

from playout.games.go.board import (
    EDGE,
    action_of,
    diagonals,
    in_atari,
    neighbours,
    opponent_of,
    pass_of,
)
from playout.games.go.laws import Verdict, black_lead, judge_move
from playout.games.random import randint
from playout.games.rule import Record, rule


@rule(inline=True)
def is_own_eye(state: Record, point: int, colour: int) -> bool:
    """Whether an empty point is walled in by `colour`, and the opponent cannot make it false."""
    is_walled = True
    for beside in neighbours(state, point):
        is_walled &= (state.stones[beside] == colour) | (state.stones[beside] == EDGE)
    if not is_walled:
        return False
    hostile, is_on_edge = 0, False
    for corner in diagonals(state, point):
        hostile += state.stones[corner] == opponent_of(colour)
        is_on_edge |= state.stones[corner] == EDGE
    return hostile + is_on_edge < 2


@rule
def light(state: Record, seat: int, rng: Record, config: Record, scratch: Record) -> None:
    """Play uniformly among the legal moves that fill no own eye, and pass if there is none."""
    colour, candidates = seat + 1, scratch.region
    for place in range(len(state.empties)):
        candidates[place] = state.empties[place]
    for last in range(state.empty_count - 1, -1, -1):
        place = randint(rng, 0, last)
        point, candidates[place] = candidates[place], candidates[last]
        if is_own_eye(state, point, colour):
            continue
        if judge_move(state, config, point, colour) == Verdict.LEGAL:
            state.seats[seat].action = action_of(state, point)
            return
    state.seats[seat].action = pass_of(state)


@rule
def prune(state: Record, seat: int, mask: np.ndarray, config: Record, scratch: Record) -> None:
    """Fill no own eye. Pass if that wins at once, and not if the opponent's pass would then win."""
    lead = black_lead(state, config, scratch) * (1 - 2 * seat)
    wins_at_once, has_move = state.passes > 0 and lead > 0, False
    for place in range(state.empty_count):
        point = state.empties[place]
        action = action_of(state, point)
        if wins_at_once or (is_own_eye(state, point, seat + 1) and not saves(state, point)):
            mask[action] = False
        has_move |= mask[action]
    mask[pass_of(state)] = lead >= 0 or state.passes > 0 or not has_move


@rule(inline=True)
def saves(state: Record, eye: int) -> bool:
    """Whether filling an eye would join a chain in atari to one that is not."""
    threatened = safe = False
    for beside in neighbours(state, eye):
        if state.stones[beside] != EDGE:
            threatened |= in_atari(state, beside)
            safe |= not in_atari(state, beside)
    return threatened and safe
