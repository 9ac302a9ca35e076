"""The Ray actor where clients' requests wait, until the server takes them as a batch."""

import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.batching.remote.keys import Keys

NAMESPACE = "playout"
USUAL_NAME = "server"
_LAST_REPLIES = 0.2  # Seconds.
Arrays = dict[str, np.ndarray]


@dataclass
class _Request:
    group: str
    arrays: Arrays
    is_whole_batch: bool
    came_at: float
    reply: asyncio.Future


class Mailbox:
    def __init__(self, groups: dict[str, Keys], patience: float) -> None:
        self._groups, self._patience = groups, patience
        self._waiting: list[_Request] = []
        self._taken: dict[int, list[_Request]] = {}
        self._tickets, self._clients, self._news = itertools.count(), 0, asyncio.Event()

    async def describe(self) -> dict[str, Keys]:
        return self._groups

    async def count_clients(self, change: int) -> None:
        self._clients += change
        self._news.set()

    async def ask(self, group: str, arrays: Arrays, is_whole_batch: bool) -> Arrays:
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(group, arrays, is_whole_batch, time.monotonic(), reply))
        self._news.set()
        return await reply

    async def take(self, seconds: float) -> tuple[int, str, Arrays, int] | None:
        """Return a ticket, a group, its batch and how many requests stay behind; or None."""
        deadline = time.monotonic() + seconds
        while not (requests := self._next_batch()):
            due = self._waiting[0].came_at + self._patience if self._waiting else deadline
            if time.monotonic() >= deadline:
                return None
            self._news.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), min(due, deadline) - time.monotonic())
        taken = set(map(id, requests))
        self._waiting = [request for request in self._waiting if id(request) not in taken]
        self._taken[ticket := next(self._tickets)] = requests
        first = requests[0]
        arrays = {
            key: np.concatenate([one.arrays[key] for one in requests]) for key in first.arrays
        }
        return ticket, first.group, arrays, len(self._waiting)

    async def answer(self, ticket: int, reply: Arrays) -> None:
        requests = self._taken.pop(ticket)
        for place, request in enumerate(requests):
            rows: Any = slice(None) if request.is_whole_batch else slice(place, place + 1)
            request.reply.set_result({key: values[rows] for key, values in reply.items()})

    async def drain(self) -> None:
        """Return once the replies that were given before are on their way."""
        await asyncio.sleep(_LAST_REPLIES)

    def _next_batch(self) -> list[_Request]:
        """The oldest request goes first. It waits for company only while some can come."""
        if not self._waiting:
            return []
        oldest = self._waiting[0]
        if oldest.is_whole_batch:
            return [oldest]
        size = self._groups[oldest.group].batchsize
        alike = [
            one for one in self._waiting if one.group == oldest.group and not one.is_whole_batch
        ]
        all_ask = len(self._waiting) + sum(map(len, self._taken.values())) >= self._clients
        is_due = time.monotonic() - oldest.came_at >= self._patience
        return alike[:size] if len(alike) >= size or all_ask or is_due else []
