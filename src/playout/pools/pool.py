"""The one interface that every way of running games offers."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.common import plugins
from playout.common.errors import PlayoutError
from playout.common.options import NumGames, Options, Seed, Workers
from playout.games.contract import Game
from playout.games.layout import Role
from playout.games.players import Player
from playout.pools.board import Board, Indices

MAX_PLAYERS = np.iinfo(np.int16).max
NO_LIMIT = np.iinfo(np.int64).max


@dataclass(frozen=True, kw_only=True)
class PoolOptions(Options):
    num_games: NumGames
    seed: Seed = 0
    workers: Workers | None = None
    """Threads or processes; 0 runs games in the caller. By default, one for each core."""
    keep_final: bool = True
    """Write `final_s`, which costs an extra observation at each ending."""
    debug: bool = False
    """Run compiled rules as plain Python in the caller, so that a debugger can step into them."""

    @property
    def worker_count(self) -> int:
        if self.debug:
            return 0
        return usable_cores() if self.workers is None else self.workers


@dataclass(frozen=True)
class Snapshot:
    """Copies of some games. It can be pickled, and restored in any pool of the same game."""

    signature: str
    """Names the rules and layouts that the arrays belong to."""
    players: tuple[Player, ...]
    """What the player numbers in the arrays mean."""
    arrays: dict[str, np.ndarray]

    def seated(self) -> list[tuple[int, Player]]:
        """Return each seat with each player that has it, now or from the next episode on."""
        lineups = self.arrays["lineups"]
        current = self.arrays["slots"]["player"].reshape(lineups.shape[::-1]).T
        return [
            (seat, self.players[number])
            for seat, numbers in enumerate(np.vstack([lineups, current]).T)
            for number in np.unique(numbers)
        ]

    @property
    def states(self) -> np.ndarray:
        """The games' records, which may be read, or edited before a restore."""
        return self.arrays["states"].view(np.recarray)


class Pool(ABC):
    """Runs games. A game that is sent plays on until one of its seats needs an outside decision.

    The first send starts a game, and a finished episode is followed at once by the next. A game
    may also come back with nothing to ask; it is then simply sent again. Between a send and its
    receive, the game's slots on the board belong to the pool.
    """

    board: Board

    def __init__(self, game: Game, options: PoolOptions) -> None:
        self.game, self.options = game, options
        self.num_games, self.seats = options.num_games, game.facts.seats
        self.players: list[Player] = []
        """Everyone who has been seated. The key `player` is a position in this list."""
        self.lineups = np.zeros((self.num_games, self.seats), np.int16)
        """Who takes each seat of each game when its next episode starts."""
        self.streams = np.arange(self.num_games)
        """Games of one stream and seed meet the same chance, episode by episode."""
        self.seeds = np.full(self.num_games, options.seed)
        self.max_episodes = np.full(self.num_games, NO_LIMIT)
        self.busy_seconds = 0.0
        """Time spent in games, summed over the workers."""
        lineup = game.lineup()
        roles = (game.role_of(seat, player) for player in lineup for seat in range(self.seats))
        self.roles: tuple[Role, ...] = tuple(dict.fromkeys(roles))
        self.lineups[:] = [self.enrol(player) for player in lineup]

    @abstractmethod
    def send(self, games: Indices) -> None:
        """Start advancing `games`, with the actions that are on the board."""

    @abstractmethod
    def receive(self) -> Indices:
        """Wait for games that were sent and return them: those of the earliest send."""

    @abstractmethod
    def episodes(self, games: Indices) -> np.ndarray:
        """Return the EPISODE records of what ended in the last advance of `games`."""

    @abstractmethod
    def finished_episodes(self) -> np.ndarray:
        """Return each game's count. A game that has reached its `max_episodes` stands still."""

    @abstractmethod
    def time_played(self) -> int:
        """Return the steps or ticks of all games together, which must be at rest."""

    @abstractmethod
    def abandon(self, games: Indices) -> None:
        """Cut the episodes of `games` short, so that the next send starts new ones.

        Each unfinished life that has acted gets its latest row closed again, as truncated.
        """

    @abstractmethod
    def close(self) -> None:
        """Stop the workers. A second call does nothing."""

    @property
    def signature(self) -> str:
        """Names the rules and layouts, so that a snapshot of others is never taken for ours."""
        return ""

    def snapshot(self, games: Indices) -> Snapshot:
        raise PlayoutError(f"{self.game.title} cannot be copied: it is not compiled.")

    def check_snapshot(self, games: Indices, snapshot: Snapshot) -> None:
        """Raise unless `restore` would succeed."""
        raise PlayoutError(f"{self.game.title} cannot be restored: it is not compiled.")

    def restore(self, games: Indices, snapshot: Snapshot) -> None:
        self.check_snapshot(games, snapshot)

    def configure(self, games: Indices, options: dict[str, Any]) -> None:
        """Change options of `games`, from their next episode on."""
        raise PlayoutError(f"{self.game.title} cannot change its options while it runs.")

    def enrol(self, player: Player) -> int:
        """Return the number of `player`, which is added to `players` if it is new."""
        if player not in self.players:
            if len(self.players) == MAX_PLAYERS:
                raise PlayoutError(f"A context holds at most {MAX_PLAYERS:,} different players.")
            self.players.append(player)
        return self.players.index(player)


def open_pool(game: Game, options: PoolOptions) -> Pool:
    return plugins.find("pool", game.pool, {})(game, options)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
