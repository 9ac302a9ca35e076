"""The one interface that every way of running games offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from playout.common import plugins
from playout.common.errors import PlayoutError
from playout.common.memory import check_memory
from playout.common.options import NumGames, Options, Range, Seed, Workers
from playout.games.contract import CompiledGame, Game
from playout.games.layout import Role
from playout.games.players import Player
from playout.pools.board import SLOT, Board, Indices
from playout.pools.ray.cluster import Cluster

MAX_PLAYERS = np.iinfo(np.int16).max
DEFAULT_TIMEOUT = 120.0
Seconds = Annotated[float, Range(0.001)]
NO_LIMIT = np.iinfo(np.int64).max
SETTINGS = ("lineups", "seeds", "streams", "max_episodes")
"""A pool's arrays that its caller may change for any game at rest."""
_REMOTE_POOLS = {CompiledGame.pool: "playout.pools.ray.compiled:RemoteCompiledPool"}


@dataclass(frozen=True, kw_only=True)
class PoolOptions(Options):
    num_games: NumGames
    seed: Seed = 0
    workers: Workers | None = None
    """Threads or processes; 0 runs games in the caller. By default, one for each core."""
    keep_final: bool = True
    """Write `final_s`, which costs an extra observation at each ending."""
    keep_info: bool = False
    keep_states: bool = False
    """Give each finished episode of a compiled game the field `state`: how it ended."""
    enforces_masks: bool = True
    """If False, a Python game's mask may be empty or of any form, as nobody relies on it."""
    extra_keys: tuple[str, ...] = ()
    """Keys that groups want and Playout does not have, for a game to supply if it can."""
    restart_at_once: bool = True
    """If False, a game whose episode ends comes back, and its next send starts another."""
    game_ids: Sequence[int] | None = None
    """Python games are made as these games of a larger pool would be."""
    is_shadow: bool = False
    """Python games come back after every step, and Atari tells which action was really played."""
    cluster: Cluster | None = None
    """With one, the games are advanced by its workers."""
    gpu: str | None = None
    """The device that the games run on, if not the CPU."""
    lockstep: bool = False
    """On a GPU, each game plays on until it asks, so that the host need not wait to hear of it."""
    first_ready: bool = False
    timeout: Seconds | None = DEFAULT_TIMEOUT
    restart_workers: bool = False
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
    can_be_filmed = True
    """Whether its games can be played again on this machine, for replays."""

    def __init__(self, game: Game, options: PoolOptions, state_bytes: int = 0) -> None:
        size = options.num_games * (state_bytes + _least_board_bytes(game))
        check_memory(size, f"num_games={options.num_games:,} of {game.title}")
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
        self._overrides: dict[int, dict[str, Any]] = {}
        self.infos: list[tuple[int, str, Any]] = []
        """From the last receive, with `keep_info`: (slot, "info" or "final_info", the dict)."""
        lineup = game.lineup()
        roles = (game.role_of(seat, player) for player in lineup for seat in range(self.seats))
        self.roles: tuple[Role, ...] = tuple(dict.fromkeys(roles))
        self.lineups[:] = np.resize([self.enrol(player) for player in lineup], self.seats)

    @property
    @abstractmethod
    def busy_seconds(self) -> float:
        """Time spent in games, summed over the workers."""

    @property
    def lost_episodes(self) -> int:
        """Episodes that were cut short because their worker had to be replaced."""
        return 0

    @property
    def status(self) -> str:
        """What its workers are doing, where they come and go."""
        return ""

    @abstractmethod
    def send(self, games: Indices) -> None:
        """Start advancing `games`, with the actions that are on the board."""

    @abstractmethod
    def receive(self) -> Indices:
        """Wait for games and return them: those of the earliest send, or the first ready."""

    @abstractmethod
    def episodes(self, games: Indices) -> np.ndarray:
        """Return the EPISODE records of what ended in the last advance of `games`."""

    @abstractmethod
    def finished_episodes(self) -> np.ndarray:
        """Return each game's count. A game that has reached its `max_episodes` stands still."""

    def skip_episodes(self, counts: Any) -> None:
        """Before the first send: count on from these, so that no curriculum begins again."""
        self.finished_episodes()[:] = counts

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

    def resign(self, games: Indices, seats: Indices) -> None:
        """Let these seats lose when their games are next sent, in place of acting."""
        raise PlayoutError("Only a compiled game of two seats and a winner can be resigned.")

    def put_actions(self, role: Role, slots: Indices | slice, actions: np.ndarray) -> None:
        """Put an adapter's actions on the board. They are within range, and legal if compiled."""
        self.board.sheets[role].replies["a"][slots] = actions

    def reseed(self, games: Indices, seeds: Sequence[int | None], options: Any = None) -> None:
        """Make the next episode of abandoned games the first of their seed, where one is given."""
        for game, seed in zip(games, seeds, strict=True):
            if seed is not None:
                self.seeds[game], self.streams[game] = seed % 2**63, 0

    def call(self, games: Indices, name: str, call: tuple[tuple, dict] | None) -> list[Any]:
        """Return an attribute of each game; with `call`, what it returns if it is a method."""
        raise AttributeError(f"{self.game.title} is compiled, so its games have no {name!r}.")

    def set_attribute(self, games: Indices, name: str, values: Sequence[Any]) -> None:
        raise AttributeError(f"{self.game.title} is compiled, so {name!r} cannot be set on it.")

    @property
    def signature(self) -> str:
        """Names the rules and layouts, so that a snapshot of others is never taken for ours."""
        return ""

    def snapshot(self, games: Indices) -> Snapshot:
        raise PlayoutError(f"{self.game.title} cannot be copied: it is not compiled.")

    def check_snapshot(self, games: Indices, snapshot: Snapshot) -> None:
        """Raise unless `restore` would succeed."""
        if not self.signature:
            raise PlayoutError(f"{self.game.title} cannot be restored: it is not compiled.")
        if not isinstance(snapshot, Snapshot):
            raise PlayoutError(f"Expected the result of snapshot(), not {type(snapshot).__name__}.")
        if snapshot.signature != self.signature:
            raise PlayoutError(
                f"The snapshot is of {snapshot.signature}, and these games are {self.signature}: "
                "another game, or other rules or layouts."
            )
        if (held := len(snapshot.arrays["lineups"])) != len(games):
            raise PlayoutError(f"The snapshot holds {held} games, but {len(games)} ids were given.")

    def restore(self, games: Indices, snapshot: Snapshot) -> None:
        self.check_snapshot(games, snapshot)

    def configure(self, games: Indices, options: dict[str, Any]) -> None:
        """Change options of `games`, from their next episode on. Earlier changes still hold."""
        alike: dict[int, list[int]] = {}
        for game in games.tolist():
            alike.setdefault(id(self._overrides.get(game)), []).append(game)
        for members in alike.values():
            merged = self._overrides.get(members[0], {}) | options
            self._override(np.array(members), merged)
            self._overrides |= dict.fromkeys(members, merged)

    def _override(self, games: Indices, options: dict[str, Any]) -> None:
        """Give `games` the game's own options, with these in their place."""
        raise PlayoutError(f"{self.game.title} cannot change its options while it runs.")

    def enrol(self, player: Player) -> int:
        """Return the number of `player`, which is added to `players` if it is new."""
        if player not in self.players:
            if len(self.players) == MAX_PLAYERS:
                raise PlayoutError(f"A context holds at most {MAX_PLAYERS:,} different players.")
            self.players.append(player)
        return self.players.index(player)


def open_pool(game: Game, options: PoolOptions) -> Pool:
    name = game.pool
    if options.gpu is not None:
        if options.cluster is not None:
            raise PlayoutError("ray and games_on='cuda' do not go together.")
        if not (name := game.gpu_pool) or not game.facts.needs_actions:
            what = game.title if game.facts.needs_actions else "a list of records"
            raise PlayoutError(f"Only compiled games can run on a GPU, and {what} is not one.")
    if options.cluster is not None:
        name = _REMOTE_POOLS.get(name, "playout.pools.ray.hosted:HostedPool")
    return plugins.find("pool", name, {})(game, options)


def _least_board_bytes(game: Game) -> int:
    """For one game. The memory of scripts' seats and of vacant ones is never touched."""
    players = [one for one in enumerate(game.lineup()) if not game.is_script(one[1])]
    seen = sum(game.role_of(seat, player).observation.nbytes for seat, player in players)
    return seen + game.facts.seats * SLOT.itemsize


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
