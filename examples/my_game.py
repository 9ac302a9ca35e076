"""A game in one file. Try `playout check examples/my_game.py:Pig`, then `train` and `eval`."""

from dataclasses import dataclass
from typing import Annotated

import playout
from playout import rule

ROLL, HOLD = 0, 1
ACTIONS = playout.Discrete(2, names=("roll", "hold"))

STATE = playout.record(scores=("i2", 2), at_stake="i2", mover="i1")
CONFIG = playout.record(goal="i2")


@rule
def start(state):
    playout.ask(state, state.mover)


@rule
def step(state, config):
    rolls = state.seats[state.mover].action == ROLL
    die = playout.randint(state.rng, 1, 6) if rolls else 0
    if die > 1:
        state.at_stake += die
        if state.scores[state.mover] + state.at_stake >= config.goal:
            playout.win(state, state.mover)
    else:
        state.scores[state.mover] += 0 if rolls else state.at_stake
        state.at_stake = 0
        state.mover = 1 - state.mover
    playout.ask(state, state.mover)


@rule
def observe(state, seat, out, config):
    out[0] = state.scores[seat] / config.goal
    out[1] = state.scores[1 - seat] / config.goal
    out[2] = state.at_stake / config.goal


@rule
def legal(state, seat, mask):
    mask[ROLL] = True
    mask[HOLD] = state.at_stake > 0


@rule
def hold_at_ten(state, seat, rng):
    state.seats[seat].action = HOLD if state.at_stake >= 10 else ROLL


@dataclass(frozen=True, kw_only=True)
class Pig(playout.CompiledGame):
    """Roll a die as often as you dare: a 1 loses what this turn has gathered."""

    players: str = "type=AI_NN;type=AI_CAUTIOUS"
    goal: Annotated[int, playout.Range(1, 1000)] = 50
    """The score that wins."""

    def describe(self):
        return playout.Rules(
            state=STATE,
            config=playout.filled(CONFIG, goal=self.goal),
            start=start,
            step=step,
            role=playout.Role(playout.Observation((3,)), ACTIONS, observe, legal),
            seats=2,
            scripts={"AI_CAUTIOUS": hold_at_ten},
            takes_turns=True,
            has_winner=True,
            has_chance=True,
        )

    def draw(self, state, canvas):
        canvas.width, canvas.height = 12, 5
        for seat, colour in enumerate(("#2f6fde", "#e0523f")):
            y, banked = 1 + 2 * seat, state.scores[seat]
            hoped = min(banked + state.at_stake * (seat == state.mover), self.goal)
            for points, shade in ((self.goal, "#e4e0d4"), (hoped, "#efb526"), (banked, colour)):
                canvas.box(2, y, 9 * points / self.goal, 1, shade)
            canvas.label(1, y + 0.5, str(banked), colour, 0.8)
