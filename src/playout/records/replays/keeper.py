"""What a context tells about its games, so that they can be kept and their failures repeated."""

import contextlib
import shlex
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from playout.common.errors import GameError, PlayoutError
from playout.common.files import cache_folder
from playout.pools.board import Indices
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Pool
from playout.records.replays.journal import Journal
from playout.records.replays.origins import is_built_in
from playout.records.replays.recorder import Recorder, setting_of
from playout.records.replays.replay import SUFFIX, Origin, Replay
from playout.records.replays.shelf import ReplayOptions
from playout.records.replays.studio import Studio, Take

MAX_FAILURES = 20
"""The replays of this many are kept in the cache folder."""
_UNKNOWN_LENGTH = 2**62


class Keeper:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._is_compiled = pool, isinstance(pool, CompiledPool)
        self._journal = Journal(pool)
        if pool.options.gpu is None:  # A GPU's actions never come to the host.
            pool.board.listeners.append(self._journal.hear)
        self._first_whole = np.zeros(pool.num_games, np.int64)
        self.recorder: Recorder | None = None

    def start_recording(self, options: ReplayOptions, *, keep_first: bool) -> Recorder:
        if self.recorder is not None:
            raise PlayoutError("This context saves replays already.")
        if not self._pool.can_be_filmed:
            raise PlayoutError(
                f"Replays and ray do not go together for {self._pool.game.title}, whose games are "
                "on other machines. Record them with `playout eval`."
            )
        self.recorder = Recorder(self._pool, options, self._first_whole, keep_first=keep_first)
        return self.recorder

    def interrupted(self, games: Indices) -> None:
        """The episodes that `games` are in do not run from their seed to their end."""
        self._first_whole[games] = self._pool.finished_episodes()[games] + 1
        if self.recorder is not None:
            self.recorder.forget(games)

    def close(self) -> None:
        if self.recorder is not None:
            self.recorder.close()

    def explain(self, error: GameError) -> None:
        """Write a replay of the game that failed, and name it in the error's first line."""
        has_actions = self._pool.options.gpu is None
        if error.replay is not None or not self._pool.can_be_filmed or not has_actions:
            return
        with contextlib.suppress(OSError, PlayoutError):  # The game's own error matters more.
            replay = next(self._failures(error), None)
            if replay is None or replay.origin is None:
                return
            replay.save(path := _failure_path())
            command = _command(path, replay.origin)
            first, line_break, rest = str(error).partition("\n")
            first = f"{first.rstrip('.')}. `{command}` repeats it."
            error.args, error.replay = (first + line_break + rest,), path

    def _failures(self, error: GameError) -> Iterator[Replay]:
        pool, studio = self._pool, Studio(self._pool)
        for index in error.suspects if error.game is None else [error.game]:
            game, seated = setting_of(pool, index)
            episode, length = int(pool.finished_episodes()[index]), _UNKNOWN_LENGTH
            if isinstance(pool, CompiledPool):
                episode -= not pool.tables.ledgers["running"][index]  # It failed as it ended.
                length = max(int(pool.tables.states["time"][index]), 0)
            else:
                seated = pool.lineups[index]  # The board is written only after a step.
            if game is None or self._first_whole[index] > episode * self._is_compiled:
                continue
            roles = [game.role_of(seat, pool.players[one]) for seat, one in enumerate(seated)]
            tape = self._journal.tape(index, episode, roles)
            take = Take(game, index, episode, seated.tolist(), length)
            if tape is not None and (replay := studio.failed(take, tape, error)):
                yield replay


def _command(path: Path, origin: Origin) -> str:
    """Return what repeats a replay: a command if the game has a name, or else a call."""
    is_own = not is_built_in(origin.game, origin.options)
    if origin.options is None or not (is_built_in(origin.game, {}) or ".py:" in origin.game):
        return f"playout.verify_replay({str(path)!r}, your_game)"
    return shlex.join(["playout", "replay", str(path), *["--game", origin.game] * is_own])


def _failure_path() -> Path:
    (folder := cache_folder() / "failures").mkdir(parents=True, exist_ok=True)
    earlier = sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime)
    for path in earlier[: -MAX_FAILURES + 1]:
        path.unlink(missing_ok=True)
    return folder / f"{uuid.uuid4().hex[:12]}{SUFFIX}"
