"""The pool interface over Atari games."""

import contextlib
import math
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.atari.game import AtariGame
from playout.games.players import AI_RANDOM
from playout.games.seats import Ending
from playout.pools.atari.console import KEEP_SEED, Console
from playout.pools.board import EPISODE, Board, Indices, logged_episodes
from playout.pools.pool import Pool, PoolOptions, Snapshot, usable_cores
from playout.pools.seeds import SEED_RANGE, derived_seed

MAX_GAMES = 2048
"""Each game is a thread, and the emulator aborts the process if the system refuses one."""
_DERIVED = -2
_NO_COPIES = (
    "ale-py's vector interface cannot copy an emulator, and a restored one would show a stale "
    "screen and draw other sticky actions."
)


class AtariPool(Pool):
    """A send steps each game once, or starts it. Results reach the board when they are received."""

    game: AtariGame

    def __init__(self, game: AtariGame, options: PoolOptions) -> None:
        super().__init__(game, options)
        count, (role,) = options.num_games, self.roles
        if count > MAX_GAMES:
            raise PlayoutError(f"num_games must be at most {MAX_GAMES:,} for Atari, not {count:,}.")
        self.board = Board(self.roles, count, seats=1)
        self._sheet, self._rows = self.board.sheets[role], self.board.slots
        self._sheet.legal[:] = True
        if "lives" in options.extra_keys:
            self._sheet.extras["lives"] = np.zeros(count, np.int64)
        self._bound = game.reward_clip if game.reward_clip > 0 else math.inf
        self._finished = np.zeros(count, np.int64)
        self._log, self._logged = np.zeros((count, 1), EPISODE), np.zeros(count, np.int64)
        self._next_seeds = [_DERIVED] * count
        self._is_between_lives = [False] * count
        self._jobs: deque[tuple[Indices, list[int], list[int]]] = deque()
        self._steps, self._busy, self._busy_since = 0, 0.0, 0.0
        # With a worker for each core, the system shares the cores out; else games wait their turn.
        # A cluster's workers share theirs too, as to wake each game in turn would halve their rate.
        shares_cores = options.worker_count >= usable_cores() or options.game_ids is not None
        self._at_once = count if shares_cores else max(options.worker_count, 1)
        self._closed_because: str | None = None
        self._process = os.getpid()
        with ThreadPoolExecutor(1, initializer=_yield_to_the_caller) as maker:
            self._consoles = list(maker.map(Console, [game] * count))

    @property
    def busy_seconds(self) -> float:
        """The emulators' threads are not ours to time: this is all the other threads' time."""
        return self._busy + (_other_threads_time() - self._busy_since if self._jobs else 0.0)

    def send(self, games: Indices) -> None:
        self._check_open()
        stepping = [
            game
            for game in games.tolist()
            if self._consoles[game].is_running and not self._is_between_lives[game]
        ]
        actions = self._checked_actions(stepping)
        with self._closing_on_interruption():
            if not self._jobs:
                self._busy_since = _other_threads_time()
            self._jobs.append((games, stepping, actions))
            if self._at_once == self.num_games:
                self._begin(stepping, actions)

    def receive(self) -> Indices:
        with self._closing_on_interruption():
            games, stepping, actions = self._jobs.popleft()
            self.infos, self._logged[games] = [], 0
            for name in ("closes", "asks", "answered"):
                self._rows[name][games] = False
            for first in range(0, len(stepping), self._at_once):
                turn = slice(first, first + self._at_once)
                if self._at_once < self.num_games:
                    self._begin(stepping[turn], actions[turn])
                self._finish(stepping[turn])
            self._ask(games, stepping)
            if not self._jobs:
                self._busy += _other_threads_time() - self._busy_since
        return games

    def episodes(self, games: Indices) -> np.ndarray:
        return logged_episodes(self._log, self._logged, games)

    def finished_episodes(self) -> np.ndarray:
        return self._finished

    def time_played(self) -> int:
        return self._steps

    def abandon(self, games: Indices) -> None:
        """A game that waits between two lives goes on with the next, unless it is given a seed."""
        self._check_open()
        for game in games.tolist():
            console, row = self._consoles[game], self._rows[game]
            row["closes"] = row["asks"] and row["seq"] > 0
            row["asks"] = row["answered"] = False
            if row["closes"]:
                row["ending"] = Ending.TRUNCATED
                self._sheet.final_s[game] = console.frames
            if console.is_running and not self._is_between_lives[game]:
                console.is_running = False
                self._finished[game] += 1

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        """As in ale-py's own environment, the emulator gets the very seed."""
        super().reseed(games, seeds)
        for game, seed in zip(games.tolist(), seeds, strict=True):
            if seed is not None:
                self._next_seeds[game] = seed if seed < SEED_RANGE else _DERIVED
                self._consoles[game].is_running = self._is_between_lives[game] = False
                self._finished[game] = 0

    def call(self, games: Indices, name: str, call: tuple[tuple, dict] | None) -> list[Any]:
        if name != "render":
            raise AttributeError(f"The games of {self.game.title} have no {name!r}.")
        newest = np.array([self._consoles[game].frames[-1] for game in games])
        return list(newest if self.game.colour else newest[..., None].repeat(3, axis=-1))

    def set_attribute(self, games: Indices, name: str, values: Sequence[Any]) -> None:
        raise AttributeError(f"{name!r} cannot be set on the games of {self.game.title}.")

    def snapshot(self, games: Indices) -> Snapshot:
        raise PlayoutError(f"{self.game.title} cannot be copied: {_NO_COPIES}")

    def check_snapshot(self, games: Indices, snapshot: Snapshot) -> None:
        raise PlayoutError(f"{self.game.title} cannot be restored: {_NO_COPIES}")

    def close(self) -> None:
        self._closed_because = self._closed_because or "These games are closed."
        self._consoles = []  # Each waits for its thread as it goes.

    def _checked_actions(self, games: list[int]) -> list[int]:
        actions, count = self._sheet.replies["a"][games].tolist(), self._sheet.legal.shape[1]
        for game, action in zip(games, actions, strict=True):
            if not 0 <= action < count:
                raise PlayoutError(
                    f"Game {game} got action {action}; they run from 0 to {count - 1}."
                )
        return actions

    def _begin(self, games: list[int], actions: list[int]) -> None:
        for game, action in zip(games, actions, strict=True):
            played = self._consoles[game].begin_step(action)
            if self.options.is_shadow:  # A replay lists what was really played.
                self._sheet.replies["a"][game] = played

    def _finish(self, games: list[int]) -> None:
        """Wait for the steps of `games`, and close their rows."""
        # The last is waited for first, so that the caller sleeps once and not for each game.
        results = [self._consoles[game].finish_step() for game in reversed(games)]
        (rewards, endings), rows = np.array(results[::-1]).T, self._rows
        played = np.array(games)
        rows["r"][played] = np.clip(rewards, -self._bound, self._bound)
        rows["ending"][played], rows["closes"][played] = endings, True
        rows["seq"][played] += 1
        self._steps += len(games)
        for game in played[endings != 0].tolist():
            self._end_life(game)

    def _end_life(self, game: int) -> None:
        console, row = self._consoles[game], self._rows[game]
        self._sheet.final_s[game] = console.frames
        self._is_between_lives[game] = console.is_running
        info: dict[str, Any] = {"lives": console.lives}
        if not console.is_running:
            whose = {"id": game, "game_counter": row["game_counter"], "player": row["player"]}
            for name, value in (whose | console.result()).items():
                self._log[name][game] = value
            self._logged[game] = 1
            self._finished[game] += 1
            info |= {"score": float(console.score), "length": console.steps}
        if self.options.keep_info:
            self.infos.append(
                (game, "final_info" if self.options.restart_at_once else "info", info)
            )

    def _ask(self, games: Indices, stepped: list[int]) -> None:
        """Begin the next game or life where one is due, and ask for the decisions."""
        playing = games.tolist()
        if not self.options.restart_at_once:
            ended = {game for game in stepped if self._rows["ending"][game]}
            playing = [game for game in playing if game not in ended]
        self._start([game for game in playing if not self._consoles[game].is_running])
        asking = []
        for game in playing:
            console = self._consoles[game]
            if self._is_between_lives[game]:
                self._is_between_lives[game], self._rows["seq"][game] = False, 0
                self._rows["entity"][game] += 1
            if console.is_running and not console.is_random:
                self._sheet.s[game] = console.frames
                asking.append(game)
        self._rows["asks"][asking] = True
        if "lives" in self._sheet.extras:
            self._sheet.extras["lives"][asking] = [self._consoles[game].lives for game in asking]
        if self.options.keep_info:
            self.infos += [(game, "info", {"lives": self._consoles[game].lives}) for game in asking]

    def _start(self, games: list[int]) -> None:
        games = [game for game in games if self._finished[game] < self.max_episodes[game]]
        if len(games) > 1 and self.options.worker_count > 1:  # A seed takes 0.1 s to set.
            with ThreadPoolExecutor(self.options.worker_count) as threads:
                list(threads.map(self._start_one, games))
        else:
            for game in games:
                self._start_one(game)

    def _start_one(self, game: int) -> None:
        key = [self.seeds.item(game), self.streams.item(game), self._finished.item(game)]
        seed, self._next_seeds[game] = self._next_seeds[game], KEEP_SEED
        row, player = self._rows[game], self.lineups[game, 0]
        row["seq"], row["entity"], row["game_counter"], row["player"] = 0, 0, key[2], player
        self._consoles[game].start(
            derived_seed(*key) if seed == _DERIVED else seed,
            key,
            is_random=self.players[player].type == AI_RANDOM,
        )

    def _check_open(self) -> None:
        if os.getpid() != self._process:
            raise PlayoutError("Atari games do not survive a fork: open them in the new process.")
        if self._closed_because is not None:
            raise PlayoutError(self._closed_because)

    @contextlib.contextmanager
    def _closing_on_interruption(self) -> Iterator[None]:
        """An answer may have been lost, and to wait for it again would hang."""
        self._check_open()
        try:
            yield
        except BaseException:
            self._closed_because = "These games were interrupted in a step. Open new ones."
            self.close()
            raise


def _yield_to_the_caller() -> None:
    """Threads that this one starts get their full share, but never push another aside on waking."""
    with contextlib.suppress(AttributeError, OSError):  # Only Linux has this.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _other_threads_time() -> float:
    return time.process_time() - time.thread_time()
