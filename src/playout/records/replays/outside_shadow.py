"""Plays a Python or Atari game again. Its chance runs on, so every earlier episode comes first."""

import dataclasses
import functools
import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.common.errors import GameError, PlayoutError
from playout.games.atari.game import AtariGame
from playout.games.canvas import Canvas
from playout.games.contract import Game
from playout.games.outside.game import PythonGame
from playout.games.registry import make
from playout.pools.pool import PoolOptions, open_pool
from playout.records.replays.cameras import DrawCamera, ImageCamera
from playout.records.replays.film import Table
from playout.records.replays.notebook import MAX_IMAGES, checksum
from playout.records.replays.origins import seated_players
from playout.records.replays.performance import OUT_OF_ACTIONS, RUNS_ON, Performance
from playout.records.replays.replay import Origin
from playout.records.replays.tape import Feeder, width_of

_SCREEN = {"colour": True, "frame_height": 210, "frame_width": 160, "hist_len": 1}
_ATARI_FRAMES_PER_SECOND, _USUAL_PACE = 60, 30
_UNPLAYED = -(2**31)  # No action is; it shows which random players have drawn one.


def filmable(game: Game) -> Game | None:
    """Return a game that plays as `game` does and shows its screen, if there is one."""
    # Finding out makes an environment here, which may draw from the generators or seed them.
    own, numpys = random.getstate(), np.random.get_state()
    try:
        return _filmable(game)
    finally:
        random.setstate(own)
        np.random.set_state(numpys)


def _filmable(game: Game) -> Game | None:
    if isinstance(game, AtariGame):
        return dataclasses.replace(game, **_SCREEN)  # type: ignore[arg-type]
    assert isinstance(game, PythonGame)
    if game.blueprint.is_simulator:
        with game.specimen() as (driver, _):
            return game if hasattr(driver.env, "draw") else None
    if "rgb_array" not in game.blueprint.metadata.get("render_modes", ()):
        return None
    try:
        is_ready = game.blueprint.render_mode == "rgb_array"
        return game if is_ready else make(game, render_mode="rgb_array")
    except GameError:  # The function that makes it takes no render_mode.
        return None


def pace_of(game: Game) -> float:
    if isinstance(game, AtariGame):
        return _ATARI_FRAMES_PER_SECOND / game.frame_skip
    assert isinstance(game, PythonGame)
    return game.blueprint.metadata.get("render_fps") or _USUAL_PACE


class OutsideShadow:
    """Follows `count` games of a pool, from the game `first` on, from episode to episode."""

    def __init__(self, game: Game, seed: int, first: int, count: int, *, workers: int) -> None:
        options = PoolOptions(
            num_games=count,
            seed=seed,
            workers=workers,
            keep_final=False,
            restart_at_once=False,
            game_ids=range(first, first + count),
            is_shadow=True,
        )
        self._game, self._first, self._pool = game, first, open_pool(game, options)
        self._used: dict[int, np.ndarray] = {}

    def close(self) -> None:
        self._pool.close()

    def play(self, origin: Origin, tape: Table, *, films: bool = False) -> Performance:
        pool, players = self._pool, seated_players(self._game, origin, self._pool.roles)
        here = origin.index - self._first
        self._only = np.array([here])
        for number in range(len(pool.players), max(players) + 1):
            pool.players.append(players.get(number, pool.players[0]))
        pool.streams[here], pool.lineups[here] = origin.stream, origin.seated
        seated = [players[number] for number in origin.seated]
        performance = Performance([self._game.role_of(*pair) for pair in enumerate(seated)])
        feeder = Feeder(pool, tape, performance.roles, self._used.get(here, 0), here)
        try:
            while self._episode < origin.episode and not performance.stopped:
                performance.stopped = "" if feeder.feed() else OUT_OF_ACTIONS
                self._advance()
            if not performance.stopped:
                is_random = [self._game.is_script(player) for player in seated]
                self._perform(origin, feeder, np.flatnonzero(is_random), performance, films)
        except GameError as error:
            performance.failure = error
        self._used[here] = feeder.used
        return performance

    @property
    def _episode(self) -> int:
        return int(self._pool.finished_episodes()[self._only[0]])

    def _perform(
        self, origin: Origin, feeder: Feeder, drawers: Any, performance: Performance, films: bool
    ) -> None:
        pool, slots = self._pool, self._pool.board.slots_of(self._only)
        rows = pool.board.slots[slots[0] :: pool.num_games]
        sheets = [pool.board.sheets[role] for role in performance.roles]
        width = max(map(width_of, performance.roles))
        camera, subject = self._camera() if films else (None, lambda: None)
        began, time = pool.time_played(), -1
        interval = max(math.ceil(origin.length / MAX_IMAGES), 1)
        while self._episode == origin.episode:
            asked, entities = np.flatnonzero(rows["asks"]).tolist(), rows["entity"].copy()
            performance.seen += sum(checksum(sheets[seat], slots[seat]) for seat in asked)
            if not feeder.feed() or time > origin.length:
                performance.stopped = RUNS_ON if time > origin.length else OUT_OF_ACTIONS
                break
            for seat in drawers if pool.seats > 1 else ():
                sheets[seat].replies["a"][slots[seat]] = _UNPLAYED
            self._advance()
            performance.lives.append(pool.episodes(self._only))
            before, time = time, pool.time_played() - began
            for seat in sorted({*asked, *drawers}) if time > max(before, 0) else ():
                action = np.ravel(sheets[seat].replies["a"][slots[seat]])
                if action[0] != _UNPLAYED:
                    padded = np.pad(action, (0, width - len(action)))
                    move = (before, seat, entities[seat], len(action), padded)
                    performance.moves.append(tuple(np.array([column]) for column in move))
            is_over = self._episode > origin.episode
            if camera is not None and time > before and (time % interval == 0 or is_over):
                camera.add(time, subject())
        performance.length = max(time, 0)
        if camera is not None:
            performance.film = camera.cut()

    def _advance(self) -> None:
        self._pool.send(self._only)
        self._pool.receive()

    def _camera(self) -> tuple[DrawCamera | ImageCamera, Callable[[], Any]]:
        """Return a camera, and the function that gives what it is to be shown."""
        game = self._game
        if isinstance(game, PythonGame) and game.blueprint.is_simulator:
            return DrawCamera(_copy_canvas), functools.partial(self._ask, "_picture", "draw")
        return ImageCamera(pace_of(game)), functools.partial(self._ask, "render", "render")

    def _ask(self, method: str, known_as: str) -> Any:
        try:
            return self._pool.call(self._only, method, ((), {}))[0]
        except GameError as error:
            cause = str(error).partition("\n")[0].partition(": ")[2]
            raise PlayoutError(f"Its `{known_as}` raised {cause}") from error


def _copy_canvas(drawn: Canvas, canvas: Canvas) -> None:
    vars(canvas).update(vars(drawn))
