"""Observations that are stacks of the latest frames, with each frame stored once."""

import math
from collections.abc import Mapping

import numpy as np

from playout.batching.store import BLANK, RowStore
from playout.common.prefixes import under, within
from playout.pools.board import Indices


class FrameStore:
    """A stack is known by the numbers of its frames. A frame is kept while any stack has it."""

    def __init__(self, slots: int, depth: int, capacity: int) -> None:
        self._frames = RowStore(capacity)
        self._latest = np.full((slots, depth), BLANK)  # Each slot's last stack, which it holds too.
        self._holders = np.zeros(0, np.int64)

    def add(self, slots: Indices, stacks: np.ndarray) -> np.ndarray:
        """Keep the [N, depth, ...] stacks of `slots`, and return their [N, depth] numbers."""
        before = self._latest[slots]
        numbers, is_new = np.empty_like(before), np.ones(before.shape, np.bool_)
        numbers[:, :-1] = before[:, 1:]
        # The pixels decide what is shared, so that no restart or restore can mix two episodes.
        if self._frames.columns:
            held, given = _as_words(self.take(before[:, 1:])), _as_words(stacks)[:, :-1]
            is_new[:, :-1] = (held != given).any(axis=-1)
        numbers[is_new] = self._frames.add(int(is_new.sum()), {"frame": stacks[is_new]})
        if (missing := numbers.max() + 1 - len(self._holders)) > 0:
            self._holders = np.pad(self._holders, (0, missing))
        np.add.at(self._holders, numbers, 2)  # The caller, and the slot.
        self._latest[slots] = numbers
        self.release(before)
        return numbers

    def take(self, numbers: np.ndarray) -> np.ndarray:
        return self._frames.columns["frame"].take(numbers, axis=0)

    def release(self, numbers: np.ndarray) -> None:
        np.subtract.at(self._holders, numbers, 1)
        self._frames.release(np.unique(numbers[self._holders[numbers] == 0]))

    def state(self) -> dict[str, np.ndarray]:
        own = {"latest": self._latest, "holders": self._holders}
        return own | under("store.", self._frames.state())

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._latest, self._holders = state["latest"].copy(), state["holders"].copy()
        self._frames.load_state(within("store.", state))


def _as_words(stacks: np.ndarray) -> np.ndarray:
    """Return [N, depth, ...] as [N, depth, words], which compare fast, and NaN as equal."""
    flat = stacks.reshape(*stacks.shape[:2], math.prod(stacks.shape[2:]))
    return flat.view(f"u{math.gcd(flat.shape[2] * flat.itemsize, 8)}")
