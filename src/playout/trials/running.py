"""Run each trial in a process of its own, since a fault on a GPU spoils the whole process."""

import multiprocessing
import os
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from playout.common import plugins
from playout.pools.pool import usable_cores
from playout.trials.trial import FAILED, NOT_RUN, Outcome, Trial, TrialOptions

_MOST_AT_ONCE = 16
_SHARE_FOR_TRIALS = 0.97  # The rest is for starting and stopping.
_OUT_OF_TIME = Outcome(NOT_RUN, "out of time; compiled kernels are kept, so run it again")


def run_trials(trials: Sequence[Trial], options: TrialOptions) -> Iterator[tuple[Trial, Outcome]]:
    """Yield each outcome as it comes. Checks run side by side, and then timings one by one."""
    deadline = time.monotonic() + 60 * options.minutes * _SHARE_FOR_TRIALS
    if options.in_process:
        for trial in trials:
            yield trial, _attempt(trial, options) if time.monotonic() < deadline else _OUT_OF_TIME
        return
    for are_timed, at_once in ((False, min(usable_cores(), _MOST_AT_ONCE)), (True, 1)):
        stage = [trial for trial in trials if trial.is_timed == are_timed]
        yield from _in_processes(stage, options, at_once, deadline)


def _in_processes(
    waiting: list[Trial], options: TrialOptions, at_once: int, deadline: float
) -> Iterator[tuple[Trial, Outcome]]:
    spawner = multiprocessing.get_context("spawn")
    running: dict[Any, tuple[Trial, Any]] = {}
    try:
        while (waiting or running) and time.monotonic() < deadline:
            while waiting and len(running) < at_once:
                trial, (ours, theirs) = waiting.pop(0), spawner.Pipe(duplex=False)
                process = spawner.Process(target=_report, args=(trial, options, theirs))
                process.start()
                theirs.close()
                running[ours] = (trial, process)
            for pipe in wait(list(running), deadline - time.monotonic()):
                trial, process = running.pop(pipe)
                yield trial, _received(pipe, process)
    finally:
        for _, process in running.values():
            process.kill()
            process.join()
    for trial in [trial for trial, _ in running.values()] + waiting:
        yield trial, _OUT_OF_TIME


def _received(pipe: Any, process: Any) -> Outcome:
    try:
        return pipe.recv()
    except EOFError:
        process.join()
        return Outcome(FAILED, f"its process ended with code {process.exitcode}")
    finally:
        process.join()


def _report(trial: Trial, options: TrialOptions, pipe: Connection) -> None:
    pipe.send(_attempt(trial, options))
    os._exit(0)  # After a fault, a GPU's libraries may hang as they unload.


def _attempt(trial: Trial, options: TrialOptions) -> Outcome:
    try:
        return trial.run(options)
    except Exception as error:
        return Outcome(FAILED, plugins.describe(error).partition("\n")[0])
