"""Games that are played on a thread of their own, while the server goes on answering."""

import asyncio
import tempfile
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from playout.batching.context import GameContext
from playout.common.errors import PlayoutError
from playout.games.registry import AnyGame
from playout.learn.evaluation import evaluate
from playout.records.replays.replay import SUFFIX, Replay, load_replay

_LAST_SECONDS = 5.0
_one_at_a_time = threading.Lock()  # PyTorch's thread count and generator are the process's.


class Abandoned(PlayoutError):
    """Nobody waits for this game any more."""


class BackgroundGame:
    """One game of `evaluate`, which ends as a replay."""

    def __init__(
        self,
        game: AnyGame,
        options: Mapping[str, Any],
        on_open: Callable[[GameContext], None] = lambda context: None,
    ) -> None:
        self._is_abandoned = False
        self._replay: Future[Replay] = Future()
        # A daemon, since a compiler cannot be interrupted.
        self._thread = threading.Thread(
            target=self._run, args=(game, options, on_open), daemon=True
        )

    async def replay(self) -> Replay:
        self._thread.start()
        return await asyncio.shield(asyncio.wrap_future(self._replay))

    def abandon(self, *, waits: bool = False) -> None:
        self._is_abandoned = True
        if waits and self._thread.is_alive():
            self._thread.join(_LAST_SECONDS)

    def check_wanted(self, *_: object) -> None:
        if self._is_abandoned:
            raise Abandoned("This game was given up for another.")

    def _run(
        self, game: AnyGame, options: Mapping[str, Any], on_open: Callable[[GameContext], None]
    ) -> None:
        def watch(context: GameContext, actors: Any) -> Any:
            context.on_return(self.check_wanted)
            on_open(context)
            return actors

        try:
            with _one_at_a_time, tempfile.TemporaryDirectory() as folder:
                self.check_wanted()
                evaluate(game, watch=watch, num_eval=1, save_replay_prefix=f"{folder}/", **options)
                written = list(Path(folder).glob(f"*{SUFFIX}"))
                if not written:
                    raise PlayoutError("The game was played, but no replay of it could be made.")
                self._replay.set_result(load_replay(written[0]))
        except Exception as error:
            self._replay.set_exception(error)
