"""The actions that came from outside a pool, and how they are fed to one game of another."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.compiler.build import build
from playout.games.layout import Continuous, Discrete, Role
from playout.games.rule import rule
from playout.pools.board import SLOT
from playout.pools.pool import Pool
from playout.records.replays.film import Table


def width_of(role: Role) -> int:
    return max(sum(role.action.shape), 1)


def tape_of(seats: np.ndarray, actions: np.ndarray) -> Table:
    """Return a tape of [N, W] actions, as whole numbers if they all are."""
    whole = actions.astype(np.int64)
    return {"seat": seats, "action": whole if (whole == actions).all() else actions.astype("f4")}


class Feeder:
    """Answers each seat from its own queue. It checks every action, as the rules trust them."""

    def __init__(
        self, pool: Pool, tape: Table, roles: list[Role], used: Any = 0, game: int = 0
    ) -> None:
        """`roles` is by seat, and `used` is how much of each seat's queue has been played."""
        seats, actions = tape["seat"], tape["action"]
        in_range = seats.dtype.kind in "iu" and ((seats >= 0) & (seats < pool.seats)).all()
        if not in_range or seats.ndim != 1 or actions.ndim != 2:
            raise PlayoutError(f"The replay's actions are not for the seats of {pool.game.title}.")
        counts = np.bincount(seats, minlength=pool.seats)
        self._ends = np.cumsum(counts)
        self._firsts = self._ends - counts
        self._cursors = self._firsts + used
        queues = np.ascontiguousarray(actions[np.argsort(seats, kind="stable")], np.float64)
        self._calls = []
        for role in dict.fromkeys(roles[seat] for seat in np.flatnonzero(counts)):
            if width_of(role) > queues.shape[1]:
                raise PlayoutError(f"The replay's actions are too short for {role.action}.")
            sheet = pool.board.sheets[role]
            out = sheet.replies["a"].reshape(len(sheet.legal), -1)
            own = np.array([seat for seat, one in enumerate(roles) if one == role])
            arguments = (
                pool.board.slots,
                own,
                own * pool.num_games + game,
                queues,
                self._cursors,
                self._ends,
            )
            self._calls.append((_feed(out.dtype), (*arguments, *_limits(role), sheet.legal, out)))
        rows = pool.board.slots[game :: pool.num_games]
        self._asks, self._answered = rows["asks"], rows["answered"]

    @property
    def used(self) -> np.ndarray:
        return self._cursors - self._firsts

    @property
    def is_spent(self) -> bool:
        return bool((self._cursors == self._ends).all())

    def feed(self) -> bool:
        """Return False if a seat asks and its queue is empty, or its next action is illegal."""
        for kernel, arguments in self._calls:
            kernel(*arguments)
        return self._asks.tobytes() == self._answered.tobytes()


def _limits(role: Role) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest of each choice, and where its mask begins."""
    if isinstance(role.action, Continuous):
        return role.action.limits.astype(np.float64), np.zeros(0, np.int64)
    assert isinstance(role.action, Discrete)
    sizes = np.array(role.action.sizes)
    return np.array([0.0 * sizes, sizes - 1.0]), role.action.bounds[:-1]


@rule
def feed(
    rows: np.ndarray,
    seats: np.ndarray,
    slots: np.ndarray,
    queues: np.ndarray,
    cursors: np.ndarray,
    ends: np.ndarray,
    limits: np.ndarray,
    offsets: np.ndarray,
    legal: np.ndarray,
    out: np.ndarray,
) -> None:
    for place in range(len(seats)):
        seat, slot = seats[place], slots[place]
        if not rows[slot].asks or rows[slot].answered or cursors[seat] >= ends[seat]:
            continue
        is_allowed = True
        for choice in range(out.shape[1]):
            action = queues[cursors[seat], choice]
            is_allowed = is_allowed and limits[0, choice] <= action <= limits[1, choice]
            if is_allowed and len(offsets):
                is_allowed = legal[slot, offsets[choice] + int(action)]
            if is_allowed:
                out[slot, choice] = action
        rows[slot].answered = is_allowed
        cursors[seat] += is_allowed


@functools.cache
def _feed(dtype: np.dtype) -> Callable[..., None]:
    numbers, reals = np.arange(1), np.zeros((2, 2))
    arguments = (np.zeros(1, SLOT), numbers, numbers, reals, numbers, numbers, reals, numbers)
    return build(feed, (*arguments, reals > 0, reals.astype(dtype)))
