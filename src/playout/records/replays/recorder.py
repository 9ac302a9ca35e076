"""Keeps replays of some of a pool's games. It only listens, so no result depends on it."""

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.contract import CompiledGame, Game
from playout.pools.board import Indices
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Pool
from playout.records.replays.backlog import Backlog
from playout.records.replays.film import Table
from playout.records.replays.notebook import MAX_DECISIONS, MAX_HISTORY_BYTES, Notebook, Notes
from playout.records.replays.outcomes import results_of
from playout.records.replays.shelf import ReplayOptions, Shelf
from playout.records.replays.studio import NotRepeated, Studio, Take, can_be_repeated
from playout.records.replays.tape import tape_of


@dataclass(frozen=True)
class Sample:
    """One episode in `every`, all from the first few games, so that the rest need no watching."""

    num_games: int
    every: int
    seatings: int = 1
    """Games take these in turn, so whole sets are watched, and kept together."""
    most: float = math.inf
    """Only the first this many are kept, counted by episode and then by game."""

    @property
    def watched(self) -> int:
        sets = math.ceil(self.num_games / self.every / self.seatings)
        return min(sets * self.seatings, self.num_games)

    def has(self, game: int, episode: int) -> bool:
        earlier, rest = divmod(episode * self.num_games, self.watched * self.every)
        return rest < self.num_games and earlier * self.watched + game < self.most


