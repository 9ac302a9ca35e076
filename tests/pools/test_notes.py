from dataclasses import dataclass

import pytest

import playout
from playout import rule


@rule
def start(state):
    playout.spawn_at(state, playout.NOBODY, 0)


@rule
def step(state, config):
    """One life after another, each of one step."""
    if state.seats[0].alive and not config.squats:
        playout.die(state, 0)
    else:
        playout.spawn_at(state, 0, 0)
    if state.time == 20:
        playout.finish(state)


@rule
def note(state, seat, out):
    out.marks += 1


@rule
def observe(state, seat, out):
    out[0] = 1


@dataclass(frozen=True, kw_only=True)
class Mayflies(playout.CompiledGame):
    players: str = "type=AI_RANDOM"
    squats: bool = False

    def describe(self):
        return playout.Rules(
            state=playout.record(unused="u1"),
            config=playout.filled(playout.record(squats="?"), squats=self.squats),
            start=start,
            step=step,
            notes=playout.record(marks="i4"),
            note=note,
            role=playout.Role(playout.Observation((1,)), playout.Discrete(2), observe),
            populations=1,
        )


def test_each_lifes_notes_start_as_zeros_and_a_seat_that_is_none_is_counted():
    lives = playout.tournament(Mayflies(), num_eval=1).lives
    assert lives["marks"].tolist() == lives["overflows"].tolist() == [1] * 10


def test_a_birth_in_a_taken_seat_is_an_error():
    with pytest.raises(playout.PlayoutError, match="seat 0, which was not vacant"):
        playout.evaluate(Mayflies(squats=True), num_eval=1)
