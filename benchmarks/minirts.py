"""MiniRTS: the engine, its scaling, the cost of GameContext, start-up and memory."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

from timing import compare, yardstick

import playout
from playout.checks.speed import SpeedOptions, context_speed, engine_speed

SCRIPTS = playout.make("minirts", players="type=AI_SIMPLE,fs=50")
LEARNER = playout.make("minirts", players="type=AI_NN,fs=50;type=AI_SIMPLE,fs=50")
FIRST_STEPS = """
import playout, re, time
group = playout.Group(batchsize=2048, reply=["a"])
with playout.GameContext("minirts", {{"actor": group}}, num_games={}, use_numpy={}) as context:
    context.reg_callback("actor", lambda batch: {{"a": 0}})
    for _ in range({}):
        context.run()
    print(time.time())
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def options(workers):
    return SpeedOptions(num_games=128, workers=workers, seconds=2.0)


def fresh_process(cache, num_games, batches, use_numpy=True):
    """Return the seconds until a new process has played some batches, and its peak megabytes."""
    program = FIRST_STEPS.format(num_games, use_numpy, batches)
    began = time.time()
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PLAYOUT_CACHE": cache}
    )
    played_at, megabytes = map(float, output.split())
    return played_at - began, megabytes


def main():
    one_core = partial(engine_speed, SCRIPTS, options(0))
    compare("Ticks, SIMPLE v SIMPLE at fs 50", ("Y", yardstick), {"one core": one_core})

    with multiprocessing.get_context("spawn").Pool(2) as pool:
        processes = (
            "two processes",
            lambda: sum(pool.starmap(engine_speed, [(SCRIPTS, options(0))] * 2)),
        )
        compare(
            "The same on two cores",
            processes,
            {"two threads": partial(engine_speed, SCRIPTS, options(2))},
        )

    # Only the games' first thousands of ticks fit into a short run of many games, so few are used.
    for workers in (0, 2):
        settings = SpeedOptions(num_games=512, workers=workers, seconds=2.0)
        compare(
            f"Ticks, random actions v SIMPLE at fs 50, {workers} workers",
            ("engine alone", partial(engine_speed, LEARNER, settings)),
            {
                "GameContext, NumPy": lambda s=settings: context_speed(LEARNER, s, use_numpy=True)[
                    0
                ],
                "GameContext, torch": lambda s=settings: context_speed(LEARNER, s, use_numpy=False)[
                    0
                ],
            },
        )

    with tempfile.TemporaryDirectory() as cache:
        print(f"First step with an empty cache: {fresh_process(cache, 1, 2)[0]:.1f} s")
        for label, use_numpy in (("NumPy", True), ("torch", False)):
            seconds = statistics.median(fresh_process(cache, 1, 2, use_numpy)[0] for _ in range(5))
            print(f"First step afterwards, {label}: {seconds:.2f} s")
            print(f"4096 games, {label}: {fresh_process(cache, 4096, 60, use_numpy)[1]:.0f} MB")


if __name__ == "__main__":
    main()