class Recorder:
    def __init__(
        self, pool: Pool, options: ReplayOptions, first_whole: np.ndarray, *, keep_first: bool
    ) -> None:
        """`first_whole` is each game's first episode since it was last reset or restored."""
        if not pool.game.facts.needs_actions:
            raise PlayoutError("Replays are of played games, and list_file gives records.")
        self._pool, self._first_whole = pool, first_whole
        self.caption: Callable[[], str] = str
        """Says more of where the replays that are written now come from."""
        most, seatings = options.max_replays if keep_first else math.inf, len(pool.game.seatings())
        self._sample = Sample(pool.num_games, options.replay_every or 1, seatings, most)
        self._is_compiled = isinstance(pool, CompiledPool)
        self._studio = Studio(pool, self._sample.watched)
        self._notebook = Notebook(
            pool.board,
            self._sample.watched,
            self._sample.has,
            keeps_views=not self._is_compiled,
            has_searches=self._is_compiled and not pool.game.facts.populations,
        )
        self._next = np.zeros(self._sample.watched, np.int64)  # The episode that is to end next.
        self._played_before = np.zeros_like(self._next)
        self._settings: dict[tuple[int, int], tuple[Game | None, np.ndarray]] = {}
        self._causes: set[str] = set()
        # A cheap game ends faster than it can be filmed, and the shelf would drop most of them.
        self._backlog = Backlog(options.max_replays)
        self.shelf = Shelf(options, self._backlog.finish)
        if self._is_compiled:
            self._studio.crew(pool.game)  # Compiles now, and not in the time of a run.
        pool.board.listeners.append(self._notebook.hear)

    def close(self) -> None:
        try:
            self._backlog.finish()
        finally:
            self._studio.close()

    def forget(self, games: Indices) -> None:
        """Drop the episodes that `games` are in, which will not be played from start to end."""
        self._backlog.finish()  # While the games have their seeds.
        watched = games[games < self._sample.watched]
        self._next[watched], dropped = self._first_whole[watched], set(watched.tolist())
        self._played_before[watched] = self._time_played()[watched]
        self._notebook.catch_up()
        for pending in (self._notebook.episodes, self._settings):
            for key in [key for key in pending if key[0] in dropped]:
                del pending[key]

    def returned(self, games: Indices) -> None:
        """Look at games that have come back from the pool, and write those that have ended."""
        watched = games[games < self._sample.watched]
        if not len(watched):
            return
        lives, has = self._pool.episodes(watched), self._sample.has
        for key in set(zip(lives["id"].tolist(), lives["game_counter"].tolist(), strict=True)):
            if has(*key) and key[1] >= self._next[key[0]]:
                own = (lives["id"] == key[0]) & (lives["game_counter"] == key[1])
                self._notebook.episodes[key].lives.append(lives[own])
        counts = self._pool.finished_episodes()[watched]
        for game, count in zip(watched.tolist(), counts.tolist(), strict=True):
            if (first := int(self._next[game])) < count:
                self._next[game] = count
                self._notebook.catch_up()
                self._notebook.episodes.pop((game, first - 1), None)  # One that was restored.
                for episode in range(first, count):
                    if has(game, episode):
                        self._keep(game, episode)
                self._played_before[game] = self._time_played()[game]
            is_new = (game, count) not in self._settings and count >= first and has(game, count)
            if is_new and self._is_running(game):
                self._settings[game, count] = setting_of(self._pool, game)
        self._backlog.work_if_due()

    def _is_running(self, game: int) -> bool:
        """A compiled game can come back between two episodes, before the next has its options."""
        pool = self._pool
        return not isinstance(pool, CompiledPool) or pool.tables.ledgers["running"][game]

    def _keep(self, index: int, episode: int) -> None:
        notes = self._notebook.episodes.pop((index, episode), Notes())
        # An episode that began and ended in one advance had the setting that still holds.
        game, seated = self._settings.pop((index, episode), setting_of(self._pool, index))
        if game is None or not notes.lives:  # Restored with unknown options, or lost.
            return
        for lives in notes.lives:
            seated[lives["seat"]] = lives["player"]
        results = results_of(notes.lives)
        if notes.is_too_long or results["length"].sum() > MAX_DECISIONS:
            self._warn(index, episode, f": it has over {MAX_DECISIONS:,} decisions.")
            return
        take = Take(
            game, index, episode, seated.tolist(), self._longest(index, results), self.caption()
        )
        rows = np.frombuffer(notes.rows, self._notebook.dtype)
        material = (notes, rows, results, self._tape(index, rows))
        self._backlog.add(functools.partial(self._write, take, *material))

    def _write(self, take: Take, *material: Any) -> None:
        try:
            self.shelf.put(self._studio.finished(take, *material), f"{take.index}-{take.episode}")
        except NotRepeated as error:
            advice = "`playout check` finds rules that do not repeat."
            self._warn(take.index, take.episode, f". When it is played again, {error}. {advice}")
        except (PlayoutError, OSError) as error:  # The run is worth more than its replays.
            self._warn(take.index, take.episode, f": {error}")

    def _warn(self, game: int, episode: int, cause: str) -> None:
        if cause not in self._causes:
            self._causes.add(cause)
            skipped = f"No replay is kept of game {game}, episode {episode}"
            warnings.warn(f"{skipped}{cause} Others like it go unmentioned.", stacklevel=1)

    def _longest(self, index: int, results: Table) -> int:
        """Return a time that the episode did not outlast. Lives that come and go do not tell it."""
        if not self._is_compiled:
            return int(results["length"].sum())
        if self._pool.game.facts.populations:
            return int(self._time_played()[index] - self._played_before[index])
        return int(results["length"].max())

    def _time_played(self) -> np.ndarray:
        """Return the time that each watched game has spent in finished episodes, if it is known."""
        if isinstance(self._pool, CompiledPool):
            return self._pool.tables.ledgers["time_played"][: self._sample.watched]
        return self._played_before

    def _tape(self, index: int, rows: np.ndarray) -> Table | None:
        if self._is_compiled:
            return tape_of(rows["seat"], rows["action"])
        history = self._notebook.histories[index]
        is_whole = len(history) <= MAX_HISTORY_BYTES and not self._first_whole[index]
        if not is_whole or not can_be_repeated(self._pool):
            return None
        table = np.frombuffer(bytes(history)).reshape(-1, 1 + rows["action"].shape[1])
        return tape_of(table[:, 0].astype(np.int64), table[:, 1:])


def setting_of(pool: Pool, game: int) -> tuple[Game | None, np.ndarray]:
    """Return the options, if they are known, and the players of a game's latest episode."""
    seated = pool.board.slots["player"][game :: pool.num_games].copy()
    if not isinstance(pool, CompiledPool):
        return pool.game, seated
    variant: CompiledGame | None = pool.variants.get(int(pool.tables.ledgers["config"][game]))
    return variant, seated
