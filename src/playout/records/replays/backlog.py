"""Work of which only the latest pieces matter, done in a small share of the time."""

import time
from collections import deque
from collections.abc import Callable

_SHARE_OF_TIME = 0.04
_MOST_SECONDS_OWED = 5.0  # Closing, which does what is left, takes no longer than about this.


class Backlog:
    """The first `most` jobs are done at once. Later ones wait, and newer ones may displace them."""

    def __init__(self, most: int) -> None:
        self._jobs: deque[Callable[[], None]] = deque(maxlen=most)
        self._most, self._done = most, 0
        self._seconds_each = self._rests_until = 0.0

    def add(self, job: Callable[[], None]) -> None:
        self._jobs.append(job)
        if self._done < self._most or len(self._jobs) * self._seconds_each > _MOST_SECONDS_OWED:
            self.finish()

    def work_if_due(self) -> None:
        if self._jobs and time.perf_counter() >= self._rests_until:
            self.finish()

    def finish(self) -> None:
        began, count = time.perf_counter(), len(self._jobs)
        while self._jobs:
            self._jobs.popleft()()
        if count:
            seconds, self._done = time.perf_counter() - began, self._done + count
            self._seconds_each = seconds / count
            self._rests_until = max(began, self._rests_until) + seconds / _SHARE_OF_TIME
            self._rests_until = min(self._rests_until, began + _MOST_SECONDS_OWED / _SHARE_OF_TIME)
