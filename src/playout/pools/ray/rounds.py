"""The calls that are out for a pool, and the order in which they come back."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.pools.board import Indices
from playout.pools.pool import PoolOptions
from playout.pools.python.processes import WorkerLost
from playout.pools.ray.fleet import Call, Fleet, Worker


@dataclass(eq=False)
class Piece:
    """The games of one send that one worker advances."""

    games: Indices
    worker: Worker
    call: Call


class Rounds:
    """A send comes back whole, from all its workers; with `first_ready`, piece by piece.

    Args:
        take: is given each piece with its result.
        again: sends the games of a piece anew, after the loss of its worker.
    """

    def __init__(
        self,
        fleet: Fleet,
        options: PoolOptions,
        take: Callable[[Piece, Any], None],
        again: Callable[[Piece, WorkerLost], Piece],
    ) -> None:
        self._fleet, self._options, self._take, self._again = fleet, options, take, again
        self._out: deque[tuple[Indices, list[Piece]]] = deque()

    def add(self, games: Indices, pieces: Sequence[Piece]) -> None:
        if self._options.first_ready:
            self._out.extend((np.sort(piece.games), [piece]) for piece in pieces)
        else:
            self._out.append((games, list(pieces)))

    def next(self) -> Indices:
        if self._options.first_ready:
            calls = [pieces[0].call for _, pieces in self._out]
            done = self._fleet.finished(calls, self._options.timeout)
            # A worker's answers are taken in the order that it gave them.
            worker = self._out[min(map(calls.index, done), default=0)][1][0].worker
            place = [pieces[0].worker for _, pieces in self._out].index(worker)
        else:
            place = 0
        games, pieces = self._out[place]
        while pieces:  # One by one, so that after Ctrl-C none is taken twice.
            piece = pieces[0]
            try:
                result = self._fleet.result(piece.worker, piece.call, self._options.timeout)
                if piece.worker.stage == "lost":  # Its later answers would not fit its successor.
                    raise WorkerLost(f"Ray worker {piece.worker.number} died.", None)
            except WorkerLost as loss:
                pieces[0] = self._again(piece, loss)
            else:
                self._take(pieces.pop(0), result)
        del self._out[place]
        return games
