"""The default recipe on Gymnasium's games, and on CartPole beside Stable-Baselines3."""

import statistics
import tempfile
import time
from functools import partial

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import playout

CARTPOLE, SOLVED, EVERY = "gym:CartPole-v1", 475, 2048
ZOO_TUNING = {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
JUDGE = {"num_eval": 20, "workers": 0}


def ours(seed):
    """Return the training seconds until the greedy policy solves CartPole. Judging is not timed."""
    with tempfile.TemporaryDirectory() as out:
        run = partial(playout.train, CARTPOLE, seed=seed, num_eval=0, quiet=True)
        for steps in range(EVERY, 40 * EVERY, EVERY):
            # The weights do not depend on the workers, so the search need not start any.
            trial = run(out=f"{out}/{steps}", steps=steps, workers=0)
            if playout.evaluate(CARTPOLE, trial.path, greedy=True, **JUDGE).mean_return >= SOLVED:
                return run(out=f"{out}/timed", steps=steps).seconds
    return float("inf")


def peer(seed):
    torch.set_num_threads(1)  # With so small a network, more are slower.
    envs = make_vec_env("CartPole-v1", 8, seed)
    model = PPO("MlpPolicy", envs, learning_rate=1e-3, seed=seed, device="cpu", **ZOO_TUNING)

    def greedy(batch):
        return {"a": model.predict(batch["s"].numpy(), deterministic=True)[0]}

    seconds = 0.0
    for _ in range(100):
        began = time.perf_counter()
        model.learn(EVERY, reset_num_timesteps=False)
        seconds += time.perf_counter() - began
        if playout.evaluate(CARTPOLE, policy=greedy, **JUDGE).mean_return >= SOLVED:
            return seconds
    return float("inf")


def main():
    turns = [(ours(seed), peer(seed)) for seed in range(5)]
    for name, seconds in zip(
        ("Playout", "Stable-Baselines3"), zip(*turns, strict=True), strict=True
    ):
        listed = ", ".join(f"{one:.1f}" for one in seconds)
        print(
            f"{name}: CartPole solved after {statistics.median(seconds):.2f} s ({listed})",
            flush=True,
        )
    for game in ("gym:Acrobot-v1", "gym:Pendulum-v1"):
        with tempfile.TemporaryDirectory() as out:
            began, run = time.perf_counter(), playout.train(game, out=out, quiet=True)
            seconds = time.perf_counter() - began
        print(
            f"{game}: mean return {run.evaluation.mean_return:.1f} after {seconds:.0f} s in all",
            flush=True,
        )


if __name__ == "__main__":
    main()
