"""AI_GTP: an outside engine that takes a seat."""

import contextlib
import os
import queue
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from playout.adapters.gtp.session import MAX_LINE
from playout.adapters.gtp.words import NAME_OF
from playout.common.errors import PlayoutError
from playout.common.options import Count, Options, option_types
from playout.games.go.game import Go
from playout.games.go.notation import PASS, action_at, vertex_of
from playout.games.players import Player, typed_settings
from playout.pools.agents import Turn
from playout.pools.compiled import CompiledPool
from playout.pools.pool import Seconds
from playout.records.saving import events_of
from playout.records.sgf import Event

GNU_GO = "gnugo --mode gtp --level 10 --chinese-rules --positional-superko --capture-all-dead"
MAX_REPLY_LINES = 10_000
_DEBIAN_GAMES = "/usr/games"
_CLEANUP = "kgs-genmove_cleanup"
_RESIGN = -1


@dataclass(frozen=True, kw_only=True)
class GtpSettings(Options):
    command: str = GNU_GO
    """Starts the engine. It is split as a shell would, but no shell runs it."""
    timeout: Seconds = 600.0
    """The longest wait for a reply."""
    engines: Count = 16
    """The most processes. Games that share one are set up afresh for each move."""


class Connection:
    """One engine's process, and the moves that are on its board."""

    def __init__(self, settings: GtpSettings) -> None:
        self._timeout, self._name = settings.timeout, settings.command
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            _arguments(settings.command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            errors="replace",
        )
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()
        self._commands: list[str] = []
        self._heading: tuple[Any, ...] = ()
        self._events: list[Event] = []

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]
        self._process.kill()
        self._process.wait()
        self._errors.close()

    def choose(self, size: int, komi: float, seed: int, events: list[Event], colour: int) -> int:
        """Return the engine's action after `events`, or _RESIGN."""
        self._commands = self._commands or self.ask("list_commands").split()
        if (size, komi, seed) != self._heading or events[: len(self._events)] != self._events:
            self._heading, self._events = (), []
            for command in (f"boardsize {size}", "clear_board", f"komi {komi}"):
                self.ask(command)
            if "set_random_seed" in self._commands:
                self.ask(f"set_random_seed {seed}")
        self._heading = ()  # Until the board is known again.
        for event in events[len(self._events) :]:
            self.ask(f"play {NAME_OF[event.colour]} {vertex_of(event.action, size)}")
        vertex = self.ask(f"genmove {NAME_OF[colour]}").lower()
        if vertex == PASS and {_CLEANUP, "undo"} <= set(self._commands):
            # Stones that it takes for dead would count as alive, and might cost it a won game.
            self.ask("undo")
            vertex = self.ask(f"{_CLEANUP} {NAME_OF[colour]}").lower()
        if vertex == "resign":
            return _RESIGN
        try:
            action = action_at(vertex, size)
        except PlayoutError as error:
            raise self._error(f"answered genmove wrongly: {error}") from error
        self._heading, self._events = (size, komi, seed), [*events, Event(action, colour)]
        return action

    def ask(self, command: str) -> str:
        with contextlib.suppress(OSError):  # Its output ends too, which is reported below.
            print(command, file=self._process.stdin, flush=True)
        lines: list[str] = []
        deadline = time.monotonic() + self._timeout  # For the whole reply: an engine may chatter.
        while (line := self._next_line(command, deadline)) or not lines:
            lines += [line] if lines or line.startswith(("=", "?")) else []
            if len(lines) > MAX_REPLY_LINES:
                raise self._error(f"answered {command!r} with over {MAX_REPLY_LINES:,} lines")
        reply = "\n".join(lines)
        if reply.startswith("?"):
            raise self._error(f"refused {command!r}: {reply[1:].strip()}")
        return reply[1:].strip()

    def _next_line(self, command: str, deadline: float) -> str:
        try:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._lines.get(timeout=seconds)
        except queue.Empty:
            raise self._error(f"did not answer {command!r} in {self._timeout:g} s") from None
        if line is None:
            self._lines.put(None)
            self._errors.seek(max(self._errors.seek(0, os.SEEK_END) - 300, 0))
            said = " ".join(self._errors.read().decode(errors="replace").split())
            raise self._error(
                f"ended before it answered {command!r}" + (f": {said}" if said else "")
            )
        return line.strip()

    def _read(self, output: IO[str]) -> None:
        with output:
            while line := output.readline(MAX_LINE):
                self._lines.put(line)
        self._lines.put(None)

    def _error(self, cause: str) -> PlayoutError:
        return PlayoutError(f"The engine `{self._name}` {cause.rstrip('.')}.")


class GtpPlayer:
    def __init__(self, game: Go, player: Player) -> None:
        self._game, self._settings = game, _settings_of(game, player)
        _arguments(self._settings.command)
        self._connections: dict[int, Connection] = {}

    @staticmethod
    def checked(game: Go, player: Player) -> Player:
        return player.replace(command=_settings_of(game, player).command)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def act(self, turn: Turn) -> dict[str, Any]:
        pool, size = turn.pool, self._game.size
        assert isinstance(pool, CompiledPool)
        states, configs = pool.states_of(turn.games), pool.configs_of(turn.games)
        seeds, engines = turn.episode_keys() >> np.uint64(33), turn.games % self._settings.engines
        actions = np.zeros(len(turn.games), np.int64)

        def serve(engine: int) -> None:
            for row in np.flatnonzero(engines == engine):
                events, komi = events_of(configs[row], states[row]), configs[row]["komi"]
                connection, colour = self._connections[engine], int(turn.seats[row]) + 1
                actions[row] = connection.choose(size, komi, int(seeds[row]), events, colour)

        for engine in set(engines.tolist()) - set(self._connections):
            self._connections[engine] = Connection(self._settings)
        with ThreadPoolExecutor(max(pool.options.worker_count, 1)) as threads:
            jobs = [threads.submit(serve, engine) for engine in np.unique(engines).tolist()]
            try:
                for job in jobs:
                    job.result()
            except BaseException:
                self.close()  # Or the other threads would wait for their engines.
                raise
        resigns, actions = actions == _RESIGN, np.where(actions == _RESIGN, size**2, actions)
        for row in np.flatnonzero(~turn.legal[np.arange(len(actions)), actions]):
            raise PlayoutError(
                f"The engine `{self._settings.command}` played {vertex_of(actions[row], size)} in "
                f"game {turn.games[row]}, which is illegal with ko={self._game.ko} and "
                f"suicide={self._game.suicide}. Give both sides the same rules."
            )
        return {"a": actions, "resign": resigns}


def _settings_of(game: Go, player: Player) -> GtpSettings:
    own = [key for key, _ in player.settings if key not in option_types(game.player_settings)]
    return typed_settings(player.with_only(own), GtpSettings)


def _arguments(command: str) -> list[str]:
    try:
        program, *rest = shlex.split(command)
    except ValueError as error:
        raise PlayoutError(f"The command {command!r} cannot be read: {error}.") from error
    found = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), _DEBIAN_GAMES]))
    if found is None:
        raise PlayoutError(f"The engine {program!r} is not installed, or is not on the PATH.")
    return [found, *rest]
