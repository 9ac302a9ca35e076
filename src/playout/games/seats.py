"""The fields that Playout adds to every game's record, and the verbs that rules set them with."""

from enum import IntEnum

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.random import RNG
from playout.games.records import fields_of, record
from playout.games.rule import Record, rule

NOBODY = -1
IN_CHOICES = -1
"""A seat's `action`, where its decision is in its `choices`."""


class Ending(IntEnum):
    """How a life or an episode ended. These are bits: as in Gymnasium, both can be set."""

    NONE = 0
    TERMINAL = 1
    TRUNCATED = 2


def full_state(
    own: np.dtype, *, seats: int, action: np.dtype, player: np.dtype, most_choices: int = 0
) -> np.dtype:
    """Return a game's `own` record with Playout's fields added."""
    seat = record(
        action=action,  # What the seat chose; valid in `step` if `must_act` was set before it.
        **({"choices": ("i8", (most_choices,))} if most_choices else {}),
        reward="f8",  # Earned during the current step.
        entity="i8",  # Which life of this episode has the seat.
        game_counter="i4",  # Episodes that this game has finished.
        population="i2",
        alive="?",
        must_act="?",
        acted="?",  # Whether `action` is a fresh choice for the current step.
        ending="u1",
        player=player,  # The seated player's settings, such as its frame skip.
    )
    added = {
        "rng": RNG,
        "time": "i8",  # Steps so far; a game with its own clock overwrites it in `step`.
        "births": "i8",
        "overflows": "i4",  # Rules add 1 whenever a fixed capacity is full.
        "winner": "i2",
        "ending": "u1",
        "seats": (seat, (seats,)),
    }
    if taken := added.keys() & fields_of(own).keys():
        raise PlayoutError(f"Playout adds the field {min(taken)!r} to every state; rename yours.")
    return record(**added, **fields_of(own))


@rule(inline=True)
def ask(state: Record, seat: int) -> None:
    """Say that `seat` must choose an action before the next step."""
    state.seats[seat].must_act = True


@rule(inline=True)
def earn(state: Record, seat: int, reward: float) -> None:
    state.seats[seat].reward += reward


@rule(inline=True)
def finish(state: Record) -> None:
    """End the episode by its rules. Unless `win` has named a winner, it is a draw."""
    state.ending |= Ending.TERMINAL.value


@rule(inline=True)
def truncate(state: Record) -> None:
    """End the episode because a limit was reached, although play could have gone on."""
    state.ending |= Ending.TRUNCATED.value


@rule
def win(state: Record, winner: int) -> None:
    """End the episode: `winner` earns 1 and every other seat -1."""
    for seat in range(len(state.seats)):
        earn(state, seat, 1.0 if seat == winner else -1.0)
    state.winner = winner
    finish(state)


@rule
def spawn(state: Record, population: int) -> int:
    """Begin a life in the first vacant seat and return it, or NOBODY if there is none."""
    for seat in range(len(state.seats)):
        if is_vacant(state, seat):
            spawn_at(state, seat, population)
            return seat
    state.overflows += 1
    return NOBODY


@rule(inline=True)
def is_vacant(state: Record, seat: int) -> bool:
    """A seat whose agent died in this step is not vacant yet: its last observation is still due."""
    return not state.seats[seat].alive and state.seats[seat].ending == Ending.NONE


@rule(inline=True)
def spawn_at(state: Record, seat: int, population: int) -> None:
    """Begin a life in a vacant seat of the game's own choice. NOBODY counts as an overflow."""
    if not 0 <= seat < len(state.seats):
        state.overflows += 1
        return
    newborn = state.seats[seat]
    newborn.alive, newborn.population, newborn.entity = True, population, state.births
    state.births += 1


@rule(inline=True)
def die(state: Record, seat: int) -> None:
    """End the life in `seat`, while the episode goes on."""
    if state.seats[seat].alive:
        state.seats[seat].alive = False
        state.seats[seat].ending = Ending.TERMINAL.value


@rule(inline=True)
def begin_step(state: Record) -> None:
    """Turn the last step's requests into this step's choices. Playout calls this, not rules."""
    state.time += 1
    for index in range(len(state.seats)):
        seat = state.seats[index]
        seat.acted = seat.must_act and seat.alive
        seat.must_act = False
        seat.reward = 0.0
        seat.ending = Ending.NONE.value
