"""Test discrete actions against their masks, in one compiled pass."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.compiler.build import build
from playout.games.layout import Discrete
from playout.games.rule import rule
from playout.pools.board import Indices


def first_illegal_row(
    action: Discrete, actions: np.ndarray, slots: Indices, legal: np.ndarray
) -> int | None:
    """Return the first row of `actions` that the mask `legal[slots[row]]` does not allow."""
    choices = np.array(actions.reshape(len(slots), len(action.sizes)), np.int64, order="C")
    row = _illegal_finder()(choices, slots, legal, action.bounds)
    return row if row < len(slots) else None


@rule
def first_illegal(choices: np.ndarray, slots: np.ndarray, legal: np.ndarray, bounds: Any) -> int:
    first = len(slots)
    for choice in range(len(bounds) - 1):
        offset, size = np.uint64(bounds[choice]), np.uint64(bounds[choice + 1] - bounds[choice])
        for row in range(first):
            action = np.uint64(choices[row, choice])  # A negative one becomes too large.
            if action >= size or not legal[np.uint64(slots[row]), offset + action]:
                first = row
                break
    return first


@functools.cache
def _illegal_finder() -> Callable[..., int]:
    numbers = np.zeros((2, 2), np.int64)
    return build(first_illegal, (numbers, numbers[0], numbers > 0, numbers[0]))
