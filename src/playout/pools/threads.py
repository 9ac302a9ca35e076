"""Spread a GIL-free function over threads, in pieces sized by how long it has been taking."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from playout.pools.board import Indices

SHORTEST_PIECE = 2e-4
"""Seconds of work below which waking a thread costs more than it saves."""
LONGEST_PIECE = 0.05
"""Seconds; it bounds how long Ctrl-C and `close` wait."""
_FIRST_GUESS = 1e-4  # Seconds for one game.


class Crew:
    """How the games are split has no effect on them, as each game's result is its own."""

    def __init__(self, work: Callable[[Indices], None], workers: int) -> None:
        self._work, self._workers = work, workers
        self._threads = ThreadPoolExecutor(max(workers, 1), "playout")
        self._jobs: deque[tuple[Indices, list[Future[float]], list[Indices]]] = deque()
        self._seconds_per_game = _FIRST_GUESS

    def submit(self, games: Indices) -> None:
        """Start a job. One that is not worth a thread is run by the caller, in `collect`."""
        worthwhile = int(self._seconds_per_game * len(games) / SHORTEST_PIECE)
        if self._workers == 0 or worthwhile < 2:
            self._jobs.append((games, [], self._split(games, 1)))
            return
        # A long, lone job is cut finer, as no other fills the gap that an uneven split leaves.
        shares = 4 if worthwhile > 16 * self._workers and not self._jobs else 1
        pieces = self._split(games, min(worthwhile, shares * self._workers))
        self._jobs.append((games, [self._threads.submit(self._timed, one) for one in pieces], []))

    def collect(self) -> tuple[Indices, float]:
        """Wait for the earliest job. Return its games and the seconds of work that it took."""
        games, futures, own = self._jobs[0]
        seconds = sum(future.result() for future in futures) if futures else 0.0
        while own:  # Piece by piece, so that after Ctrl-C none is run twice.
            seconds += self._timed(own.pop())
        self._jobs.popleft()
        self._seconds_per_game += 0.5 * (seconds / len(games) - self._seconds_per_game)
        return games, seconds

    def abandon(self) -> None:
        """Drop the jobs that were not collected, once no thread is working on them."""
        while self._jobs:
            wait([future for future in self._jobs.pop()[1] if not future.cancel()])

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _split(self, games: Indices, pieces: int) -> list[Indices]:
        pieces = max(pieces, math.ceil(self._seconds_per_game * len(games) / LONGEST_PIECE))
        if pieces == 1:
            return [games]
        size = math.ceil(len(games) / pieces)
        return [games[first : first + size] for first in range(0, len(games), size)]

    def _timed(self, games: Indices) -> float:
        began = time.perf_counter()
        self._work(games)
        return time.perf_counter() - began
