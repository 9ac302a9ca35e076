"""Keep the rows of a group that does not reply, until they are complete and fill a batch."""

from collections.abc import Mapping

import numpy as np

from playout.batching import keys
from playout.batching.frames import FrameStore
from playout.batching.group import OUTCOME_KEYS, VALID
from playout.batching.routes import Route
from playout.batching.store import BLANK, RowStore
from playout.batching.windows import Windows
from playout.common.errors import PlayoutError
from playout.common.memory import check_memory
from playout.common.prefixes import under, within
from playout.pools.board import Indices

_ABOUT_THE_ROW_BEFORE = {"last_r": np.float32, "last_terminal": np.bool_}
_BYTES_OF_ANY_ROW = 24  # Its slot, its place in a window, and its place among the free rows.
_SAVED = ("_latest", "_is_open", "_lanes")


class Collector:
    """A row opens when its action is sent, and closes when its reward is known."""

    def __init__(self, route: Route) -> None:
        self.route = route
        group, self._board = route.group, route.pool.board
        self._sheet = self._board.sheets[route.role]
        slots = len(self._board.slots)
        _check_windows_fit(route)
        self._windows = Windows(group, slots, route.pool.game.facts.populations)
        self.count_streams()
        capacity = self._streams * (min(group.T or 1, 1024) + 2)
        self._rows, view = RowStore(capacity), route.role.observation
        self._frames: FrameStore | None = None
        """With it, the column `s` holds frame numbers."""
        if view.is_history and "s" in group.input and route.pool.options.gpu is None:
            self._frames = FrameStore(slots, view.shape[0], capacity + slots * view.shape[0])
        self._finals = RowStore(16)
        self._latest = np.zeros(slots, np.int64)  # The last row of the slot's life, if still held.
        self._is_open = np.zeros(slots, np.bool_)
        self._lanes = np.arange(slots)
        # Tracked by lane, since the row before may be another slot's where lives share windows.
        self._before: dict[str, np.ndarray] = {
            key: np.zeros(self._windows.lane_count, dtype)
            for key, dtype in _ABOUT_THE_ROW_BEFORE.items()
            if key in group.input
        }
        later = (*OUTCOME_KEYS, *self._before, VALID)
        self._opening_keys = [key for key in group.input if key not in later]
        self._closing_keys = [
            key for key in group.input if key in OUTCOME_KEYS and key != "final_s"
        ]

    @property
    def has_batch(self) -> bool:
        return bool(self._windows.batches)

    def count_streams(self) -> None:
        """A batch holds a stream at most once, so it cannot wait for more than there are."""
        self._streams = max(self.route.stream_count(), 1)
        self._batchsize = min(self.route.group.batchsize, self._streams)

    def open(self, slots: Indices) -> None:
        if self._windows.shares_lanes:
            newborn = slots[self._latest[slots] == BLANK]
            self._lanes[newborn] = self._windows.borrow(self._board.slots["population"][newborn])
        values = {key: self._read(key, slots) for key in self._opening_keys}
        if self._frames is not None:
            values["s"] = self._frames.add(slots, values["s"])
        values |= {key: by_lane[self._lanes[slots]] for key, by_lane in self._before.items()}
        self._latest[slots] = self._rows.add(len(slots), values | {"_slot": slots})
        self._is_open[slots] = True

    def close(self, slots: Indices) -> None:
        """Complete the latest rows of `slots`. A closed one closes again if its game is reset."""
        is_held = self._latest[slots] != BLANK
        if "last_terminal" in self._before and not self._windows.shares_lanes:
            # A row that has been delivered cannot be marked any more, but the next one can.
            self._before["last_terminal"][slots[~is_held]] |= self._read(
                "last_terminal", slots[~is_held]
            )
        slots = slots[is_held]
        if len(slots) == 0:
            return
        rows, lanes, was_open = self._latest[slots], self._lanes[slots], self._is_open[slots]
        ended = self._board.slots["ending"][slots] != 0
        values = {key: self._read(key, slots) for key in self._closing_keys}
        if "final_s" in self.route.group.input:
            finals = {"final_s": self._read("final_s", slots[ended])}
            values["_final"] = np.zeros(len(slots), np.int64)
            values["_final"][ended] = self._finals.add(int(ended.sum()), finals)
        self._rows.put(rows, values)
        for key, by_lane in self._before.items():
            by_lane[lanes] = self._read(key, slots)
        self._is_open[slots] = False
        self._latest[slots[ended]] = BLANK
        self._windows.append(lanes[was_open], rows[was_open], self._batchsize)
        self._windows.end_lives(lanes[ended], self._batchsize)
        if self._windows.shares_lanes:
            self._windows.give_back(lanes[ended])

    def flush(self) -> None:
        self._windows.flush(self._batchsize)

    def take_batch(self, *, padded: bool = False) -> tuple[int, dict[str, np.ndarray]]:
        """Return the size and the arrays of the next batch."""
        group, batch = self.route.group, self._windows.batches.popleft()
        rows = np.ascontiguousarray(batch.T if group.T or group.lives else batch[:, 0])
        columns, spent = self._rows.columns, self._windows.spent(batch)
        stored = [key for key in group.input if key not in ("final_s", VALID)]
        arrays = {key: columns[key].take(rows, axis=0) for key in stored}
        if self._frames is not None:
            arrays["s"] = self._frames.take(arrays["s"])
            self._frames.release(columns["s"][spent])
        if "final_s" in group.input:
            arrays["final_s"] = self._gather_finals(columns["_final"][rows])
            self._finals.release(columns["_final"][spent])
        if VALID in group.input or group.lives or padded:
            arrays[VALID] = rows != BLANK
        owners = columns["_slot"][spent]
        self._latest[owners[self._latest[owners] == spent]] = BLANK
        self._rows.release(spent)
        return len(batch), arrays

    def state(self) -> dict[str, np.ndarray]:
        state = {name: getattr(self, name) for name in _SAVED} | under("before.", self._before)
        for name, part in self._parts().items():
            state |= under(name, part.state())
        return state

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        for name in _SAVED:
            getattr(self, name)[:] = state[name]
        for key, by_lane in self._before.items():
            by_lane[:] = state[f"before.{key}"]
        for name, part in self._parts().items():
            part.load_state(within(name, state))
        self.count_streams()

    def _parts(self) -> Mapping[str, RowStore | Windows | FrameStore]:
        frames = {} if self._frames is None else {"frames.": self._frames}
        return {"store.": self._rows, "finals.": self._finals, "windows.": self._windows, **frames}

    def _gather_finals(self, numbers: np.ndarray) -> np.ndarray:
        template = self._sheet.final_s
        if not isinstance(template, np.ndarray):  # There, to copy a row of zeros costs little.
            return self._finals.columns["final_s"].take(numbers, axis=0)
        finals = np.zeros((*numbers.shape, *template.shape[1:]), template.dtype)
        ended = numbers != BLANK
        finals[ended] = self._finals.columns["final_s"][numbers[ended]]
        return finals

    def _read(self, key: str, slots: Indices) -> np.ndarray:
        if key not in keys.FROM_THE_GAME and key not in self._sheet.replies | self._sheet.extras:
            raise PlayoutError(
                f"The group {self.route.name!r} asks for {key!r}, which no reply has."
            )
        return keys.read(self._board, self._sheet, key, slots)


def _check_windows_fit(route: Route) -> None:
    group, view, pool = route.group, route.role.observation, route.pool
    if group.T and not group.lives:
        streams = pool.num_games if pool.game.facts.populations else route.stream_count()
        seen = view.nbytes // (view.shape[0] if view.is_history else 1) * ("s" in group.input)
        what = f"Windows of T={group.T:,} for num_games={pool.num_games:,}"
        check_memory(streams * group.T * (seen + _BYTES_OF_ANY_ROW), what)
