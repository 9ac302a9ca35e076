"""The little that playouts and search are told about good play."""

import numpy as np

from playout.games.go.board import (
    EDGE,
    EMPTY,
    NOWHERE,
    action_of,
    are_one_point,
    diagonals,
    in_atari,
    neighbours,
    opponent_of,
    pass_of,
)
from playout.games.go.laws import Verdict, black_lead, is_first_of_its_chain, judge_move
from playout.games.random import randint
from playout.games.rule import Record, rule

ANY_SACRIFICE = -1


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
    count = list_empties(state, scratch)
    choose(
        state, seat, draw_sound_move(state, config, seat + 1, rng, scratch, count, ANY_SACRIFICE)
    )


@rule(inline=True)
def list_empties(state: Record, scratch: Record) -> int:
    for place in range(len(state.empties)):
        scratch.region[place] = state.empties[place]
    return int(state.empty_count)


@rule(inline=True)
def choose(state: Record, seat: int, point: int) -> None:
    state.seats[seat].action = pass_of(state) if point == NOWHERE else action_of(state, point)


@rule(inline=True)
def draw_sound_move(
    state: Record,
    config: Record,
    colour: int,
    rng: Record,
    scratch: Record,
    count: int,
    sacrifice: int,
) -> int:
    """Draw from the first `count` of `scratch.region`, or return NOWHERE if none is sound.

    A sound move is legal, fills no own eye, and puts at most `sacrifice` own stones in atari.
    """
    candidates = scratch.region
    for last in range(count - 1, -1, -1):
        place = randint(rng, 0, last)
        point, candidates[place] = int(candidates[place]), candidates[last]
        if is_own_eye(state, point, colour):
            continue
        if sacrifice != ANY_SACRIFICE and stones_given_up(state, point, colour) > sacrifice:
            continue
        if judge_move(state, config, point, colour) == Verdict.LEGAL:
            return point
    return NOWHERE


@rule(inline=True)
def stones_given_up(state: Record, point: int, colour: int) -> int:
    """Return the size of the move's chain if it captures nothing and has under two liberties."""
    size, contacts, total, squares = 1, 0, 0, 0
    for side, beside in enumerate(neighbours(state, point)):
        there = state.stones[beside]
        if there == EMPTY:
            contacts, total, squares = contacts + 1, total + beside, squares + beside * beside
        elif there == colour:
            contacts, total, squares = contacts - 1, total - point, squares - point * point
            if is_first_of_its_chain(state, point, side):
                chain = state.chains[state.head[beside]]
                size, contacts = size + chain.size, contacts + chain.contacts
                total, squares = total + chain.total, squares + chain.squares
        elif there == opponent_of(colour) and in_atari(state, beside):
            return 0
    return size if are_one_point(contacts, total, squares) else 0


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
