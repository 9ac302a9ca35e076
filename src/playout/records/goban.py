"""Any Go position, reached by a list of events: moves of either colour, and set-up stones."""

import dataclasses
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from playout.compiler.build import build
from playout.games.go.board import (
    MAX_MOVES,
    clear_board,
    find_chains,
    is_stone,
    pass_of,
    point_of,
)
from playout.games.go.game import Go, step
from playout.games.go.laws import Verdict, black_lead, judge_move, remember_position
from playout.games.layout import Role
from playout.games.players import AI_NN
from playout.games.records import as_table, record
from playout.games.rule import Record, rule
from playout.games.seats import NOBODY, begin_step
from playout.pools import dispatch
from playout.pools.compiled import with_bytes

EVENT = record(action="i2", colour="i1", is_move="?")
"""Without `is_move`, the point is set to `colour`, which may be EMPTY."""


class Flaw(IntEnum):
    """What can be wrong with a list of events, besides the verdicts on a move."""

    TOO_LONG = len(Verdict)
    CAPTURED_SET_UP = len(Verdict) + 1


REASONS = {
    Verdict.OCCUPIED: "the point is occupied",
    Verdict.SUICIDE: "it is suicide",
    Verdict.REPETITION: "it repeats an earlier position",
    Flaw.TOO_LONG: f"the game has more than {MAX_MOVES:,} moves",
    Flaw.CAPTURED_SET_UP: "a set-up stone has no liberty",
}

REQUEST = record(first="i8", stop="i8", to_move="i1", row="i8", flaw="u1", moves="i2", lead="f8")
"""Replay `events[first:stop]`. The last three fields are the answer."""


class Work(NamedTuple):
    states: np.ndarray  # [2]: the position, and zeros.
    configs: np.ndarray  # [1]
    scratch: np.ndarray  # [1]


@rule
def give_turn(state: Record, config: Record, colour: int, was_set_up: bool) -> int:
    """Let `colour` move next, also after two passes. Return the flaw of a set-up, if it has one."""
    if was_set_up:
        find_chains(state)
        for point in range(len(state.stones)):
            if is_stone(state.stones[point]) and state.chains[state.head[point]].contacts == 0:
                return Flaw.CAPTURED_SET_UP.value
    if was_set_up or state.mover != colour - 1:
        state.mover, state.ko = colour - 1, 0
        remember_position(state, config)
    state.ending, state.winner = 0, NOBODY
    for seat in range(len(state.seats)):
        state.seats[seat].alive, state.seats[seat].must_act = True, seat == state.mover
    return Verdict.LEGAL.value


@rule
def replay(work: Work, events: np.ndarray, to_move: int) -> int:
    """Bring `work.states[0]` as far as the events are legal, and return what stopped it."""
    work.states[0] = work.states[1]
    state, config, was_set_up = work.states[0], work.configs[0], True
    clear_board(state)
    for event in events:
        if not event.is_move:
            point = point_of(state, event.action)
            state.stones[point], state.placed_at[point] = event.colour, state.move_count
            was_set_up = True
            continue
        flaw = give_turn(state, config, event.colour, was_set_up)
        if not flaw and state.move_count == MAX_MOVES:
            flaw = Flaw.TOO_LONG.value
        if not flaw and event.action != pass_of(state):
            flaw = judge_move(state, config, point_of(state, event.action), event.colour)
        if flaw:
            return flaw
        state.seats[state.mover].action, was_set_up = event.action, False
        begin_step(state)
        step(state, config, work.scratch[0])
    return give_turn(state, config, to_move, was_set_up)


class Replayer:
    """Serves REQUESTs. Each thread needs its own `work`."""

    def __init__(self, game: Go, role: Role) -> None:
        self._game = dataclasses.replace(game, list_file="", players=f"type={AI_NN}")
        show, allow = dispatch.observer(role, 0), dispatch.masker(role, 0)

        @rule
        def serve(
            requests: np.ndarray, events: np.ndarray, work: Work, views: tuple, masks: tuple
        ) -> None:
            for request in requests:
                state, config, scratch = work.states[0], work.configs[0], work.scratch[0]
                request.flaw = replay(work, events[request.first : request.stop], request.to_move)
                request.moves = state.move_count
                if not request.flaw:
                    request.lead = black_lead(state, config, scratch)
                    show(views, request.row, state, state.mover, config, scratch)
                    allow(masks, request.row, state, state.mover, config, scratch)

        self.s = np.zeros((1, *role.observation.shape), role.observation.dtype)
        self.legal = np.zeros((1, role.action.mask_width), np.bool_)
        arrays = (np.zeros(1, REQUEST), np.zeros(1, EVENT), self.new_work())
        example = (*arrays, (with_bytes(self.s),), (self.legal,))
        self._kernel = build(serve, example, title="Go's records")

    def new_work(self) -> Work:
        rules = self._game.rules
        configs = as_table(rules.config)
        return Work(np.zeros(2, self._game.state_dtype), configs, np.zeros(1, rules.scratch))

    def serve(
        self,
        requests: np.ndarray,
        events: np.ndarray,
        work: Work,
        out: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """Write each position's planes and mask into its `row` of `out`, by default into ours."""
        s, legal = out or (self.s, self.legal)
        self._kernel(requests, events, work, (with_bytes(s),), (legal,))


@dataclasses.dataclass(frozen=True)
class Position:
    states: np.ndarray
    """[1] the game's record."""
    s: np.ndarray
    legal: np.ndarray
    lead: float
    """Black's, by area, with komi."""
    flaw: str
    """Why the events could not all be played, or empty. The rest is then not valid."""

    @property
    def stones(self) -> np.ndarray:
        """[column, row] colours."""
        size = self.s.shape[-1]
        return self.states[0]["stones"].reshape(size + 2, size + 2)[1:-1, 1:-1]


class Goban:
    """One position at a time, under the rules and planes of `game`."""

    def __init__(self, game: Go) -> None:
        self._replayer = Replayer(game, game.role_of(0, game.lineup()[0]))

    def position(
        self, events: Sequence[tuple[int, int, bool]] | np.ndarray, to_move: int
    ) -> Position:
        replayer, work = self._replayer, self._replayer.new_work()
        requests = np.array([(0, len(events), to_move, 0, 0, 0, 0)], REQUEST)
        replayer.serve(requests, np.array(events, EVENT), work)
        flaw, lead = REASONS.get(requests["flaw"][0], ""), float(requests["lead"][0])
        return Position(work.states[:1], replayer.s[0].copy(), replayer.legal[0].copy(), lead, flaw)
