"""One game that does all that is awkward for a GPU, and that can be made to fail."""

import math
from dataclasses import dataclass

import numpy as np

import playout
from playout import Discrete, Observation, Role, Rules, ask, earn, record, rule

CONFIG = record(trouble="i8", after="i8", wait="i8", bonus="f8")
TROUBLES = ("none", "raises", "divides", "no_action", "silent", "trusts_scratch")
PAIR = record(low="f4", high="f4")
VIEW = record(grid=("i1", (2, 3)), pair=("f4", 2), inner=(record(flag="?", count="i2"), 2))
TABLE = np.arange(20_000) % 7  # More than a GPU's constant memory holds.


@rule
def middle(values) -> np.ndarray:
    return values[1:3]


@rule
def start(state):
    state.length = playout.randint(state.rng, 1, 6)
    ask(state, 1)


@rule
def step(state, config, scratch):
    state.marks[state.time % 4] += TABLE[playout.randint(state.rng, 0, len(TABLE) - 1)]
    state.level = (
        np.sqrt(np.abs(state.level)) * 0.7
        + np.floor(state.level) / 9
        + playout.uniform(state.rng, -3.0, 3.0)
    )
    for seat in range(2):
        if state.seats[seat].acted:
            action = state.seats[seat].action
            earn(state, seat, action[0] * 0.5 - action[1] + config.bonus)
            earn(state, 1 - seat, middle(state.marks)[math.floor(state.level) % 2])
    is_due = state.seats[0].game_counter >= config.after
    if is_due and config.trouble == 1:
        raise ValueError("on purpose")
    if is_due and config.trouble == 2:
        state.marks[0] = 1 // (config.trouble - 2)
    if config.trouble == 5:
        scratch.left += 1
        state.marks[0] = scratch.left
    is_silent = is_due and config.trouble == 4
    ask(state, 1 if state.time < config.wait or is_silent else state.time % 2)
    if state.time >= state.length + config.wait and not is_silent:
        if state.length % 2:
            playout.truncate(state)
        else:
            playout.win(state, state.marks[1] % 2)


@rule
def observe(state, seat, out):
    cells = out.grid[:].reshape(6)
    cells[state.time % 6] = math.ceil(state.level)
    pair = out.pair[:].view(PAIR)[0]
    pair.low, pair.high = state.level, state.marks[seat]
    out.inner[1].flag, out.inner[0].count = state.time % 2 == 0, state.length


@rule
def legal(state, seat, mask, config):
    if config.trouble != 3 or state.seats[0].game_counter < config.after:
        mask[:] = True
        mask[state.time % 3] = False


@rule
def timid(state, seat, rng):
    state.seats[seat].action[0], state.seats[seat].action[1] = (state.time + 1) % 3, 0


@dataclass(frozen=True, kw_only=True)
class Awkward(playout.CompiledGame):
    """Seat 1 moves first, and `wait` times more. Some episodes end before seat 0 is asked."""

    players: str = "type=AI_NN;type=AI_RANDOM"
    trouble: str = "none"
    after: int = 30
    """The episode from which there is trouble."""
    wait: int = 0
    bonus: float = 0.0

    def describe(self):
        settings = {"after": self.after, "wait": self.wait, "bonus": self.bonus}
        return Rules(
            state=record(length="i2", marks=("i4", 4), level="f8"),
            config=playout.filled(CONFIG, trouble=TROUBLES.index(self.trouble), **settings),
            scratch=record(left="i4"),
            start=start,
            step=step,
            role=Role(Observation((), VIEW), Discrete(3, 2), observe, legal),
            seats=2,
            scripts={"AI_TIMID": timid},
            has_winner=True,
            has_chance=True,
        )
