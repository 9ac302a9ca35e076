"""CartPole: stepping beside Gymnasium's NumPy vector, and PPO beside the yardstick."""

import tempfile
import time
from functools import partial

import gymnasium
import numpy as np
from timing import compare, yardstick

import playout
from playout.checks.speed import SpeedOptions, context_speed

SECONDS = 0.7


def gymnasium_vector(num_games):
    envs = gymnasium.make_vec("CartPole-v1", num_games, vectorization_mode="vector_entry_point")
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(0, 2, (64, num_games))
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        envs.step(actions[steps % len(actions)])
        steps += 1
    return steps * num_games / (time.perf_counter() - began)


def context(num_games, use_numpy):
    options = SpeedOptions(num_games=num_games, batchsize=num_games, seconds=SECONDS)
    return context_speed(playout.make("cartpole"), options, use_numpy=use_numpy)[1]


def ppo():
    """One pass over each batch, with a network of 1,039 parameters."""
    with tempfile.TemporaryDirectory() as out:
        sizes = {"width": 28, "num_games": 4096, "T": 33, "minibatch": 8192, "epochs": 1}
        sizes |= {"activation": "relu", "separate_value": False}
        run = playout.train("cartpole", out=out, steps=3_000_000, num_eval=0, quiet=True, **sizes)
    return run.steps / run.seconds


def main():
    for num_games in (64, 4096, 40_000):
        compare(
            f"Steps, {num_games:,} games",
            ("Gymnasium's NumPy vector", partial(gymnasium_vector, num_games)),
            {
                "GameContext, NumPy": partial(context, num_games, True),
                "GameContext, torch": partial(context, num_games, False),
            },
        )
    compare("PPO samples", ("Y", yardstick), {"playout.train": ppo}, turns=3)


if __name__ == "__main__":
    main()
