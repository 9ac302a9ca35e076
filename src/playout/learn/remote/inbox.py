"""What remote actors have shipped and the learner has not used yet."""

from collections import Counter, deque
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from playout.batching.group import Batch
from playout.learn.remote.parcels import columns, joined


class _Entry(NamedTuple):
    sender: Hashable
    shipped: int
    """The size of the shipment that it came in."""
    batch: Batch


class Inbox:
    """Cuts what arrives into batches of `size`, first come first served.

    Args:
        axis: where rows, windows or lives lie side by side.
    """

    def __init__(self, size: int, axis: int) -> None:
        self.needed, self._axis = size, axis
        self._entries: deque[_Entry] = deque()

    def __len__(self) -> int:
        return sum(entry.batch.size for entry in self._entries)

    @property
    def has_batch(self) -> bool:
        return len(self) >= self.needed

    def add(self, sender: Hashable, batches: list[Batch]) -> None:
        shipped = sum(batch.size for batch in batches)
        self._entries.extend(_Entry(sender, shipped, batch) for batch in batches)

    def far_ahead(self) -> set[Hashable]:
        """Return the senders of whom twice their latest shipment is still here."""
        held: Counter[Hashable] = Counter()
        for entry in self._entries:
            held[entry.sender] += entry.batch.size
        latest = {entry.sender: entry.shipped for entry in self._entries}
        return {sender for sender, size in latest.items() if held[sender] >= 2 * size}

    def drop_windows_before(self, version: int) -> int:
        """Drop those with a row to be trained on that older weights played. Return how many."""
        before, entries = len(self), self._entries
        self._entries = deque()
        for entry in entries:
            is_fresh = entry.batch["rv"][:-1].min(0) >= version
            if is_fresh.all():
                self._entries.append(entry)
            elif is_fresh.any():
                self._entries.append(entry._replace(batch=columns(entry.batch, is_fresh, 1)))
        return before - len(self)

    def take(self) -> Batch:
        parts, lacking = [], self.needed
        while lacking:
            entry = self._entries.popleft()
            batch = entry.batch
            if batch.size > lacking:
                rest = columns(batch, np.s_[lacking:], self._axis)
                self._entries.appendleft(entry._replace(batch=rest))
                batch = columns(batch, np.s_[:lacking], self._axis)
            parts.append(batch)
            lacking -= batch.size
        return joined(parts, self._axis)
