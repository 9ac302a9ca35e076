"""Games that cannot be copied, on Ray. Worker w of W keeps the games w, w + W, ... in a pool."""

import dataclasses
import functools
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.contract import Game
from playout.games.layout import Unchecked
from playout.games.records import as_bytes
from playout.games.seats import Ending
from playout.pools.board import EPISODE, LOG_ROUNDS, Board, Indices, logged_episodes
from playout.pools.pool import SETTINGS, Pool, PoolOptions
from playout.pools.python.pickling import pickled
from playout.pools.python.pool import FOR_THE_LEARNER
from playout.pools.python.processes import WorkerLost
from playout.pools.python.registered import registrations
from playout.pools.ray.fleet import Fleet, Worker
from playout.pools.ray.report import Report
from playout.pools.ray.rounds import Piece, Rounds
from playout.pools.ray.shard import Shard


class HostedPool(Pool):
    can_be_filmed = False

    def __init__(self, game: Game, options: PoolOptions) -> None:
        assert options.cluster is not None
        super().__init__(game, options)
        if game.fixed_count not in (None, self.num_games):
            raise PlayoutError(
                f"{game.fixed_count} functions were given for {self.num_games} games."
            )
        self.board = Board(self.roles, self.num_games, self.seats)
        self._log = np.zeros((self.num_games, LOG_ROUNDS * self.seats), EPISODE)
        self._logged, self._finished = np.zeros((2, self.num_games), np.int64)
        self._has_begun, self._is_lost = np.zeros((2, self.num_games), np.bool_)
        self._is_open = np.zeros(len(self.board.slots), np.bool_)  # A row waits for its reward.
        self._steps, self._busy_seconds, self._lost_episodes = 0, 0.0, 0
        self._fleet = Fleet(options.cluster, self.num_games)
        self._rounds = Rounds(self._fleet, options, self._take, self._again)
        try:
            self._deal()
        except BaseException:
            self.close()
            raise

    @property
    def busy_seconds(self) -> float:
        return self._busy_seconds

    @property
    def lost_episodes(self) -> int:
        return self._lost_episodes

    @property
    def status(self) -> str:
        return self._fleet.status({"playing": len(self._hosts)})

    def send(self, games: Indices) -> None:
        self._rounds.add(games, [self._piece(part) for part in self._by_host(games)])

    def receive(self) -> Indices:
        return self._rounds.next()

    def episodes(self, games: Indices) -> np.ndarray:
        return logged_episodes(self._log, self._logged, games)

    def finished_episodes(self) -> np.ndarray:
        return self._finished

    def time_played(self) -> int:
        return self._steps

    def abandon(self, games: Indices) -> None:
        for part in self._by_host(np.sort(games)):
            self._absorb(part, self._command("abandon", part))
            self._is_open[self.board.slots_of(part)] = False

    def close(self) -> None:
        self._fleet.close()

    def _override(self, games: Indices, options: dict[str, Any]) -> None:
        for part in self._by_host(games):
            self._command("configure", part, pickled(options))

    def _deal(self) -> None:
        self._hosts = self._fleet.present
        self._vacancy = 0
        self._fleet.employ(self._recipe)
        for place, host in enumerate(self._hosts):
            if host.stage == "lost":
                self._replace(place)
        extras = self._command("extras", np.arange(1))
        for (role, sheet), blanks in zip(self.board.sheets.items(), extras, strict=True):
            for key, blank in blanks.items():
                sheet.extras[key] = np.zeros((len(sheet.s), *blank.shape[1:]), blank.dtype)
            if isinstance(role.action, Unchecked):
                del sheet.replies["a"]  # Its form is that of the first reply.

    def _recipe(self, worker: Worker) -> Any:
        assert self.options.cluster is not None
        place = self._hosts.index(worker) if worker in self._hosts else self._vacancy
        ids = range(place, self.num_games, len(self._hosts))
        own: dict[str, Any] = {"num_games": len(ids), "game_ids": ids, "cluster": None}
        own |= {"workers": self.options.cluster.threads, "first_ready": False}
        options = dataclasses.replace(self.options, **own, restart_workers=False)
        return functools.partial(Shard, self.game, options, registrations())

    def _by_host(self, games: Indices) -> list[Indices]:
        places = games % len(self._hosts)
        return [games[places == place] for place in np.unique(places)]

    def _piece(self, games: Indices) -> Piece:
        host, slots = self._hosts[games[0] % len(self._hosts)], self.board.slots_of(games)
        news = None
        if host.knows.get("players") != len(self.players):
            host.knows["players"] = len(self.players)
            news = pickled((self.players, self._finished[self._games_of(games[0])]))
        replies = [
            {key: one[slots] for key, one in sheet.replies.items() if key not in FOR_THE_LEARNER}
            for sheet in self.board.sheets.values()
        ]
        settings = [getattr(self, name)[games] for name in SETTINGS]
        own = games // len(self._hosts)
        return Piece(games, host, host.ask("advance", own, replies, settings, news))

    def _games_of(self, game: int) -> Indices:
        """Return all games of the worker that has this one."""
        return np.arange(game % len(self._hosts), self.num_games, len(self._hosts))

    def _command(self, method: str, games: Indices, *arguments: Any) -> Any:
        place = games[0] % len(self._hosts)
        while True:
            host = self._hosts[place]
            call = host.ask(method, games // len(self._hosts), *arguments)
            try:
                return self._fleet.result(host, call, self.options.timeout)
            except WorkerLost as loss:
                self._mend(host, loss)

    def _again(self, piece: Piece, loss: WorkerLost) -> Piece:
        self._mend(piece.worker, loss)
        return self._piece(piece.games)

    def _mend(self, host: Worker, loss: WorkerLost) -> None:
        if not self.options.restart_workers:
            raise WorkerLost(f"{loss} To go on after that, give restart_workers.", None)
        if host in self._hosts:
            self._replace(self._hosts.index(host))

    def _replace(self, place: int) -> None:
        games, self._vacancy = self._games_of(place), place
        lost = games[self._has_begun[games] & (self._finished[games] < self.max_episodes[games])]
        self._has_begun[games], self._is_lost[lost] = False, True
        self._finished[lost] += 1
        self._lost_episodes += len(lost)
        self._hosts[place] = self._fleet.squeeze_in()
        for game in self._overrides.keys() & set(games.tolist()):
            self._override(np.array([game]), self._overrides[game])

    def _take(self, piece: Piece, result: Any) -> None:
        games = piece.games
        report, episodes, finished, steps, seconds = result
        self._absorb(games, (report, finished))
        self._has_begun[games] = True
        self._steps, self._busy_seconds = self._steps + steps, self._busy_seconds + seconds
        self._logged[games] = 0
        for episode in episodes.view(EPISODE).copy():
            game = episode["id"] = episode["id"] * len(self._hosts) + games[0] % len(self._hosts)
            self._log[game, self._logged[game]] = episode
            self._logged[game] += 1

    def _absorb(self, games: Indices, result: tuple[Report, np.ndarray | None]) -> None:
        """Write a report. The rows that were open when their worker died are truncated."""
        (report, finished), rows, slots = result, self.board.slots, self.board.slots_of(games)
        lost = self.board.slots_of(games[self._is_lost[games]])
        cut, before = lost[self._is_open[lost]], rows[slots]
        for sheet in self.board.sheets.values() if len(lost) else ():
            as_bytes(sheet.final_s)[cut] = as_bytes(sheet.s)[cut]
            sheet.s[lost] = 0  # As on the replacement's board, from which new frames follow.
        report.write(self.board, games)
        # A replacement knows nothing of the rows that closed before its time.
        is_same = ~rows["closes"][slots]
        for field in ("r", "ending"):
            rows[field][slots[is_same]] = before[field][is_same]
        rows["r"][cut], rows["ending"][cut], rows["closes"][cut] = 0.0, Ending.TRUNCATED, True
        self._is_open[slots] = rows["asks"][slots] | (self._is_open[slots] & ~rows["closes"][slots])
        self._is_lost[games] = False
        if finished is not None:
            self._finished[games] = finished
