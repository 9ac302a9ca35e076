"""Start workers, talk to them, and notice when one dies or is stuck."""

import contextlib
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
import types
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np

from playout.common.errors import GameError
from playout.pools.python import worker as worker_module
from playout.pools.python.channel import Channel
from playout.pools.python.shared import Pulse

CHECK_SECONDS = 0.1
_CLOSE_SECONDS = 2.0
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerLost(GameError):
    """A worker died, or was stopped for being stuck."""


class Worker:
    def __init__(self, number: int, block: Any, pulse: np.ndarray, timeout: float | None) -> None:
        self.number, self._pulse, self._timeout = number, pulse.data, timeout
        pulse[Pulse.GAME] = pulse[Pulse.MESSAGES] = 0
        near_end, far_end = socket.socketpair()
        self.channel = Channel(near_end)
        self.process = multiprocessing.get_context("spawn").Process(
            target=worker_module.main, args=(far_end, block, number, _is_main_thread())
        )
        with far_end, _clean_start():
            self.process.start()
        self._last_beat: tuple[Any, float] = (None, 0.0)

    def send(self, message: bytes, *, is_counted: bool = True) -> None:
        try:
            self.channel.send(message)
        except ConnectionError:
            return  # A dead worker is reported by `receive`.
        self._pulse[Pulse.MESSAGES] += is_counted

    def receive(self, also_watched: Sequence["Worker"] = ()) -> Any:
        """Wait for the next answer."""
        try:
            while (message := self.channel.receive(CHECK_SECONDS)) is None:
                for worker in (self, *also_watched):
                    worker.check()
        except ConnectionError:
            self.process.join(_CLOSE_SECONDS)
            raise self._death() from None
        result, error = cloudpickle.loads(message) if message else (None, None)
        if error is not None:
            raise error
        return result

    def check(self) -> None:
        """Raise if the worker has died, or has been in one game for longer than the time-out."""
        if self.process.exitcode:  # With 0, it has left an error for `receive` to raise.
            raise self._death()
        game, now = self._pulse[Pulse.GAME] - 1, time.monotonic()
        beat = (self._pulse[Pulse.JOBS], game)
        if game < 0 or beat != self._last_beat[0]:
            self._last_beat = (beat, now)
        elif self._timeout is not None and now - self._last_beat[1] > self._timeout:
            self.process.kill()
            raise WorkerLost(
                f"Game {game} is stuck: it has not returned within timeout={self._timeout:g} s.",
                game,
            )

    def _death(self) -> WorkerLost:
        code, game = self.process.exitcode or 0, self._pulse[Pulse.GAME] - 1
        how = (
            f"was killed by {signal.Signals(-code).name}"
            if code < 0
            else f"exited with code {code}"
        )
        place = f" in game {game}" if game >= 0 else ""
        return WorkerLost(f"Worker {self.number} {how}{place}.", game if game >= 0 else None)


def stop(workers: Sequence[Worker]) -> None:
    """Let the workers close their environments, and kill those that take too long."""
    for worker in workers:
        worker.channel.close()
    deadline = time.monotonic() + _CLOSE_SECONDS
    try:
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def _clean_start() -> Iterator[None]:
    """Start a process that does not run the user's script again, and so needs no guard in it."""
    with contextlib.ExitStack() as undo:
        undo.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = types.ModuleType("__main__")
        for name in set(_ONE_THREAD) - os.environ.keys():  # The workers already fill the cores.
            undo.callback(os.environ.pop, name)
            os.environ[name] = "1"
        if _is_main_thread():  # Inherited, for while the worker starts up.
            undo.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield
