"""The site on which a person plays. Each connection is a new game, which ends the one before."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any

from aiohttp import WSMsgType, web

from playout.common.errors import PlayoutError
from playout.games.contract import CompiledGame
from playout.records.replays.replay import Replay
from playout.records.replays.shelf import ReplayOptions, Shelf
from playout.viewer.background import BackgroundGame
from playout.viewer.person import Person
from playout.viewer.seating import Sitting
from playout.viewer.server import numbered

MAX_MESSAGE_BYTES = 2**14


class PlaySite:
    page = "play"

    def __init__(
        self,
        game: CompiledGame,
        sitting: Sitting,
        keeping: ReplayOptions,
        options: Mapping[str, Any],
    ) -> None:
        """`options` are for `evaluate`. The first game has their seed, the next that plus 1."""
        self.names = [game.title]
        self._game, self._sitting, self._options = game, sitting, options
        self._shelf, self._numbers = Shelf(keeping), itertools.count()
        self._playing: BackgroundGame | None = None
        self._latest: list[Replay] = []

    def routes(self) -> Iterable[web.RouteDef]:
        review = web.get(r"/api/replays/{number:0}", self._send_latest)
        return [web.get("/api/play", self._connect), review]

    def close(self) -> None:
        if self._playing is not None:
            self._playing.abandon(waits=True)

    async def _send_latest(self, request: web.Request) -> web.Response:
        return web.Response(body=numbered(request, self._latest).to_bytes())

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False)
        await socket.prepare(request)
        loop, outbox = asyncio.get_running_loop(), asyncio.Queue[dict[str, Any]]()

        def send(message: dict[str, Any]) -> None:
            loop.call_soon_threadsafe(outbox.put_nowait, message)

        person, number = Person(self._sitting, send), next(self._numbers)
        options = {**self._options, "policy": person.act}
        options["seed"] = options.get("seed", 0) + number
        if self._playing is not None:
            self._playing.abandon()
        self._playing = playing = BackgroundGame(self._game, options, person.sit_down)
        person.check_wanted = playing.check_wanted
        tasks = [loop.create_task(self._finish(playing, number, outbox))]
        tasks.append(loop.create_task(_forward(outbox, socket)))
        try:
            async for received in socket:
                if received.type == WSMsgType.TEXT:
                    person.inbox.put(_parsed(received.data))
        finally:
            playing.abandon()
            tasks[-1].cancel()
        return socket

    async def _finish(self, playing: BackgroundGame, number: int, outbox: asyncio.Queue) -> None:
        try:
            self._latest = [replay := await playing.replay()]
            paths = self._shelf.put(replay, f"0-{number}")
        except Exception as error:
            is_ours = isinstance(error, PlayoutError | OSError)
            outbox.put_nowait({"type": "error", "text": str(error) if is_ours else repr(error)})
        else:
            saved = list(map(str, paths))
            outbox.put_nowait({"type": "over", "result": replay.about.result, "saved": saved})


async def _forward(outbox: asyncio.Queue, socket: web.WebSocketResponse) -> None:
    with contextlib.suppress(ConnectionError):
        while True:
            await socket.send_json(await outbox.get())


def _parsed(text: str) -> Mapping[str, Any]:
    """What is not a JSON object is an empty one, which the controls refuse."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(text), dict):
            return message
    return {}
