"""Three ways to get games advanced: in the caller, by workers in order, and first ready first."""

import copy
import functools
import selectors
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from playout.pools.board import Indices
from playout.pools.python.host import Host, Info
from playout.pools.python.pickling import pickled
from playout.pools.python.processes import CHECK_SECONDS, Worker, WorkerLost, stop
from playout.pools.python.shared import Plan, Shared
from playout.pools.python.worker import TICKET_BYTES

_MOST_RESTARTS_IN_A_ROW = 3


class InCaller:
    lost_episodes = 0

    def __init__(self, plan: Plan, block: Any, shared: Shared) -> None:
        self._host = Host(plan, block, 0)
        self._jobs: deque[tuple[int, Indices]] = deque()

    def submit(self, ticket: int, games: Indices) -> None:
        self._jobs.append((ticket, games))

    def collect(self) -> tuple[Indices, list[Info]]:
        ticket, games = self._jobs[0]
        self._host.advance(self._host.due(ticket))
        self._jobs.popleft()
        infos = self._host.take_infos()
        return games, infos and copy.deepcopy(infos)

    def command(self, method: str, *arguments: Any, lasting: bool = False) -> list[Any]:
        return [getattr(self._host, method)(*arguments)]

    def close(self) -> None:
        self._host.close()


class InOrder:
    """Every worker answers every ticket, so games come back as they were sent."""

    def __init__(self, plan: Plan, block: Any, shared: Shared) -> None:
        self._plan, self._block, self._shared = plan, block, shared
        self._greeting = pickled(plan)
        self._lasting: list[bytes] = []  # Commands that a replacement must hear too.
        self._jobs: deque[tuple[int, Indices]] = deque()
        self._answered = 0  # Workers heard for the earliest job, kept in case of Ctrl-C.
        self._infos: list[Info] = []
        self.lost_episodes = 0
        self.workers: list[Worker] = []
        try:
            self.workers.extend(self._start(number) for number in range(plan.workers))
            for worker in self.workers:
                worker.send(self._greeting, is_counted=False)
            for worker in self.workers:
                worker.receive()
        except BaseException:
            self.close()
            raise

    def submit(self, ticket: int, games: Indices) -> None:
        self._jobs.append((ticket, games))
        message = ticket.to_bytes(TICKET_BYTES)
        for worker in self.workers:
            worker.send(message)

    def collect(self) -> tuple[Indices, list[Info]]:
        while self._answered < len(self.workers):
            self._infos += self._hear(self._answered, self._receive) or ()
            self._answered += 1
        infos, self._infos, self._answered = self._infos, [], 0
        return self._jobs.popleft()[1], infos

    def command(self, method: str, *arguments: Any, lasting: bool = False) -> list[Any]:
        """Call a method of every worker's Host. No game may be on its way."""
        message = pickled((method, arguments))

        def ask(worker: Worker) -> Any:
            worker.send(message)
            return worker.receive()

        results = [self._hear(number, ask) for number in range(len(self.workers))]
        if lasting and self._plan.options.restart_workers:
            self._lasting.append(message)
        return results

    def close(self) -> None:
        stop(self.workers)
        self.workers = []

    def _receive(self, worker: Worker) -> Any:
        """A loss elsewhere is reported now; one that will be mended can wait for its turn."""
        return worker.receive(() if self._plan.options.restart_workers else self.workers)

    def _start(self, number: int) -> Worker:
        return Worker(number, self._block, self._shared.pulses[number], self._plan.options.timeout)

    def _hear(self, number: int, listen: Callable[[Worker], Any]) -> Any:
        """Return `listen(worker)`. A lost worker is replaced, if that was asked for."""
        for _ in range(_MOST_RESTARTS_IN_A_ROW * self._plan.options.restart_workers):
            try:
                return listen(self.workers[number])
            except WorkerLost:
                self._replace(number)
        return listen(self.workers[number])

    def _replace(self, number: int) -> None:
        stop([self.workers[number]])
        self.lost_episodes += int(self._shared.running[number :: len(self.workers)].sum())
        worker = self.workers[number] = self._start(number)
        worker.send(self._greeting, is_counted=False)
        worker.receive()
        for message in self._lasting:
            worker.send(message)
            worker.receive()
        for ticket, _ in self._jobs:
            worker.send(ticket.to_bytes(TICKET_BYTES))


class FirstReady(InOrder):
    """Games come back from whichever workers have some, so the batches depend on timing."""

    def __init__(self, plan: Plan, block: Any, shared: Shared) -> None:
        super().__init__(plan, block, shared)
        self._is_out = np.zeros(plan.options.num_games, np.bool_)
        self._recovered: list[int] = []

    def submit(self, ticket: int, games: Indices) -> None:
        self._is_out[games] = True
        self._jobs = deque([(ticket, games)])  # The latest ticket covers all before it.
        for number in np.unique(games % len(self.workers)):
            self.workers[number].send(ticket.to_bytes(TICKET_BYTES))

    def collect(self) -> tuple[Indices, list[Info]]:
        done: list[int] = []
        infos: list[Info] = []
        while not done:
            listen = functools.partial(_receive_or_check, self._with_answers())
            for number in range(len(self.workers)):
                answer = self._hear(number, listen)
                if answer is not None:
                    done += answer[0]
                    infos += answer[1]
            done, self._recovered = done + self._recovered, []
            self._is_out[done] = False
        return np.sort(done), infos

    def _replace(self, number: int) -> None:
        stop([self.workers[number]])
        games = np.arange(number, len(self._is_out), len(self.workers))
        finished = self._shared.done_ticket[games] == self._shared.sent_ticket[games]
        self._recovered += games[finished & self._is_out[games]].tolist()  # Done, but not reported.
        super()._replace(number)

    def _with_answers(self) -> list[Any]:
        with selectors.DefaultSelector() as selector:
            for worker in self.workers:
                selector.register(worker.channel, selectors.EVENT_READ)
            return [key.fileobj for key, _ in selector.select(CHECK_SECONDS)]


def _receive_or_check(ready: list[Any], worker: Worker) -> Any:
    if worker.channel in ready:
        return worker.receive()
    worker.check()
    return None
