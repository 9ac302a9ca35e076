"""A stack of frames mostly repeats the one before it, so only its newest frame has to travel."""

from typing import NamedTuple

import numpy as np


class Stacks(NamedTuple):
    """[N, depth, ...] stacks, as they differ from earlier ones."""

    follows: np.ndarray
    """[N] whether a stack is the earlier one, moved on by a frame."""
    newest: np.ndarray
    """The last frame of each of those."""
    others: np.ndarray

    @classmethod
    def of(cls, stacks: np.ndarray, earlier: np.ndarray) -> "Stacks":
        follows = (stacks[:, :-1] == earlier[:, 1:]).all(axis=tuple(range(1, stacks.ndim)))
        return cls(follows, stacks[follows, -1], stacks[~follows])

    def after(self, earlier: np.ndarray) -> np.ndarray:
        stacks = np.empty_like(earlier)
        stacks[:, :-1] = earlier[:, 1:]
        stacks[self.follows, -1], stacks[~self.follows] = self.newest, self.others
        return stacks
