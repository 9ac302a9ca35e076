"""Find the slots that ask for a decision, in one compiled pass."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.compiler.build import build
from playout.games.rule import rule
from playout.pools.board import SLOT, Board, Indices


def asking(board: Board, games: Indices) -> tuple[Indices, Indices]:
    """Return the slots of `games` that ask for a decision, and those not yet answered."""
    found = np.empty((2, len(games) * board.seats), np.int64)
    asks, unanswered = _finder()(board.slots, games, board.num_games, found)
    return found[0, :asks], found[1, :unanswered]


@rule
def find_asking(rows: np.ndarray, games: Indices, num_games: int, found: np.ndarray) -> Any:
    asks = unanswered = np.uint64(0)  # Unsigned indices need no test for being negative.
    for first in range(0, len(rows), num_games):
        for game in games:
            row = rows[np.uint64(first + game)]
            found[0, asks] = found[1, unanswered] = first + game
            asks += np.uint64(row.asks)
            unanswered += np.uint64(row.asks & (not row.answered))
    return asks, unanswered


@functools.cache
def _finder() -> Callable[..., tuple[int, int]]:
    return build(find_asking, (np.zeros(1, SLOT), np.arange(1), 1, np.zeros((2, 1), np.int64)))
