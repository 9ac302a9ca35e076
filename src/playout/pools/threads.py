"""Spread a GIL-free function over threads, in pieces sized by how long it has been taking."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from playout.pools.board import Indices

SHORTEST_PIECE = 5e-5
"""Seconds of work below which waking a thread costs more than it saves."""
SHORT_JOB = 1e-3
"""Seconds. A lone job below this is shared with the caller, who then need not be woken."""
LONGEST_PIECE = 0.05
"""Seconds; it bounds how long Ctrl-C and `close` wait."""
_FIRST_GUESS = 1e-4  # Seconds for one game.


@dataclass
class _Job:
    games: Indices
    futures: list[Future[float]]
    own_pieces: list[Indices]  # For the caller to run when it comes to collect.


class Crew:
    """How the games are split has no effect on them, as each game's result is its own."""

    def __init__(self, work: Callable[[Indices], None], workers: int) -> None:
        self._work, self._workers = work, workers
        self._threads = ThreadPoolExecutor(max(workers, 1), "playout")
        self._jobs: deque[_Job] = deque()
        self._seconds_per_game = _FIRST_GUESS

    def submit(self, games: Indices) -> None:
        expected = self._seconds_per_game * len(games)
        worthwhile, least = int(expected / SHORTEST_PIECE), math.ceil(expected / LONGEST_PIECE)
        if self._workers == 0 or worthwhile == 0:
            pieces = _split(games, least)
            own = len(pieces)
        elif self._jobs:
            pieces, own = _split(games, max(least, self._workers if expected > SHORT_JOB else 1)), 0
        elif expected < SHORT_JOB:
            pieces, own = _split(games, min(self._workers, worthwhile)), 1
        else:  # Cut finer, since no other job fills the gap that an uneven split leaves.
            pieces, own = _split(games, max(least, min(4 * self._workers, worthwhile // 8))), 0
        futures = [self._threads.submit(self._timed, piece) for piece in pieces[own:]]
        self._jobs.append(_Job(games, futures, pieces[:own]))

    def collect(self) -> tuple[Indices, float]:
        """Wait for the earliest job. Return its games and the seconds of work that it took."""
        job, seconds = self._jobs[0], 0.0
        while job.own_pieces:
            seconds += self._timed(job.own_pieces.pop())
        seconds += sum(future.result() for future in job.futures)
        self._jobs.popleft()
        self._seconds_per_game += 0.5 * (seconds / len(job.games) - self._seconds_per_game)
        return job.games, seconds

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _timed(self, games: Indices) -> float:
        began = time.perf_counter()
        self._work(games)
        return time.perf_counter() - began


def _split(games: Indices, pieces: int) -> list[Indices]:
    size = math.ceil(len(games) / max(pieces, 1))
    return [games[first : first + size] for first in range(0, len(games), size)]
