"""The one block of memory that the caller and its workers all see."""

import math
import multiprocessing
import pickle
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from multiprocessing.util import get_temp_dir
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from playout.common.errors import PlayoutError
from playout.games.layout import Continuous, Role, Unchecked
from playout.games.outside.drivers import SeatSpaces
from playout.games.outside.game import Source
from playout.games.outside.spaces import dtype_of
from playout.pools.board import EPISODE, LOG_ROUNDS, Allocate, Board
from playout.pools.pool import MAX_PLAYERS, PoolOptions

MAIL_BYTES = 4096
"""The most that a Simulator's replies of its own can take, for each game."""
_CACHE_LINE = 64
_SHARED_FOLDER = Path("/dev/shm")  # Where Linux keeps shared memory; Python falls back on files.


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to know."""

    sources: tuple[Source, ...]
    keywords: Mapping[str, Any]
    seats: tuple[SeatSpaces, ...]
    roles: tuple[Role, ...]
    """By seat."""
    extras: Mapping[str, spaces.Space]
    takes_mail: bool
    options: PoolOptions
    workers: int
    registrations: Mapping[str, bytes] = field(default_factory=dict)


class Shared:
    """The board, and what else is known about each game. Worker w has games w, w + workers, ..."""

    def __init__(self, plan: Plan, allocate: Allocate) -> None:
        games, seats = plan.options.num_games, len(plan.seats)
        self.board = Board(tuple(dict.fromkeys(plan.roles)), games, seats, allocate)
        for role, sheet in self.board.sheets.items():
            for key, space in plan.extras.items():
                sheet.extras[key] = allocate((games * seats,), dtype_of(space))
            if isinstance(role.action, Unchecked):
                del sheet.replies["a"]  # Its form is that of the first reply.
        # Adapters pass 64-bit actions on as they are, since Gymnasium's own vectors do.
        self.doubles = {
            role: allocate((games * seats, *role.action.shape), np.float64)
            for role in self.board.sheets
            if isinstance(role.action, Continuous)
        }
        self.uses_doubles = allocate((1,), np.bool_)
        self._mail = allocate((games, MAIL_BYTES * plan.takes_mail), np.uint8)
        self._mail_layout = allocate((16 * MAIL_BYTES,), np.uint8)
        self._opened_mail: np.ndarray | None = None
        self.lineups = allocate((games, seats), np.int16)
        self.is_random = allocate((MAX_PLAYERS,), np.bool_)
        self.log = allocate((games, LOG_ROUNDS * seats), EPISODE)
        self.seeds, self.streams, self.max_episodes = (
            allocate((games,), np.int64) for _ in range(3)
        )
        self.episodes, self.logged = (allocate((games,), np.int64) for _ in range(2))
        self.running = allocate((games,), np.bool_)
        # A game is due while its two tickets differ. That survives the death of its worker.
        self.sent_ticket, self.done_ticket = (allocate((games,), np.int64) for _ in range(2))
        self.pulses = allocate((max(plan.workers, 1), _CACHE_LINE // 8), np.int64)
        """For each worker, in a cache line of its own: the fields of `Pulse`."""

    def announce_mail(self, layout: np.dtype) -> None:
        """Tell the workers the form of the mail. A command cannot, as games are on their way."""
        text = pickle.dumps(layout)
        self._mail_layout[1 : 1 + len(text)] = np.frombuffer(text, np.uint8)
        self._mail_layout[0] = True

    def opened_mail(self) -> np.ndarray | None:
        """Return each game's mail as a record, once its form has been announced."""
        if self._opened_mail is None and self._mail_layout[0]:
            layout = pickle.loads(self._mail_layout[1:].tobytes())
            self._opened_mail = np.ndarray(
                len(self._mail), layout, self._mail.data, strides=(MAIL_BYTES,)
            )
        return self._opened_mail


class Pulse:
    GAME = 0  # The game that the worker is in, plus 1; or 0.
    JOBS = 1  # With GAME, it tells one stay in a game from the next.
    BUSY_NANOSECONDS = 2
    STEPS = 3
    MESSAGES = 4  # Counts what the caller has sent, so that a worker can wait without sleeping.


class Carver:
    """Hands out arrays from a block. Without a block, it only adds up their sizes."""

    def __init__(self, block: Any = None) -> None:
        self._block, self.size = block, 0

    def __call__(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        offset = self.size
        self.size += (
            math.ceil(math.prod(shape) * np.dtype(dtype).itemsize / _CACHE_LINE) * _CACHE_LINE
        )
        if self._block is None:
            return np.empty((0, *shape[1:]), dtype)
        return np.ndarray(shape, dtype, self._block, offset)


def new_block(plan: Plan) -> Any:
    """Return zeroed memory for `plan`. It has no name, so it goes when its last user does."""
    Shared(plan, measure := Carver())
    if plan.workers == 0:
        return np.zeros(measure.size, np.uint8)
    if _SHARED_FOLDER.is_dir() and (free := shutil.disk_usage(_SHARED_FOLDER).free) < measure.size:
        on_disk = shutil.disk_usage(get_temp_dir()).free
        if on_disk < measure.size:
            raise PlayoutError(
                f"These games need {measure.size:,} bytes of shared memory; {_SHARED_FOLDER} has "
                f"{free:,} free and the temporary folder {on_disk:,}. Use fewer games, or give the "
                "container more (docker run --shm-size)."
            )
    return multiprocessing.get_context("spawn").RawArray("B", measure.size)
