"""The games of one worker, or with no workers, of the caller."""

import contextlib
import time
import traceback
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from playout.common.errors import GameError, PlayoutError
from playout.games.outside.actions import ActionCodec
from playout.pools.python.shared import Carver, Plan, Pulse, Shared
from playout.pools.python.table import Table

Info = tuple[int, str, Any]
"""A slot, "info" or "final_info", and the dict."""


class Host:
    """The methods that take `games` ignore those of other workers."""

    def __init__(self, plan: Plan, block: Any, worker: int) -> None:
        self.plan, self.shared = plan, Shared(plan, Carver(block))
        self.codecs = [
            None if seat.action is None else ActionCodec(seat.action) for seat in plan.seats
        ]
        self.infos: list[Info] = []
        self.pulse = self.shared.pulses[worker].data
        self._own = slice(worker, None, max(plan.workers, 1))
        self._claimed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._sent, self._done = self.shared.sent_ticket.data, self.shared.done_ticket.data
        self.tables: dict[int, Table] = {}
        self._games = range(plan.options.num_games)[self._own]
        for game in self._games:
            with self._inside(game):
                self.tables[game] = Table(self, game)

    def due(self, ticket: int) -> list[int]:
        """Return the games that were sent, with `ticket` or before, and have not been advanced."""
        sent, done = self._sent, self._done
        return [game for game in self._games if done[game] < sent[game] <= ticket]

    def advance(self, games: Sequence[int]) -> None:
        began, pulse, tables = time.perf_counter_ns(), self.pulse, self.tables
        sent, done, current, game, steps = self._sent, self._done, Pulse.GAME, 0, 0
        pulse[Pulse.JOBS] += 1
        try:
            for game in games:
                pulse[current] = game + 1
                steps += tables[game].advance()
                done[game] = sent[game]
        except Exception as error:
            raise _failure(game, error) from error
        pulse[Pulse.GAME] = 0
        pulse[Pulse.STEPS] += steps
        pulse[Pulse.BUSY_NANOSECONDS] += time.perf_counter_ns() - began

    def take_infos(self) -> list[Info]:
        infos, self.infos[:] = self.infos[:], []
        return infos

    def abandon(self, games: Sequence[int]) -> None:
        for table in self._tables_of(games):
            table.abandon()

    def reseed(self, seeds: Mapping[int, int | None], options: dict[str, Any] | None) -> None:
        for table in self._tables_of(list(seeds)):
            table.next_seed, table.next_options = seeds[table.game], options
            if table.next_seed is not None:
                self.shared.episodes[table.game] = 0

    def configure(self, games: Sequence[int], keywords: Mapping[str, Any]) -> None:
        for table in self._tables_of(games):
            table.next_keywords = keywords

    def call(
        self, games: Sequence[int], name: str, call: tuple[tuple, dict] | None
    ) -> dict[int, Any]:
        """Return an attribute of each game; with `call`, what it returns if it is a method."""
        results = {}
        for table in self._tables_of(games):
            try:
                found = table.driver.attribute(name)
            except AttributeError as missing:
                return {table.game: missing}
            with self._inside(table.game):
                is_called = call is not None and callable(found)
                results[table.game] = found(*call[0], **call[1]) if is_called and call else found
        return results

    def set_attribute(self, name: str, values: Mapping[int, Any]) -> None:
        for table in self._tables_of(list(values)):
            with self._inside(table.game):
                table.driver.set_attribute(name, values[table.game])

    def claim(self, env: Any) -> None:
        core = getattr(env, "unwrapped", env)
        if id(core) in self._claimed:
            raise PlayoutError(
                "The function gave the same environment twice; it must make a new one."
            )
        self._claimed[id(core)] = core

    def close(self) -> None:
        while self.tables:
            self.tables.popitem()[1].driver.close()

    def _tables_of(self, games: Sequence[int]) -> list[Table]:
        return [self.tables[game] for game in games if game in self.tables]

    @contextlib.contextmanager
    def _inside(self, game: int) -> Iterator[None]:
        self.pulse[Pulse.GAME] = game + 1
        self.pulse[Pulse.JOBS] += 1
        try:
            yield
        except Exception as error:
            raise _failure(game, error) from error
        self.pulse[Pulse.GAME] = 0


def _failure(game: int, error: Exception) -> GameError:
    if isinstance(error, PlayoutError):
        return GameError(f"In game {game}: {error}", game)
    trace = "".join(traceback.format_exception(error))
    return GameError(f"In game {game}: {type(error).__name__}: {error}\n\n{trace}".rstrip(), game)
