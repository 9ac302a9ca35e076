"""Agent-steps per second of the survival world, with observations, on one core.

python benchmarks/mmo.py
"""

import time

import numpy as np
from timing import compare, yardstick

import playout
from playout.games.mmo.world import SIGHT, STEPS, Tile

ROWS = 2048
"""Seats over all worlds, so that every size works on the same amount of memory."""
SECONDS = 1.0
NEIGHBOURS = SIGHT + STEPS


def world(cap, **options):
    """Return a function that times full worlds, whose agents step at random and avoid lava."""
    game = playout.make("mmo", cap=cap, spawn_rate=cap, **options)
    group = playout.Group(batchsize=ROWS, input=["s", "legal"], reply=["a"])
    context = playout.GameContext(
        game, {"actor": group}, num_games=ROWS // cap, workers=0, use_numpy=True
    )
    rng = np.random.default_rng(0)
    stock = np.stack([rng.integers(4, size=8 * ROWS), np.zeros(8 * ROWS, np.int64)], 1)

    def act(batch):
        first = rng.integers(7 * ROWS)
        actions = stock[first : first + batch.size].copy()
        ahead = NEIGHBOURS[actions[:, 0]]
        kinds = batch["s"]["tile"]["kind"][np.arange(batch.size), ahead[:, 0], ahead[:, 1]]
        actions[:, 0] ^= kinds == Tile.LAVA  # Turn round.
        return {"a": actions}

    def measure():
        before, began = context.stats.decisions, time.perf_counter()
        while time.perf_counter() - began < SECONDS:
            context.run()
        return (context.stats.decisions - before) / (time.perf_counter() - began)

    context.reg_callback("actor", act)
    context.run()  # Compiles.
    measure()
    print(f"cap {cap}: {context.stats.decisions / context.pool.time_played():.1f} alive on average")
    return measure


if __name__ == "__main__":
    small, large = world(128), world(1024)
    sizes = {"128 agents": small, "1024 agents": large, "128, Skills": world(128, ruleset="skills")}
    compare("Agent-steps through GameContext", ("Y", yardstick), sizes)
    compare("Cost at 1024 agents", ("1024 agents", large), {"128 agents": small})
