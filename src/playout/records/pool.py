"""Positions from records, as a pool. Each is drawn on its own, and is an episode of one row."""

import functools
import hashlib
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from playout.games.go.board import BLACK
from playout.games.go.game import Go
from playout.games.random import derive
from playout.games.seats import Ending
from playout.pools.board import EPISODE, Board, Indices
from playout.pools.pool import Pool, PoolOptions, Snapshot
from playout.pools.threads import Crew
from playout.records.corpus import load_corpus
from playout.records.goban import REQUEST, Replayer

_SYMMETRY, _FIRST_TRY = 0, 1  # What a number is derived for.


class RecordPool(Pool):
    game: Go

    def __init__(self, game: Go, options: PoolOptions) -> None:
        super().__init__(game, options)
        self._replayer = Replayer(game, self.roles[0])
        self.corpus = load_corpus(game, self._replayer)
        self.corpus.announce()
        self._ends = np.cumsum(self.corpus.position_counts())
        self._starts = self._ends - self.corpus.position_counts()
        self._move_events = np.flatnonzero(self.corpus.events["is_move"])
        self._first_moves = np.searchsorted(self._move_events, self.corpus.entries["first"])
        self._symmetries = game.symmetries()
        self.board = Board(self.roles, self.num_games, 1)
        self._sheet = self.board.sheets[self.roles[0]]
        numbers = ("move_idx", "game_record_idx", "aug_code")
        self._sheet.extras = {name: np.zeros(self.num_games, np.int64) for name in numbers} | {
            "offline_a": np.zeros((self.num_games, game.num_future_actions), np.int64),
            "winner": np.zeros(self.num_games, np.float32),
        }
        self._finished = np.zeros(self.num_games, np.int64)
        self._rewards = np.zeros(self.num_games)
        self._requests = np.zeros(self.num_games, REQUEST)
        self._local, self._busy_seconds = threading.local(), 0.0
        self._crew = Crew(self._show, options.worker_count)

    @property
    def busy_seconds(self) -> float:
        return self._busy_seconds

    def send(self, games: Indices) -> None:
        self._close_rows(games, Ending.TERMINAL)
        going_on = games[self._finished[games] < self.max_episodes[games]]
        self.board.slots["asks"][going_on] = True
        self.board.slots["game_counter"][going_on] = self._finished[going_on]
        self._draw(going_on)
        self._crew.submit(games)

    def receive(self) -> Indices:
        games, seconds = self._crew.collect()
        self._busy_seconds += seconds
        return games

    def episodes(self, games: Indices) -> np.ndarray:
        return np.zeros(0, EPISODE)

    def finished_episodes(self) -> np.ndarray:
        return self._finished

    def time_played(self) -> int:
        return int(self._finished.sum())

    def abandon(self, games: Indices) -> None:
        self._close_rows(games, Ending.TRUNCATED)
        self.board.slots["closes"][games] = False  # Those rows were never opened.

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        super().reseed(games, seeds)
        self._finished[games[[seed is not None for seed in seeds]]] = 0

    def close(self) -> None:
        self._crew.close()

    @functools.cached_property
    def signature(self) -> str:
        digest = hashlib.sha256(self.corpus.events.tobytes() + self._ends.tobytes())
        return f"GoRecords-{digest.hexdigest()[:16]}"

    def snapshot(self, games: Indices) -> Snapshot:
        arrays = {name: table[games] for name, table in self._tables().items()}
        return Snapshot(self.signature, tuple(self.players), arrays)

    def restore(self, games: Indices, snapshot: Snapshot) -> None:
        self.check_snapshot(games, snapshot)
        for name, table in self._tables().items():
            table[games] = snapshot.arrays[name]
        self._draw(games)
        self._show(games)

    def _tables(self) -> dict[str, np.ndarray]:
        own = {"finished": self._finished, "slots": self.board.slots}
        return own | {name: getattr(self, name) for name in ("lineups", "seeds", "streams")}

    def _close_rows(self, games: Indices, ending: Ending) -> None:
        rows = self.board.slots
        were_asked = rows["asks"][games]
        closing = games[were_asked]
        rows["closes"][games] = were_asked
        rows["r"][closing], rows["ending"][closing] = self._rewards[closing], ending
        rows["asks"][games] = rows["answered"][games] = False
        self._finished[closing] += 1

    def _draw(self, games: Indices) -> None:
        """Choose the games' positions, from their seeds and counts alone."""
        game, corpus = self.game, self.corpus
        keys = derive(derive(self.seeds[games], self.streams[games]), self._finished[games])
        records, moves = np.zeros((2, len(games)), np.int64)
        undecided, purpose = np.arange(len(games)), _FIRST_TRY
        while len(undecided):  # A position stands if a random start in its record is not after it.
            positions = _below(keys[undecided], purpose, self._ends[-1])
            drawn = records[undecided] = np.searchsorted(self._ends, positions, side="right")
            moves[undecided] = positions - self._starts[drawn]
            starts = np.round(game.ratio_pre_moves * corpus.entries["moves"][drawn]).clip(min=1)
            undecided = undecided[_below(keys[undecided], purpose + 1, starts) > moves[undecided]]
            purpose += 2
        ahead = (self._first_moves[records] + moves)[:, None] + np.arange(game.num_future_actions)
        events = self._move_events[ahead]
        codes = _below(keys, _SYMMETRY, len(self._symmetries))
        codes[:] = codes if game.data_aug < 0 else game.data_aug
        colours, winners = corpus.events["colour"][events[:, 0]], corpus.entries["winner"][records]
        self._rewards[games] = corpus.labels[records] * np.where(colours == BLACK, 1, -1)
        request = {"first": corpus.entries["first"][records], "stop": events[:, 0]}
        for name, values in (request | {"to_move": colours, "row": games}).items():
            self._requests[name][games] = values
        labels = self._symmetries.moves(corpus.events["action"][events], codes)
        extras = {"offline_a": labels, "winner": winners, "aug_code": codes}
        for name, values in (extras | {"move_idx": moves, "game_record_idx": records}).items():
            self._sheet.extras[name][games] = values

    def _show(self, games: Indices) -> None:
        if not hasattr(self._local, "work"):
            self._local.work = self._replayer.new_work()
        sheet, games = self._sheet, games[self.board.slots["asks"][games]]
        out, codes = (sheet.s, sheet.legal), sheet.extras["aug_code"][games]
        self._replayer.serve(self._requests[games], self.corpus.events, self._local.work, out)
        sheet.s[games] = self._symmetries.planes(sheet.s[games], codes)
        sheet.legal[games] = self._symmetries.by_action(sheet.legal[games], codes)


def _below(keys: Any, purpose: int, limit: Any) -> np.ndarray:
    """Return a whole number below `limit` for each key."""
    return np.asarray(derive(keys, purpose) % np.asarray(limit, np.uint64), np.int64)
