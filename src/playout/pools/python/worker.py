"""A worker process.

The caller sends a ticket, to have the games with that ticket advanced, or a pickled call of a
method of `Host`. Each gets one answer: nothing, or a pickled (result, error).
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import socket
import statistics
import sys
import threading
import time
from typing import Any

import cloudpickle

from playout.common.errors import GameError, PlayoutError
from playout.pools.python.channel import Channel
from playout.pools.python.host import Host
from playout.pools.python.registered import register
from playout.pools.python.shared import Pulse

TICKET_BYTES = 8
_SPIN_SECONDS = 5e-4  # Waking a sleeping core takes longer than a small batch of games.
_SLOW_FACTOR, _SLOW_SECONDS = 8, 1e-3
_REST_FACTOR = 4
_SET_PARENT_DEATH_SIGNAL = 1

_yield = getattr(os, "sched_yield", lambda: time.sleep(0))


def main(end: socket.socket, block: Any, worker: int, dies_with_its_starter: bool) -> None:
    # The caller decides when to stop; a signal to the whole group must not get ahead of it.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # Unlike SIG_IGN, a game's own children lose this.
    if dies_with_its_starter and sys.platform == "linux":  # Even if a game never frees the GIL.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    host, channel = None, Channel(end)
    try:
        try:
            plan = cloudpickle.loads(channel.receive())
            register(plan.registrations)
            host = Host(plan, block, worker)
            gc.freeze()  # The games last, so collections need not walk through them.
            channel.send(b"")
            (_FirstReadyServer if plan.options.first_ready else _Server)(host, channel).serve()
        except GameError as error:
            channel.send(cloudpickle.dumps((None, error)))
        except ConnectionError:
            return
        except Exception as error:
            failure = PlayoutError(f"Worker {worker} failed: {type(error).__name__}: {error}")
            channel.send(cloudpickle.dumps((None, failure)))
    finally:
        if host is not None:
            host.close()


class _Server:
    def __init__(self, host: Host, channel: Channel) -> None:
        self._host, self._channel = host, channel
        self._heard = 0

    def serve(self) -> None:
        pulse = self._host.pulse
        while True:
            deadline = time.perf_counter() + _SPIN_SECONDS
            while pulse[Pulse.MESSAGES] <= self._heard and time.perf_counter() < deadline:
                _yield()
            if (ticket := self._hear(self._channel.receive())) is not None:
                self._host.advance(self._host.due(ticket))
                self._answer(self._host.take_infos() or None)

    def _hear(self, message: Any) -> int | None:
        """Return the message's ticket, or None after carrying out its call."""
        self._heard += 1
        if len(message) == TICKET_BYTES:
            return int.from_bytes(message)
        method, arguments = cloudpickle.loads(message)
        self._answer(getattr(self._host, method)(*arguments))
        return None

    def _answer(self, result: Any) -> None:
        try:
            message = b"" if result is None else cloudpickle.dumps((result, None))
        except Exception as error:
            cause = (
                f"An info or attribute cannot leave its worker: {error}. Drop it, or use workers=0."
            )
            raise GameError(cause, None) from error
        self._channel.send(message)


class _FirstReadyServer(_Server):
    """Answers with (games, infos) whenever some games are done.

    A game whose step was far slower than its neighbours' rests for a while, or it would take
    nearly all of their worker's time.
    """

    def serve(self) -> None:
        host, ticket = self._host, 0
        costs, ready_at = dict.fromkeys(host.tables, 0.0), dict.fromkeys(host.tables, 0.0)
        while True:
            due = host.due(ticket)
            wait = min((ready_at[game] for game in due), default=None)
            if message := self._channel.receive(
                None if wait is None else max(wait - time.monotonic(), 0)
            ):
                ticket = self._hear(message) or ticket
                continue
            usual = statistics.median_low(costs.values())
            done: list[int] = []
            for game in sorted(due, key=costs.__getitem__):
                began = time.monotonic()
                if ready_at[game] > began or (done and ready_at[game]):
                    continue  # It rests, or it is slow and must not hold up those that are done.
                host.advance([game])
                costs[game] = cost = time.monotonic() - began
                is_slow = cost > _SLOW_SECONDS and cost > _SLOW_FACTOR * usual > 0
                ready_at[game] = began + cost * (1 + _REST_FACTOR) if is_slow else 0.0
                done.append(game)
            if done:
                self._answer((done, host.take_infos()))


def _exit_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
