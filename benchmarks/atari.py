"""Atari against ale-py's vector environment, EnvPool and Stable-Baselines3.

python benchmarks/atari.py stepping [--envpool PYTHON]    PYTHON is an interpreter that has EnvPool
python benchmarks/atari.py ppo [--game pong] [--unshared]
python benchmarks/atari.py precision
"""

import argparse
import contextlib
import functools
import itertools
import json
import multiprocessing
import os
import subprocess
import tempfile
import time

import gymnasium
import numpy as np
from ale_py.vector_env import AtariVectorEnv
from timing import compare

import playout
from playout.checks.speed import random_actor
from playout.games.atari import roms
from playout.pools.pool import usable_cores

GAMES, SECONDS = 32, 2.0
PPO_GAMES, PPO_STEPS, PPO_UPDATES = 8, 128, 3
SAMPLES = PPO_GAMES * PPO_STEPS

ENVPOOL = """
import sys, time, envpool, numpy as np
task, games, threads, seconds = sys.argv[1], *map(int, sys.argv[2:4]), float(sys.argv[4])
env = envpool.make_gymnasium(
    task, num_envs=games, num_threads=threads, repeat_action_probability=0.25, noop_max=1
)
env.reset()
rng = np.random.default_rng(0)
print(flush=True)
for _ in sys.stdin:
    began, steps = time.perf_counter(), 0
    while time.perf_counter() < began + seconds:
        env.step(rng.integers(env.action_space.n, size=games))
        steps += games
    print(steps / (time.perf_counter() - began), flush=True)
"""


def rate(step):
    """Return a measure of `step`, which says how many steps it has played."""

    def measure():
        began, steps = time.perf_counter(), 0
        while time.perf_counter() < began + SECONDS:
            steps += step()
        return steps / (time.perf_counter() - began)

    return measure


def ale_vector(name, count, **options):
    """ale-py's own environment, with the settings of the preset `sticky`."""
    return AtariVectorEnv(
        name,
        count,
        num_threads=usable_cores(),
        repeat_action_probability=0.25,
        noop_max=0,
        use_fire_reset=False,
        **options,
    )


def vector_rate(env):
    env.reset(seed=0)
    rng, actions = np.random.default_rng(0), env.single_action_space.n
    return rate(lambda: len(env.step(rng.integers(actions, size=env.num_envs))[1]))


def bare_emulator(name):
    """The ceiling: four frames with nothing drawn or resized, on one core, times the cores."""
    emulator, rng = roms.ale().ALEInterface(), np.random.default_rng(0)
    emulator.loadROM(roms.find(name, "", ""))
    actions = emulator.getMinimalActionSet()

    def step():
        action = actions[rng.integers(len(actions))]
        for _ in range(4):
            emulator.act(action)
        if emulator.game_over():
            emulator.reset_game()
        return usable_cores()

    return rate(step)


