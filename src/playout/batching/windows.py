"""Arrange the numbers of stored rows into windows or whole lives, and those into batches.

A lane is one column of consecutive rows. Usually each slot has its own. Where agents are born and
die, a life borrows a lane of its population, so that short lives share windows.
"""

from collections import deque
from collections.abc import Mapping

import numpy as np

from playout.batching.group import Group
from playout.batching.store import BLANK
from playout.common.prefixes import under, within
from playout.pools.board import Indices

_FIRST_LIFE_LENGTH = 16


class Windows:
    def __init__(self, group: Group, slots: int, populations: int) -> None:
        self._group = group
        self.overlaps = not group.lives and (group.T or 1) > 1
        self.shares_lanes = self.overlaps and populations > 0
        self.lane_count = slots * populations if self.shares_lanes else slots
        width = _FIRST_LIFE_LENGTH if group.lives and not group.T else group.T or 1
        self._table = np.zeros((self.lane_count, width), np.int64)
        self._filled = np.zeros(self.lane_count, np.int64)
        self._carried = np.zeros(self.lane_count, np.bool_)  # Row 0 was in the previous window.
        self._borrowed = np.zeros((max(populations, 1), slots), np.bool_)
        self._gathering = np.zeros(self.lane_count, np.bool_)
        self._pending: list[np.ndarray] = []  # Each [lanes, width]; not yet enough for a batch.
        self.batches: deque[np.ndarray] = deque()
        """Each [B, width] row numbers, padded at the end with BLANK."""

    def borrow(self, populations: np.ndarray) -> Indices:
        """Return a lane for each new life. The lowest come first, which keeps windows filling."""
        lanes = np.zeros(len(populations), np.int64)
        for population in np.unique(populations).tolist():  # As int16, the product would wrap.
            lives = np.flatnonzero(populations == population)
            free = np.flatnonzero(~self._borrowed[population])[: len(lives)]
            lanes[lives] = population * self._borrowed.shape[1] + free
        self._borrowed.flat[lanes] = True
        return lanes

    def give_back(self, lanes: Indices) -> None:
        self._borrowed.flat[lanes] = False

    def append(self, lanes: Indices, rows: Indices, batchsize: int) -> None:
        """Add one complete row to each of `lanes`, and queue the windows that this fills."""
        places = self._filled[lanes]
        if self._group.lives and not self._group.T and (places == self._table.shape[1]).any():
            self._table = np.hstack([self._table, np.zeros_like(self._table)])
        self._table[lanes, places] = rows
        self._filled[lanes] = places + 1
        if self._group.T or not self._group.lives:
            self._queue(lanes[places + 1 == self._table.shape[1]], batchsize)

    def end_lives(self, lanes: Indices, batchsize: int) -> None:
        if self._group.lives:
            self._queue(lanes[self._filled[lanes] > 0], batchsize)

    def flush(self, batchsize: int) -> None:
        self._queue(np.flatnonzero(self._filled > self._carried), batchsize)
        self._seal(batchsize, everything=True)

    def spent(self, batch: np.ndarray) -> Indices:
        """Return the rows of a delivered batch that no later window holds."""
        if self.overlaps:
            return batch[:, :-1][batch[:, 1:] != BLANK]
        return batch[batch != BLANK]

    def state(self) -> dict[str, np.ndarray]:
        return (
            {name: getattr(self, name) for name in _SAVED}
            | under("pending.", {str(place): part for place, part in enumerate(self._pending)})
            | under("batches.", {str(place): part for place, part in enumerate(self.batches)})
        )

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        for name in _SAVED:
            setattr(self, name, state[name].copy())
        pending, batches = within("pending.", state), within("batches.", state)
        self._pending = [pending[str(place)] for place in range(len(pending))]
        self.batches = deque(batches[str(place)] for place in range(len(batches)))

    def _queue(self, lanes: Indices, batchsize: int) -> None:
        if len(lanes) == 0:
            return
        if self._gathering[lanes].any():  # A lane has lapped the others: do not keep it waiting.
            self._seal(batchsize, everything=True)
        filled = self._filled[lanes]
        # Each window is followed by its lane, which `_seal` needs and then drops.
        self._pending.append(np.column_stack([self._table[lanes, : filled.max()], lanes]))
        self._gathering[lanes] = True
        last_rows = self._table[lanes, filled - 1]
        self._table[lanes] = BLANK
        self._filled[lanes] = self._carried[lanes] = self.overlaps
        if self.overlaps:
            self._table[lanes, 0] = last_rows
        if sum(map(len, self._pending)) >= batchsize:
            self._seal(batchsize, everything=False)

    def _seal(self, batchsize: int, *, everything: bool) -> None:
        """Turn pending windows into full batches, and with `everything` into a short one too."""
        if not self._pending:
            return
        longest = max(part.shape[1] - 1 for part in self._pending)
        windows = np.zeros((sum(map(len, self._pending)), (self._group.T or longest) + 1), np.int64)
        first = 0
        for part in self._pending:
            windows[first : first + len(part), : part.shape[1] - 1] = part[:, :-1]
            windows[first : first + len(part), -1] = part[:, -1]
            first += len(part)
        sealed = len(windows) if everything else len(windows) // batchsize * batchsize
        for first in range(0, sealed, batchsize):
            batch = windows[first : first + batchsize, :-1]
            self.batches.append(batch if self._group.T else batch[:, batch.any(axis=0)])
        self._gathering[windows[:sealed, -1]] = False
        self._pending = [windows[sealed:]] if sealed < len(windows) else []


_SAVED = ("_table", "_filled", "_carried", "_borrowed", "_gathering")
