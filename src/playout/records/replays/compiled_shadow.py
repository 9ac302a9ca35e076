"""Plays one episode of a compiled game again, in the kernel that played it the first time."""

import math
from typing import Any

import numpy as np

from playout.common.errors import GameError
from playout.games.contract import CompiledGame
from playout.games.layout import Role
from playout.games.seats import IN_CHOICES, NOBODY
from playout.pools.board import STEPS_PER_ADVANCE
from playout.pools.compiled import CompiledPool
from playout.pools.kernel import Job
from playout.pools.pool import PoolOptions
from playout.records.replays.cameras import StateCamera
from playout.records.replays.film import Table
from playout.records.replays.origins import seated_players
from playout.records.replays.performance import OUT_OF_ACTIONS, RUNS_ON, Performance
from playout.records.replays.replay import Origin
from playout.records.replays.tape import Feeder, width_of

MAX_FRAMES = 20_000
MAX_SEAT_FRAMES = 4_000_000
"""A longer game, or one with more seats, gets its frames further apart."""
_REEL_BYTES = 2**21
_ONLY = np.zeros(1, np.int64)


class CompiledShadow(CompiledPool):
    def __init__(self, game: CompiledGame, *, debug: bool = False) -> None:
        options = PoolOptions(
            num_games=1, workers=0, keep_final=False, restart_at_once=False, debug=debug
        )
        super().__init__(game, options)
        state = game.state_dtype
        reel = np.zeros(min(max(_REEL_BYTES // state.itemsize, 2), STEPS_PER_ADVANCE), state)
        # An origin says who sat where, so seats are not drawn again.
        self.tables = self.tables._replace(reel=reel, shuffles_seats=False)
        self._width = max(map(width_of, self.roles))
        self._seatings: dict[tuple[Any, ...], np.ndarray] = {}

    def play(self, origin: Origin, tape: Table, camera: StateCamera | None = None) -> Performance:
        self._performance = performance = Performance(self._set_up(origin))
        self._camera, self._last_time, self._last_frame = camera, 0, -1
        self._interval = self._space_frames(origin.length)
        feeder, tables = Feeder(self, tape, performance.roles), self.tables
        ledger, filmed, clock = tables.ledgers[0], tables.filmed, tables.states["time"]
        try:
            while ledger["episodes"] == origin.episode:
                if not feeder.feed() or clock[0] > origin.length:
                    performance.stopped = RUNS_ON if clock[0] > origin.length else OUT_OF_ACTIONS
                    break
                if origin.resigned != NOBODY and feeder.is_spent:
                    self.resign(_ONLY, np.array([origin.resigned]))
                if filmed[0] == len(tables.reel):
                    self._develop(is_last=False)
                self._run(Job.ADVANCE, _ONLY)
                if ledger["logged"]:
                    performance.lives.append(tables.log[0, : ledger["logged"]].copy())
        except GameError as error:
            performance.failure = error
        self._develop(is_last=True)
        performance.length = int(clock[0])
        if performance.failure is not None and not ledger["fault"]:
            self._note_moves(tables.states)  # The step that raised reached no reel.
        if not (performance.stopped or performance.failure or feeder.is_spent):
            performance.stopped = "the game ends before the replay's actions do"
        if camera is not None:
            performance.film = camera.cut()
        return performance

    def _set_up(self, origin: Origin) -> list[Role]:
        """Make the origin's episode the next one, and return the role of each seat."""
        tables, seatings = self.tables, self._seatings.get((origin.seated, origin.players))
        if seatings is None:
            players = seated_players(self.game, origin, self.roles)
            seatings = np.zeros((max(players) + 1, self.seats), tables.seatings.dtype)
            for number, player in players.items():
                seatings[number] = self._seating(player)[0]
            self._seatings[origin.seated, origin.players] = seatings
        self.tables = tables._replace(seatings=seatings)
        for table in (tables.states, tables.ledgers, tables.accounts, tables.slots, tables.filmed):
            table.view(np.uint8)[:] = 0
        tables.ledgers["episodes"] = origin.episode
        self.seeds[0], self.streams[0], self.lineups[0] = origin.seed, origin.stream, origin.seated
        roles = seatings["role"][self.lineups[0], np.arange(self.seats)]
        return [self.roles[number] for number in roles.tolist()]

    def _space_frames(self, length: int) -> int:
        least = 1 if self._camera is None else self._camera.frame_time
        most = min(MAX_FRAMES, MAX_SEAT_FRAMES // self.seats)
        interval = least * max(math.ceil(length / least / most), 1)
        pauses = self._camera is not None and self._camera.pauses
        if pauses:
            self.tables.configs["pause_every"] = interval
        self.tables = self.tables._replace(may_pause=pauses)
        return interval

    def _develop(self, *, is_last: bool) -> None:
        """Empty the reel, which holds the state after each step."""
        states = self.tables.reel[: self.tables.filmed[0]]
        self.tables.filmed[0] = 0
        if not len(states):
            return
        self._note_moves(states)
        if self._camera is not None:
            frames = states["time"] // self._interval
            # Where every step has a frame, so has one that leaves a game's own clock as it was.
            is_due = (np.diff(frames, prepend=self._last_frame) != 0) | (self._interval == 1)
            is_due[-1] |= is_last
            self._last_frame = frames[-1]
            self._camera.shoot(states, np.flatnonzero(is_due))

    def _note_moves(self, states: np.ndarray) -> None:
        """A state shows the actions that led to it, which were chosen in the state before."""
        seats, clock = states["seats"], states["time"]
        at = steps, acting = np.nonzero(seats["acted"])
        times = np.append(self._last_time, clock[:-1])[steps]
        self._last_time = clock[-1]
        given = seats["action"][at]
        given = given if given.ndim == 2 else given[:, None]
        actions, sizes = np.zeros((len(steps), self._width)), np.full(len(steps), given.shape[1])
        actions[:, : given.shape[1]] = given
        if self.game.rules.most_choices and (several := given[:, 0] == IN_CHOICES).any():
            widths = np.array([width_of(role) for role in self._performance.roles])
            actions[several] = seats["choices"][steps[several], acting[several], : self._width]
            sizes[several] = widths[acting[several]]
        if len(steps):
            self._performance.moves.append((times, acting, seats["entity"][at], sizes, actions))
