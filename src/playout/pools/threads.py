"""Spread a GIL-free function over threads, in pieces sized by how long it has been taking."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from playout.pools.board import Indices

WORTH_A_THREAD = 4e-4
"""Seconds of work below which waking a thread costs more than it saves."""
LONGEST_PIECE = 0.05
"""Seconds; it bounds how long Ctrl-C and `close` wait."""
_FIRST_GUESS = 1e-4  # Seconds for one game.


class Crew:
    """How the games are split has no effect on them, as each game's result is its own."""

    def __init__(self, work: Callable[[Indices], None], workers: int) -> None:
        self._work, self._workers = work, workers
        self._threads = ThreadPoolExecutor(workers, "playout") if workers else None
        self._jobs: deque[tuple[Indices, list[Future[float]], float]] = deque()
        self._seconds_per_game = _FIRST_GUESS

    def submit(self, games: Indices) -> None:
        expected = self._seconds_per_game * len(games)
        pieces = math.ceil(expected / LONGEST_PIECE)
        if self._threads is None or expected < WORTH_A_THREAD:
            self._jobs.append((games, [], sum(map(self._timed, _split(games, pieces)))))
            return
        # A lone job is cut finer, since no other fills the gap that an uneven split leaves.
        wanted = self._workers if self._jobs else 4 * self._workers
        pieces = max(pieces, min(wanted, int(2 * expected / WORTH_A_THREAD)))
        futures = [self._threads.submit(self._timed, piece) for piece in _split(games, pieces)]
        self._jobs.append((games, futures, 0.0))

    def collect(self) -> tuple[Indices, float]:
        """Wait for the earliest job. Return its games and the seconds of work that it took."""
        games, futures, seconds = self._jobs[0]
        seconds += sum(future.result() for future in futures)
        self._jobs.popleft()
        self._seconds_per_game += 0.5 * (seconds / len(games) - self._seconds_per_game)
        return games, seconds

    def close(self) -> None:
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)

    def _timed(self, games: Indices) -> float:
        began = time.perf_counter()
        self._work(games)
        return time.perf_counter() - began


def _split(games: Indices, pieces: int) -> list[Indices]:
    size = math.ceil(len(games) / max(pieces, 1))
    return [games[first : first + size] for first in range(0, len(games), size)]
