"""Compiled games on Ray. Their records stay here, and a worker gets a copy with each call.

So a worker holds nothing: one that is lost costs no episode, one that joins has work at once, and
snapshots, searches and replays are as they are on one machine.
"""

import dataclasses
import functools
import pickle
import time
from typing import Any

import numpy as np

from playout.common.errors import GameError
from playout.games.contract import CompiledGame
from playout.games.records import as_bytes
from playout.pools.board import Indices, logged_places
from playout.pools.compiled import CompiledPool
from playout.pools.kernel import Job
from playout.pools.pool import SETTINGS, PoolOptions
from playout.pools.python.pickling import pickled
from playout.pools.python.processes import WorkerLost
from playout.pools.ray.fleet import Fleet, Worker
from playout.pools.ray.report import Report
from playout.pools.ray.rounds import Piece, Rounds

_CHANGED = ("states", "ledgers")
_LOGS = ("log", "final_states")


class RemoteCompiledPool(CompiledPool):
    def __init__(self, game: CompiledGame, options: PoolOptions) -> None:
        assert options.cluster is not None
        super().__init__(game, options)
        self._fleet, self._turn = Fleet(options.cluster, self.num_games), 0
        self._rounds = Rounds(self._fleet, options, self._take, self._again)
        own = dataclasses.replace(options, cluster=None, workers=options.cluster.threads)
        try:
            self._fleet.employ(lambda worker: functools.partial(Advancer, game, own))
        except BaseException:
            self.close()
            raise

    @property
    def status(self) -> str:
        return self._fleet.status({"playing": len(self._fleet.ready)})

    def send(self, games: Indices) -> None:
        self._seat_newcomers()
        parts = np.array_split(games, min(len(self._workers()), len(games)))
        self._rounds.add(games, [self._piece(part) for part in parts])

    def receive(self) -> Indices:
        return self._rounds.next()

    def close(self) -> None:
        super().close()
        self._fleet.close()

    def _workers(self) -> list[Worker]:
        self._fleet.tend()
        self._fleet.await_anyone(self.options.timeout)
        return self._fleet.ready

    def _piece(self, games: Indices) -> Piece:
        workers, tables, self._turn = self._workers(), self.tables, self._turn + 1
        worker, news = workers[self._turn % len(workers)], None
        if worker.knows.get("tables") != (known := (len(self.players), len(tables.configs))):
            news = pickled((self.players, as_bytes(tables.configs), as_bytes(tables.seatings)))
            worker.knows["tables"] = known
        rows = [table[where] for table, where in _inputs(self, games)]
        return Piece(games, worker, worker.ask("advance", len(games), rows, news))

    def _again(self, piece: Piece, loss: WorkerLost) -> Piece:
        return self._piece(piece.games)

    def _take(self, piece: Piece, result: Any) -> None:
        games, tables = piece.games, self.tables
        if result is None:  # A rule failed. It fails here as well, where it can be explained.
            self._run(Job.ADVANCE, games)
            return
        changed, logs, report, seconds = result
        for (table, where), rows in zip(_outputs(self, games), changed, strict=True):
            table[where] = rows
        report.write(self.board, games)
        owners, entries = _logged(self, games)
        for name, rows in logs.items():
            as_bytes(getattr(tables, name))[owners, entries] = rows
        tables.log["id"][owners, entries] = owners
        self._busy_seconds += seconds


class Advancer:
    """On a worker: a pool whose games are overwritten by each call."""

    def __init__(self, game: CompiledGame, options: PoolOptions) -> None:
        self._game, self._options = game, options
        self._pool = self._pool_of(1)
        self._news: Any = None

    def advance(self, count: int, rows: list[np.ndarray], news: bytes | None) -> Any:
        began, games = time.perf_counter(), np.arange(count)
        if news is not None:
            self._news = pickle.loads(news)
        if news is not None or count > self._pool.num_games:
            self._renew(max(count, self._pool.num_games))
        pool = self._pool
        for (table, where), given in zip(_inputs(pool, games), rows, strict=True):
            table[where] = given
        try:
            pool.send(games)
            pool.receive()
        except GameError:
            self._renew(pool.num_games)
            return None
        changed, logged = (
            [table[where] for table, where in _outputs(pool, games)],
            _logged(pool, games),
        )
        kept = [name for name in _LOGS if getattr(pool.tables, name).shape[1]]
        logs = {name: as_bytes(getattr(pool.tables, name))[logged] for name in kept}
        return changed, logs, Report.of(pool, games), time.perf_counter() - began

    def close(self) -> None:
        self._pool.close()

    def _pool_of(self, count: int) -> CompiledPool:
        return CompiledPool(self._game, dataclasses.replace(self._options, num_games=count))

    def _renew(self, count: int) -> None:
        self.close()
        pool = self._pool = self._pool_of(count)
        players, configs, seatings = self._news
        pool.players[:] = players
        pool.tables = pool.tables._replace(
            configs=configs.view(pool.tables.configs.dtype).copy(),
            seatings=seatings.view(pool.tables.seatings.dtype).copy(),
        )


def _outputs(pool: CompiledPool, games: Indices) -> list[tuple[np.ndarray, Indices]]:
    """Return each table that an advance changes, the board aside, with the rows of `games`."""
    by_game = [(as_bytes(getattr(pool.tables, name)), games) for name in _CHANGED]
    return [*by_game, (as_bytes(pool.tables.accounts), pool.board.slots_of(games))]


def _inputs(pool: CompiledPool, games: Indices) -> list[tuple[np.ndarray, Indices]]:
    tables, slots = pool.tables, pool.board.slots_of(games)
    by_slot = [(as_bytes(table), slots) for table in (tables.slots, *tables.actions)]
    return _outputs(pool, games) + by_slot + [(getattr(tables, name), games) for name in SETTINGS]


def _logged(pool: CompiledPool, games: Indices) -> tuple[Indices, Indices]:
    return logged_places(pool.tables.log, pool.tables.ledgers["logged"], games)
