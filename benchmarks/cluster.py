"""Training on a local Ray cluster, beside the same training without Ray and beside RLlib.

    .ci/no-route python benchmarks/cluster.py [PYTHON]

PYTHON is an interpreter that has `ray[rllib]` and torch. Each turn is a process of its own.
"""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import compare

from playout.learn.config import draft
from playout.learn.experience import arrays_of
from playout.learn.remote.actor import Actor
from playout.learn.remote.dealer import Share
from playout.learn.remote.parcels import joined, unpacked

TURNS = 3
CARTPOLE = {"num_games": 128, "T": 33, "epochs": 4, "minibatch": 256, "width": 64}
"""RLlib gets the same: two tanh trunks of 64 x 64, and 4,096 samples in an update."""


def samples_per_second(game, seconds, **options):
    """Return the function that trains, and gives the rate after the first fifth of the time."""

    def measure():
        flags = [f"--{name}={value}" for name, value in options.items()]
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "playout", "train", game, "--out", out, "--quiet"]
            command += [f"--minutes={seconds / 60}", "--num_eval=0", "--log_steps=1", *flags]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            rows = list(map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines()))
        first = next(row for row in rows if row["seconds"] > seconds / 5)
        return (rows[-1]["steps"] - first["steps"]) / (rows[-1]["seconds"] - first["seconds"])

    return measure


def rllib(python, runners):
    def measure():
        script = Path(__file__).with_name("cluster_peers.py")
        command = [python, script, json.dumps(CARTPOLE | {"runners": runners})]
        return float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])

    return measure


def costs(game, seconds=3):
    """Print what a step costs a worker, the wire and the learner, each on one core."""
    config = draft(game, {}).complete({"ray": "local"})
    actor = Actor(config, Share(range(config.training.num_games), 0, 0), {})
    for _ in range(3):
        actor.play(0, [])
    steps = size = playing = taking_in = shipments = 0
    while playing < seconds:
        began = time.perf_counter()
        parcel = pickle.dumps(actor.play(0, []), protocol=5)
        sent = time.perf_counter()
        batch = joined(list(map(unpacked, pickle.loads(parcel).batches)), 1)
        playing, taking_in = playing + sent - began, taking_in + time.perf_counter() - sent
        steps, size = steps + batch.size * (config.training.T - 1), size + len(parcel)
        shipments += 1
    weights = sum(one.nbytes for one in arrays_of(actor._learner.network).values())
    actor.close()
    print(
        f"{game}, a step: {size / steps:,.0f} bytes, {1e6 * playing / steps:.1f} µs to play, "
        f"{1e6 * taking_in / steps:.2f} µs to take in. {steps / shipments:,.0f} steps in a "
        f"shipment; weights of {weights:,} bytes.",
        flush=True,
    )


def main(python=None):
    for game in ("minirts", "mmo", "atari:pong"):
        costs(game)
    for game, mode in (("minirts", "actors"), ("mmo", "actors"), ("atari:pong", "central")):
        compare(
            f"{game}, samples",
            ("One process", samples_per_second(game, 10)),
            {f"Ray, {mode}": samples_per_second(game, 10, ray="local", ray_mode=mode)},
            TURNS,
        )
    if python is not None:
        contenders = {
            "RLlib, no runner": rllib(python, 0),
            "Playout, Ray": samples_per_second("gym:CartPole-v1", 10, ray="local", **CARTPOLE),
        }
        compare(
            "PPO on CartPole-v1, samples", ("RLlib, 2 runners", rllib(python, 2)), contenders, TURNS
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
