"""On a Ray worker: its share of the games that cannot be copied."""

import contextlib
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from playout.common.errors import GameError
from playout.games.contract import Game
from playout.games.records import as_bytes
from playout.pools.board import Indices
from playout.pools.pool import SETTINGS, PoolOptions, open_pool
from playout.pools.python.registered import register
from playout.pools.ray.report import Report


class Shard:
    """Its games are numbered from 0."""

    def __init__(self, game: Game, options: PoolOptions, registered: Mapping[str, bytes]) -> None:
        register(registered)
        self._ids = options.game_ids
        with self._naming_games():
            self._pool = pool = open_pool(game, options)
        self._has_played = False
        self._sent = {
            number: np.zeros_like(sheet.s)
            for number, (role, sheet) in enumerate(pool.board.sheets.items())
            if role.observation.is_history
        }

    def extras(self, games: Indices) -> list[dict[str, np.ndarray]]:
        sheets = self._pool.board.sheets.values()
        return [{key: values[:0] for key, values in sheet.extras.items()} for sheet in sheets]

    def advance(
        self, games: Indices, replies: list[dict], settings: list[np.ndarray], news: bytes | None
    ) -> Any:
        pool, slots = self._pool, self._pool.board.slots_of(games)
        if news is not None:
            pool.players[:], finished = pickle.loads(news)
            if not self._has_played:
                pool.skip_episodes(finished)
        for name, values in zip(SETTINGS, settings, strict=True):
            getattr(pool, name)[games] = values
        for sheet, reply in zip(pool.board.sheets.values(), replies, strict=True):
            for key, values in reply.items():
                sheet.add_reply(key, values)
                sheet.replies[key][slots] = values
        steps, seconds, self._has_played = pool.time_played(), pool.busy_seconds, True
        with self._naming_games():
            pool.send(games)
            pool.receive()
        report = Report.of(pool, games, self._sent)
        spent = pool.time_played() - steps, pool.busy_seconds - seconds
        return report, as_bytes(pool.episodes(games)), pool.finished_episodes()[games], *spent

    def abandon(self, games: Indices) -> tuple[Report, np.ndarray | None]:
        if self._has_played:
            self._pool.abandon(games)
        finished = self._pool.finished_episodes()[games] if self._has_played else None
        return Report.of(self._pool, games), finished

    def configure(self, games: Indices, options: bytes) -> None:
        self._pool.configure(games, pickle.loads(options))

    def close(self) -> None:
        self._pool.close()

    @contextlib.contextmanager
    def _naming_games(self) -> Iterator[None]:
        try:
            yield
        except GameError as error:
            if error.game is None or self._ids is None:
                raise
            game = self._ids[error.game]
            raise GameError(
                str(error).replace(f"game {error.game}", f"game {game}", 1), game
            ) from None
