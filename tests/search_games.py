"""Small games whose best play is known, and a solver for Connect Four."""

import functools
from dataclasses import dataclass

import playout
from playout import rule

SAFE, GAMBLE = 0, 1


@rule
def start_wager(state):
    playout.ask(state, 0)


@rule
def step_wager(state, config):
    """Take the safe sum, or roll a die. If it was shown, say whether it is odd; else guess."""
    action = state.seats[0].action
    if state.time == 1 and action[0] == GAMBLE:
        state.die = playout.randint(state.rng, 1, 6) if config.is_shown else 0
        playout.ask(state, 0)
        return
    die = state.die or playout.randint(state.rng, 1, 6)
    playout.earn(state, 0, 7 if state.time == 1 else 10 * (die % 2 == action[1]))
    playout.finish(state)


@rule
def observe_wager(state, seat, out):
    out[0] = state.die + 1


@dataclass(frozen=True, kw_only=True)
class Wager(playout.CompiledGame):
    """The gamble is worth 10 if the die is shown first, and otherwise 5; the safe sum is 7."""

    is_shown: bool = False
    hides: bool = False

    def describe(self):
        return playout.Rules(
            state=playout.record(die="i1"),
            config=playout.filled(playout.record(is_shown="?"), is_shown=self.is_shown),
            start=start_wager,
            step=step_wager,
            role=playout.Role(playout.Observation((1,)), playout.Discrete(2, 2), observe_wager),
            has_chance=True,
            has_hidden_information=self.hides,
        )


@rule
def start_heap(state, config):
    state.stones = config.stones
    playout.ask(state, 0)


@rule
def step_heap(state):
    taken = state.seats[state.mover].action + 1
    state.stones -= taken
    if state.stones == 0:
        playout.win(state, state.mover)
    if taken != 3:
        state.mover = 1 - state.mover
    playout.ask(state, state.mover)


@rule
def observe_heap(state, seat, out):
    out[state.stones] = 1


@rule
def legal_heap(state, seat, mask):
    for action in range(3):
        mask[action] = action < state.stones


@dataclass(frozen=True, kw_only=True)
class Heap(playout.CompiledGame):
    """Take up to three stones, and move again after taking three. The last stone wins."""

    players: str = "type=AI_NN;type=AI_RANDOM"
    stones: int = 10

    def describe(self):
        view = playout.Observation((16,))
        return playout.Rules(
            state=playout.record(stones="i1", mover="i1"),
            config=playout.filled(playout.record(stones="i1"), stones=self.stones),
            start=start_heap,
            step=step_heap,
            role=playout.Role(view, playout.Discrete(3), observe_heap, legal_heap),
            seats=2,
            takes_turns=True,
            has_winner=True,
        )


@functools.cache
def heap_results(stones):
    """Return what each action leads to for the mover, under perfect play."""
    return [
        1 if taken == stones else max(heap_results(stones - taken)) * (1 if taken == 3 else -1)
        for taken in range(1, min(stones, 3) + 1)
    ]


def has_four(discs):
    pairs = {step: discs & (discs >> step) for step in (1, 6, 7, 8)}
    return any(pair & (pair >> 2 * step) for step, pair in pairs.items())


def drop(own, other, column):
    """Bit 7 * column + row is a disc. Return the mover's discs, or None for a full column."""
    taken = own | other
    return None if taken >> (7 * column + 5) & 1 else own | (taken + (1 << 7 * column)) & ~taken


@functools.cache
def four_results(own, other):
    """Return what each open column leads to for the mover, under perfect play."""
    after = {column: drop(own, other, column) for column in range(7)}
    return {
        column: 1 if has_four(discs) else -max(four_results(other, discs).values(), default=0)
        for column, discs in after.items()
        if discs is not None
    }
