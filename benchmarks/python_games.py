"""Python games: Playout's process pool beside Gymnasium's vectors and two independent loops."""

import contextlib
import multiprocessing
import time
from functools import partial

import gymnasium
import numpy as np
from timing import compare

import playout

SECONDS = 1.0
MOST_PROCESSES = 16  # Gymnasium's asynchronous vector starts one for each game.


class Heavy(gymnasium.Env):
    """100 microseconds of work a step, and an observation of 84 x 84 x 4 bytes."""

    observation_space = gymnasium.spaces.Box(0, 255, (84, 84, 4), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps, self.screen = 0, np.zeros((84, 84, 4), np.uint8)
        return self.screen, {}

    def step(self, action):
        until = time.thread_time() + 100e-6  # Processor time, so that waiting is no progress.
        while time.thread_time() < until:
            pass
        self.steps += 1
        self.screen[0, 0, 0] = self.steps
        return self.screen, 1.0, self.steps == 200, False, {}


def rate(step, seconds=SECONDS):
    """Call `step(number)` for a while, and return how many games it steps in a second."""
    step(0)
    began, number, total = time.perf_counter(), 1, 0
    while time.perf_counter() - began < seconds:
        total, number = total + step(number), number + 1
    return total / (time.perf_counter() - began)


def plain_loop(maker):
    env = maker()
    env.reset(seed=0)

    def hundred_steps(_):
        for number in range(100):
            _, _, terminated, truncated, _ = env.step(number % 2)
            if terminated or truncated:
                env.reset()
        return 100

    return rate(hundred_steps)


def vector(envs):
    actions = np.arange(2)[:, None].repeat(envs.num_envs, 1)
    envs.reset(seed=0)
    return lambda: rate(lambda number: len(envs.step(actions[number % 2])[1]))


def context(games):
    def step(_):
        batch = games.wait()
        games.steps(batch, {"a": batch["seq"] % 2})
        return batch.size

    return partial(rate, step)


def main():
    makers = {
        "100 µs a step": Heavy,
        "Gymnasium's CartPole": partial(gymnasium.make, "CartPole-v1"),
    }
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for title, maker in makers.items():
            for count in (16, 1024):
                with contextlib.ExitStack() as stack:
                    vectors = {
                        "SyncVectorEnv": gymnasium.vector.SyncVectorEnv([maker] * count),
                        "make_vec": playout.make_vec(maker, count),
                    }
                    if count <= MOST_PROCESSES:
                        vectors["AsyncVectorEnv"] = gymnasium.vector.AsyncVectorEnv(
                            [maker] * count, context="spawn"
                        )
                    contenders = {
                        name: vector(stack.enter_context(contextlib.closing(envs)))
                        for name, envs in vectors.items()
                    }
                    group = playout.Group(batchsize=128, input=["s", "seq"], reply=["a"])
                    games = playout.GameContext(
                        maker, {"actor": group}, num_games=count, use_numpy=True
                    )
                    contenders["GameContext"] = context(stack.enter_context(games))
                    ceiling = (
                        "two plain loops",
                        lambda maker=maker: sum(pool.map(plain_loop, [maker] * 2, 1)),
                    )
                    compare(f"Steps, {title}, {count} games", ceiling, contenders, turns=3)


if __name__ == "__main__":
    main()
