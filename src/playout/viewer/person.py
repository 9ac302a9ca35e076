"""A person in a seat. It runs on the game's thread, and meets the page through two queues."""

import json
import queue
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from playout.batching.context import GameContext
from playout.common.errors import PlayoutError
from playout.common.options import checked, option_types
from playout.games.stamps import WHOLE_VIEW
from playout.pools.compiled import CompiledPool
from playout.records.replays.cameras import camera_for
from playout.viewer.controls import Message
from playout.viewer.seating import Sitting, controls_of

_PATIENCE = 0.1  # Seconds between looks at whether the page is still there.
_LONGEST_LAG = 0.25  # A game that has fallen further behind does not hurry to catch up.
_ONLY = np.zeros(1, np.int64)


class Person:
    def __init__(self, sitting: Sitting, send: Callable[[dict[str, Any]], None]) -> None:
        self.inbox: queue.Queue[Message] = queue.Queue()
        self.check_wanted: Callable[[], None] = lambda: None
        self._seat, self._speed, self._send = sitting.seat, sitting.speed, send
        self._is_paused, self._due = True, 0.0
        self._sent_look = b""

    def sit_down(self, context: GameContext) -> None:
        assert isinstance(context.pool, CompiledPool)
        self._pool, game = context.pool, context.pool.game
        self._controls, self._camera = controls_of(game, self._seat), camera_for(game)
        context.on_return(self._show)
        facts = {"title": game.title, "seat": self._seat, "speed": self._speed}
        facts |= {"players": list(map(str, game.lineup()))}
        facts |= {"is_real_time": self._controls.idle is not None}
        self._send({"type": "start", **facts, **self._controls.described()})

    def act(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        controls, legal = self._controls, np.asarray(batch["legal"].cpu())[0]
        state = self._pool.tables.states.view(np.recarray)[0]
        if controls.idle is None:
            while not self.inbox.empty():  # A click out of turn is not a move.
                self.inbox.get()
        self._send({"type": "turn", "offer": controls.offer(state, legal)})
        if controls.idle is not None:
            self._wait_for_the_tick()
        while (action := controls.action(state, legal)) is None and controls.idle is None:
            self._listen(_PATIENCE)
        return {"a": np.array([controls.idle if action is None else action])}

    def _wait_for_the_tick(self) -> None:
        self._due = max(self._due, time.monotonic() - _LONGEST_LAG) + 1 / self._speed
        while self._is_paused or time.monotonic() < self._due or not self.inbox.empty():
            left = min(max(self._due - time.monotonic(), 0), _PATIENCE)
            self._listen(_PATIENCE if self._is_paused else left)

    def _listen(self, seconds: float) -> None:
        self.check_wanted()
        try:
            message = self.inbox.get(timeout=seconds)
            if message.get("type") == "pace":
                self._speed = checked("speed", message.get("speed"), option_types(Sitting)["speed"])
                self._is_paused = checked("is_paused", message.get("is_paused"), bool)
                self._due = time.monotonic()
            else:
                self._controls.hear(message)
        except queue.Empty:
            return
        except (PlayoutError, OverflowError) as error:
            self._send({"type": "refusal", "text": str(error)})

    def _show(self, games: object) -> None:
        """Send the picture, without what the fog hides."""
        self._camera.shoot(self._pool.tables.states, _ONLY)
        film = self._camera.cut()
        (marks,) = film.sheets([0])
        view = self._seat + 1 if film.look.views else WHOLE_VIEW
        frame = {"type": "frame", "time": int(film.times[0]), "view": view}
        if film.look.encoded != self._sent_look:
            self._sent_look, frame["look"] = film.look.encoded, json.loads(film.look.encoded)
        self._send(frame | {"marks": marks[marks["hidden"] >> view & 1 == 0].tolist()})
