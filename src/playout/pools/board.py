"""The arrays that a pool shares with the batching layer, with one entry for each slot.

A slot is one seat of one game: `seat * num_games + game`. Seats come first so that the memory of
scripted seats, which nobody observes, is never touched.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from playout.games.layout import Role
from playout.games.records import record

Indices = NDArray[np.int64]
Allocate = Callable[[tuple[int, ...], Any], np.ndarray]

STEPS_PER_ADVANCE = 256
"""A game that nobody outside plays comes back this often, so that Ctrl-C is heard."""
LOG_ROUNDS = 2
"""The log of one advance has room for every seat to end a life this many times."""

SLOT = record(
    # The slot's latest closed row. These two keep their values until the next row closes.
    r="f8",
    ending="u1",
    closes="?",  # Whether the last advance closed that row.
    # The decision that the slot is asked for.
    asks="?",
    answered="?",  # Set by the batching layer; the pool clears it along with `asks`.
    seq="i4",
    entity="i8",
    game_counter="i4",
    player="i2",
    population="i2",
)

EPISODE = record(
    id="i4",
    seat="i4",
    game_counter="i4",
    player="i2",
    population="i2",
    entity="i8",
    score="f8",  # The undiscounted return.
    length="i8",  # In the game's own time unit.
    outcome="i1",  # 1 for a win, -1 for a loss, else 0.
    truncated="?",  # Stopped by a limit alone.
    overflows="i4",  # How often a fixed capacity of the game was full.
    fingerprint="u8",  # Equal for two episodes that had the same chance and the same actions.
)
"""One seat's finished episode, or one life where agents are born and die."""


@dataclass
class Sheet:
    """The arrays of one role, each [slots, ...]. Those of a pool on a GPU are DeviceArrays."""

    s: np.ndarray
    final_s: np.ndarray
    """Valid where a row closes with an ending, if the pool was asked to keep it."""
    legal: np.ndarray
    replies: dict[str, np.ndarray]
    """The latest reply by key. The pool reads `a`; other keys appear with their first value."""
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    """Further keys that this game has and some group wants."""

    def add_reply(self, key: str, rows: np.ndarray) -> None:
        """Make room for a key whose rows are like these, unless it has been replied before."""
        if key not in self.replies:
            self.replies[key] = zeros_beside(self.s, (len(self.s), *rows.shape[1:]), rows.dtype)


class Board:
    def __init__(
        self, roles: Sequence[Role], num_games: int, seats: int, allocate: Allocate = np.zeros
    ) -> None:
        self.num_games, self.seats = num_games, seats
        size = num_games * seats
        self.slots = allocate((size,), SLOT)
        self.sheets = {role: _sheet(role, size, allocate) for role in roles}
        self.listeners: list[Callable[[Sheet, Indices, Mapping[str, np.ndarray]], None]] = []
        """Each is told of every reply, once that is on the sheet."""

    def slots_of(self, games: Indices) -> Indices:
        """Return the slots of `games`, seat by seat."""
        if self.seats == 1:
            return games
        return (np.arange(self.seats)[:, None] * self.num_games + games).ravel()


def zeros_beside(array: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Return zeros in the memory where `array` is: the host's, or a GPU's."""
    if isinstance(array, np.ndarray):
        return np.zeros(shape, dtype)
    return array.zeros(array.gpu, shape, dtype)


def as_run(indices: Indices) -> slice | None:
    """Return ascending indices as a slice, which NumPy copies far faster, if they have no gaps."""
    first, end = (indices.item(0), indices.item(-1) + 1) if len(indices) else (0, 0)
    return slice(first, end) if end - first == len(indices) else None


def logged_episodes(log: np.ndarray, logged: np.ndarray, games: Indices) -> np.ndarray:
    """Return the first `logged` records of each of `games` in a pool's [games, room] log."""
    return log[logged_places(log, logged, games)]


def logged_places(log: np.ndarray, logged: np.ndarray, games: Indices) -> tuple[Indices, Indices]:
    """Return the game and the place of each of those records."""
    counts = logged[games]
    ended = counts.nonzero()[0]
    rows, entries = (np.arange(log.shape[1]) < counts[ended, None]).nonzero()
    return games[ended[rows]], entries


def _sheet(role: Role, size: int, allocate: Allocate) -> Sheet:
    shape, dtype = (size, *role.observation.shape), role.observation.dtype
    legal = allocate((size, role.action.mask_width), np.bool_)
    actions = allocate((size, *role.action.shape), role.action.dtype)
    return Sheet(allocate(shape, dtype), allocate(shape, dtype), legal, {"a": actions})