def context_rate(name, stack):
    groups = {"actor": playout.Group(batchsize=GAMES // 2, reply=["a"])}
    context = stack.enter_context(
        playout.GameContext(f"atari:{name}", groups, num_games=GAMES, use_numpy=True)
    )
    context.reg_callback("actor", random_actor(context, "actor", 0))
    context.flush()

    def measure():
        began, before = time.perf_counter(), context.pool.time_played()
        while time.perf_counter() < began + SECONDS:
            context.run()
        context.flush()  # No game plays on into another contender's turn.
        return (context.pool.time_played() - before) / (time.perf_counter() - began)

    return measure


def envpool_rate(name, python, stack):
    arguments = [name.title().replace("_", "") + "-v5", GAMES, usable_cores(), SECONDS]
    child = stack.enter_context(
        subprocess.Popen(
            [python, "-c", ENVPOOL, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
    )
    child.stdout.readline()

    def measure():
        print(file=child.stdin, flush=True)
        return float(child.stdout.readline())

    return measure


def stepping(options):
    name = options.game
    with contextlib.ExitStack() as stack:
        vector = stack.enter_context(playout.make_vec(f"atari:{name}", GAMES))
        contenders = {
            "GameContext": context_rate(name, stack),
            "make_vec": vector_rate(vector),
            "the bare emulator, times the cores": bare_emulator(name),
        }
        if options.envpool:
            contenders["EnvPool"] = envpool_rate(name, options.envpool, stack)
        peer = ("ale-py's vector environment", vector_rate(ale_vector(name, GAMES)))
        compare(f"{name}, {GAMES} games: steps of 4 frames", peer, contenders, options.turns)


@functools.cache
def sb3_model(name):
    """Stable-Baselines3 gets ale-py's threaded environment, which is faster than its own."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecEnv

    class Threaded(VecEnv):
        def __init__(self):
            self.env = ale_vector(name, PPO_GAMES, autoreset_mode="SameStep")
            super().__init__(
                PPO_GAMES, self.env.single_observation_space, self.env.single_action_space
            )

        def reset(self):
            return self.env.reset(seed=0)[0]

        def step_async(self, actions):
            self.env.send(actions)

        def step_wait(self):
            frames, rewards, terminal, truncated, _ = self.env.recv()
            return frames, rewards.astype("f4"), terminal | truncated, [{} for _ in rewards]

        def get_attr(self, *arguments):
            return [None] * PPO_GAMES

        close = set_attr = env_method = env_is_wrapped = get_attr

    model = PPO(
        "CnnPolicy",
        Threaded(),
        n_steps=PPO_STEPS,
        batch_size=256,
        n_epochs=4,
        learning_rate=2.5e-4,
        clip_range=0.1,
        ent_coef=0.01,
        device="cpu",
        seed=0,
    )
    return model.learn(SAMPLES)


def sb3_rate(name):
    model, began = sb3_model(name), time.perf_counter()
    model.learn(PPO_UPDATES * SAMPLES, reset_num_timesteps=False)
    return PPO_UPDATES * SAMPLES / (time.perf_counter() - began)


def playout_rate(name, **options):
    """The first update is a warm-up, as it is for the peer."""

    def measure():
        with tempfile.TemporaryDirectory() as folder:
            run = playout.train(
                f"atari:{name}",
                out=f"{folder}/run",
                model="nature",
                num_games=PPO_GAMES,
                T=PPO_STEPS + 1,
                minibatch=256,
                epochs=4,
                lr=2.5e-4,
                lr_halving=0,
                clip=0.1,
                entropy_ratio=0.01,
                grad_clip_norm=0.5,
                steps=(1 + PPO_UPDATES) * SAMPLES,
                log_steps=SAMPLES,
                num_eval=0,
                quiet=True,
                **options,
            )
            lines = (run.path / "metrics.jsonl").read_text().splitlines()
        first, *_, last = map(json.loads, lines)
        return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])

    return measure


def ppo(options):
    contenders = {"Playout": playout_rate(options.game)}
    if options.unshared:
        contenders["Playout, --no_share_patches"] = playout_rate(options.game, share_patches=False)
    # The peer has a process of its own, as Playout's settings of threads and memory are global.
    with multiprocessing.get_context("spawn").Pool(1) as child:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # As the command `playout` does.
        peer = ("Stable-Baselines3", lambda: child.apply(sb3_rate, [options.game]))
        compare(f"{options.game}: PPO samples, Nature network", peer, contenders, options.turns)


class Catch(gymnasium.Env):
    """A ball falls onto a paddle. It is small enough for a processor that emulates bfloat16."""

    SIDE, COLUMNS = 36, 6
    observation_space = gymnasium.spaces.Box(0, 255, (1, SIDE, SIDE), np.uint8)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, self.paddle = 0, self.COLUMNS // 2
        self.ball = self.np_random.integers(self.COLUMNS)
        return self.frame(), {}

    def step(self, action):
        self.paddle = min(max(self.paddle + action - 1, 0), self.COLUMNS - 1)
        self.height += 1
        has_landed = self.height == self.COLUMNS - 1
        return self.frame(), float(has_landed and self.ball == self.paddle), has_landed, False, {}

    def frame(self):
        cells = np.zeros((1, self.COLUMNS, self.COLUMNS), np.uint8)
        cells[0, -1, self.paddle], cells[0, self.height, self.ball] = 128, 255
        return cells.repeat(self.SIDE // self.COLUMNS, 1).repeat(self.SIDE // self.COLUMNS, 2)


def precision(options):
    settings = {"num_games": 16, "T": 11, "minibatch": 80, "epochs": 2, "num_eval": 200}
    settings |= {"workers": 0, "torch_threads": 1, "quiet": True, "steps": options.steps}
    for model, kind in itertools.product(["small", "nature"], ["float32", "bfloat16"]):
        with tempfile.TemporaryDirectory() as folder:
            runs = [
                playout.train(
                    Catch,
                    out=f"{folder}/{seed}",
                    model=model,
                    precision=kind,
                    seed=seed,
                    **settings,
                )
                for seed in range(options.turns)
            ]
        caught = " ".join(f"{run.evaluation.mean_return:.2f}" for run in runs)
        print(f"{model}, {kind}: caught {caught}; {runs[-1].seconds:.1f} s a run", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stepping", "ppo", "precision"])
    parser.add_argument("--game", default="pong")
    parser.add_argument("--envpool")
    parser.add_argument("--unshared", action="store_true")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--steps", type=int, default=4000)
    chosen = parser.parse_args()
    {"stepping": stepping, "ppo": ppo, "precision": precision}[chosen.what](chosen)
