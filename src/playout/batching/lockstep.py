"""Games on a GPU that each have one seat to answer, so that every round has the same rows.

The host then needs no word from the device to make batches, and only queues work for it.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from playout.batching import keys
from playout.batching.alarms import Alarms
from playout.batching.group import OUTCOME_KEYS, VALID
from playout.batching.routes import Route
from playout.batching.schedule import Request, Round, Schedule
from playout.batching.stats import Stats
from playout.common.errors import PlayoutError
from playout.common.prefixes import under, within
from playout.games.players import AI_NN
from playout.pools.board import Indices
from playout.pools.cuda.arrays import DeviceArray
from playout.pools.cuda.pool import CudaPool

_ASKED, _CLOSED = "_asked", "_closed"  # A slot's record when its row opens, and when it closes.


class Lockstep(Schedule):
    pool: CudaPool
    alarms: Alarms

    def __init__(self, pool: CudaPool, routes: Mapping[str, Route], stats: Stats) -> None:
        self.alarms, self._routes, self._has_looked = Alarms(), routes, False
        self._usual: Round | None = None
        super().__init__(pool, routes, 1, stats)

    def players_changed(self) -> None:
        super().players_changed()
        pool = self.pool
        learns = np.array([player.type == AI_NN for player in pool.players])
        has_one = (learns[pool.lineups].sum(1) == 1).all() and not self.has_agents
        is_filtered = any(one.group.lives for one in self._routes.values())
        if not has_one or is_filtered or self._routes.keys() - self._unfiltered or self._has_limit:
            raise PlayoutError(
                f"lockstep needs exactly one {AI_NN} and otherwise scripts in each game, groups "
                "that take all its rows, and no lives or max_episodes."
            )

    def catch_up(self) -> None:
        self.pool.catch_up()
        self.alarms.check()
        self._announce(self.pool.take_episodes())

    def refuse_late_seating(self) -> None:
        if self.has_started:
            raise PlayoutError("In lockstep, games cannot be reseated once they have begun.")

    def replace(self, games: Indices, change: Callable[[], None]) -> None:
        raise PlayoutError("In lockstep, games cannot be reset or restored.")

    def read(self, route: Route, key: str, slots: Indices, *, may_share: bool = False) -> Any:
        if key in (*keys.ON_THE_SHEET, "id", "seat"):
            return super().read(route, key, slots)
        return _from_records(self.pool.on_device.slots.take(slots), key)

    def _collector(self, route: Route) -> Any:
        return LockstepCollector(route, self.pool)

    def _send(self, games: Indices) -> None:
        if not self.pool.has_room_for_a_round():
            self.catch_up()
        super()._send(games)

    def _receive(self) -> None:
        super()._receive()
        if not self._has_looked:  # To learn which seats ask.
            self._has_looked = True
            self.pool.catch_up()

    def _take_in(self, games: Indices, episodes: np.ndarray | None) -> None:
        for collector in self.collectors:
            collector.close(games[:0])
        if self._usual is None:
            self._add_round(games)
            self._usual = _frozen(self._rounds.pop())
        current = Round(self._usual.games, self._usual.asking)
        current.requests += [Request(one.route, one.slots, current) for one in self._usual.requests]
        self._rounds.append(current)


def _frozen(first: Round) -> Round:
    """Return a round whose indices are read-only, so that the host need not look at them again."""
    known: dict[bytes, Indices] = {}

    def frozen(numbers: Indices) -> Indices:
        one = known.setdefault(numbers.tobytes(), numbers.copy())
        one.flags.writeable = False
        return one

    requests = deque(Request(one.route, frozen(one.slots), first) for one in first.requests)
    return Round(frozen(first.games), frozen(first.asking), requests)


class LockstepCollector:
    """Writes each round's rows straight into the [T, games] window that is delivered."""

    def __init__(self, route: Route, pool: CudaPool) -> None:
        self.route, self._pool = route, pool
        self._sheet: Any = pool.board.sheets[route.role]
        self._length = route.group.T or 1
        self._columns: dict[str, DeviceArray] = {}  # Each [T * games, ...].
        self._slots = np.zeros(0, np.int64)
        self._filled, self._carried, self._is_open = 0, 0, False
        self._batches: deque[tuple[dict[str, DeviceArray], slice, int]] = deque()

    @property
    def has_batch(self) -> bool:
        return bool(self._batches)

    def count_streams(self) -> None:
        """There is one for each game, whoever is seated."""

    def open(self, slots: Indices) -> None:
        self._slots, self._is_open = slots, True
        for key in self.route.group.input:
            if key in ("s", "legal"):
                self._store(key, getattr(self._sheet, key))
            elif key not in keys.FROM_THE_GAME and key != VALID:
                self._store(key, self._sheet.replies[key])
        if set(self.route.group.input) & _OF_THE_ASKED_SLOT:
            self._store(_ASKED, self._pool.on_device.slots)

    def close(self, slots: Indices) -> None:
        """Every open row closes in every round, so `slots` is not needed."""
        if not self._is_open:
            return
        self._store(_CLOSED, self._pool.on_device.slots)
        if "final_s" in self.route.group.input:
            self._store("final_s", self._sheet.final_s)
        self._filled, self._is_open = self._filled + 1, False
        if self._filled == self._length:
            self.flush()

    def flush(self) -> None:
        """Queue the window, and begin the next with its last row."""
        filled, games, size = self._filled, len(self._slots), self.route.group.batchsize
        if filled <= self._carried:
            return
        for first in range(0, games, size):
            self._batches.append((self._columns, slice(first, min(first + size, games)), filled))
        self._filled = self._carried = int(self._length > 1)
        full, self._columns = self._columns, {}
        for key, column in full.items():
            self._columns[key] = DeviceArray.zeros(column.gpu, column.shape, column.dtype)
            if self._carried:
                self._row(self._columns[key], 0).copy_(self._row(column, filled - 1))

    def take_batch(self, *, padded: bool = False) -> tuple[int, dict[str, Any]]:
        columns, lanes, filled = self._batches.popleft()
        group, size = self.route.group, lanes.stop - lanes.start
        leading = (self._length, size) if group.T else (size,)

        def part(key: str) -> DeviceArray:
            column = columns[key]
            words = column.words.unflatten(0, (self._length, -1))[:, lanes].contiguous()
            shape = (*leading, *column.shape[1:])
            return DeviceArray(column.gpu, words.flatten(0, 1), shape, column.dtype)

        closed = part(_CLOSED)
        arrays: dict[str, Any] = {}
        valid = np.broadcast_to(np.arange(self._length)[:, None] < filled, (self._length, size))
        for key in dict.fromkeys((*group.input, *[VALID] * padded)):
            if key == VALID:
                arrays[key] = valid.reshape(leading).copy()
            elif key in ("id", "seat"):
                own = keys.read(self._pool.board, self._sheet, key, self._slots[lanes])
                arrays[key] = (own * valid).reshape(leading)
            elif key in columns:
                arrays[key] = part(key)
            else:
                arrays[key] = _from_records(closed if key in OUTCOME_KEYS else part(_ASKED), key)
        if "final_s" in arrays:  # The board keeps an old one until the next ending.
            arrays["final_s"].words.mul_(closed.view("ending").reshape(-1, 1) != 0)
        return size, arrays

    def state(self) -> dict[str, np.ndarray]:
        counts = [self._filled, self._carried, self._is_open, len(self._batches)]
        state = {"counts": np.array(counts, np.int64), "slots": self._slots}
        used = (self._filled + self._is_open) * len(self._slots)
        state |= under("rows.", {key: one[:used] for key, one in self._columns.items()})
        if self._batches:  # They are of one window, since a round waits until they are taken.
            state["waiting"] = np.array([[one.start, one.stop, n] for _, one, n in self._batches])
            state |= under("full.", {k: one.numpy() for k, one in self._batches[0][0].items()})
        return state

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._filled, self._carried, is_open, waiting = state["counts"].tolist()
        self._slots, self._is_open = state["slots"].copy(), bool(is_open)
        for key, rows in within("rows.", state).items():
            self._column(key, rows)[: len(rows)] = rows
        gpu = self._pool.gpu
        full = {key: DeviceArray.of(gpu, rows) for key, rows in within("full.", state).items()}
        for start, stop, filled in state["waiting"].tolist() if waiting else ():
            self._batches.append((full, slice(start, stop), filled))

    def _column(self, key: str, like: Any) -> DeviceArray:
        if key not in self._columns:
            shape = (self._length * len(self._slots), *like.shape[1:])
            self._columns[key] = DeviceArray.zeros(self._pool.gpu, shape, like.dtype)
        return self._columns[key]

    def _store(self, key: str, source: DeviceArray) -> None:
        source.take_into(self._slots, self._row(self._column(key, source), self._filled))

    def _row(self, column: DeviceArray, row: int) -> Any:
        return column.words[row * len(self._slots) : (row + 1) * len(self._slots)]


_OF_THE_ASKED_SLOT = keys.FROM_THE_GAME - {*OUTCOME_KEYS, "s", "legal", "id", "seat"}


def _from_records(records: DeviceArray, key: str) -> Any:
    """Return a key as `keys.read` would, from SLOT records on the device."""
    if key in keys.REWARDS:
        return records.view("r").float()
    if key in keys.ENDING_BITS:
        return records.view("ending") & keys.ENDING_BITS[key] != 0
    return records.view(key).long().contiguous()
