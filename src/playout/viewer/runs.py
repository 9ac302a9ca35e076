"""The site of training runs. It only reads their folders, so training can go on."""

import asyncio
import dataclasses
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from playout.common.errors import PlayoutError
from playout.common.files import read_limited
from playout.learn.checkpoint import check_format
from playout.learn.run_folder import RunFolder
from playout.records.replays.origins import check_built_in
from playout.viewer.background import BackgroundGame
from playout.viewer.curves import Curves
from playout.viewer.server import numbered

MAX_RUNS = 32
_MAX_CONFIG_BYTES = 2**24


class WatchedRun:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self.folder = name, RunFolder(path)
        self._curves = Curves(path / "metrics.jsonl")
        content = read_limited(path / "config.json", _MAX_CONFIG_BYTES)
        try:
            config = json.loads(content)
            self.game, self._title, version = str(config["game"]), config["title"], config["format"]
            self.options = config["options"]["game"]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise PlayoutError(f"{path / 'config.json'} is cut off, or is not a run's.") from error
        check_format(path, version)

    def now(self) -> dict[str, Any]:
        facts = {"name": self.name, "title": str(self._title)}
        try:
            return facts | self._curves.now() | {"has_checkpoint": bool(self.folder.checkpoints())}
        except PlayoutError as error:
            return facts | {"metrics": {}, "latest": {}, "error": str(error)}


class RunSite:
    page = "runs"

    def __init__(self, paths: Sequence[Path], game: str | None, options: Mapping[str, Any]) -> None:
        """`game` and the model in `options` are needed only where the runs name a user's code."""
        if len(paths) > MAX_RUNS:
            raise PlayoutError(f"At most {MAX_RUNS} runs can be compared, not {len(paths)}.")
        names = [path.resolve().name for path in paths]
        self.names = names if len(set(names)) == len(names) else list(map(str, paths))
        self._runs = list(map(WatchedRun, paths, self.names))
        self._game, self._options = game, options
        self._seeds = itertools.count(options.get("seed", 0))
        self._playing: BackgroundGame | None = None

    def routes(self) -> Iterable[web.RouteDef]:
        play = web.post(r"/api/runs/{number:\d{1,9}}/game", self._send_game)
        return [web.get("/api/runs", self._send_curves), play]

    def close(self) -> None:
        if self._playing is not None:
            self._playing.abandon(waits=True)

    async def _send_curves(self, request: web.Request) -> web.Response:
        return web.json_response([run.now() for run in self._runs])

    async def _send_game(self, request: web.Request) -> web.Response:
        run = numbered(request, self._runs)
        if self._game is None:
            check_built_in(run.game, run.options, "run")
        if not (checkpoints := run.folder.checkpoints()):
            raise PlayoutError(f"{run.name} has no checkpoint yet.")
        if self._playing is not None:
            self._playing.abandon()
        seed, steps = next(self._seeds), int(checkpoints[-1].stem.partition("-")[2])
        options = {**self._options, "load": checkpoints[-1], "seed": seed}
        self._playing = BackgroundGame(self._game or run.game, options)
        replay = await self._playing.replay()
        about = dataclasses.replace(replay.about, subtitle=f"{steps:,} steps, seed {seed}")
        content = await asyncio.to_thread(dataclasses.replace(replay, about=about).to_bytes)
        return web.Response(body=content)
