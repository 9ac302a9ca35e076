"""Small runs in child processes, and the comparison of a broken run with an unbroken one."""

import json
import multiprocessing
import tempfile

import numpy as np

import playout
from playout.cli.main import main
from playout.learn.run_folder import RunFolder, open_checkpoint

ENDLESS = 10**12
SMALL = "--num_games 32 --T 9 --num_eval 0 --torch_threads 1 --log_steps 512 --quiet"


def warm_up(game):
    """Import and compile once, so that the children spend their time in training."""
    with tempfile.TemporaryDirectory() as out:
        playout.train(game, out=out, steps=1, num_eval=0, torch_threads=1, workers=0, quiet=True)


def start(game, out, steps, flags=""):
    """Begin the run in `out`, or resume it."""
    arguments = ["train", game, "--out", str(out), "--steps", str(steps)]
    arguments += f"{SMALL} {flags}".split() + ["--resume"] * bool(RunFolder(out).checkpoints())
    trainer = multiprocessing.get_context("fork").Process(target=main, args=(arguments,))
    trainer.start()
    return trainer


def steps_of(out):
    return open_checkpoint(out).facts["progress"]["steps"]


def finish_and_compare(game, out, flags=""):
    """Train a little further, and assert that one unbroken run comes to the same."""
    steps = steps_of(out) + 1000
    with tempfile.TemporaryDirectory() as unbroken:
        for folder in (out, unbroken):
            (trainer := start(game, folder, steps, flags)).join()
            assert trainer.exitcode == 0, f"Training in {folder} failed."
        ours, theirs = (open_checkpoint(folder).tensors for folder in (out, unbroken))
        np.testing.assert_equal(*({k: v.numpy() for k, v in one.items()} for one in (ours, theirs)))
        np.testing.assert_equal(metrics_of(out), metrics_of(unbroken))
    assert not list(RunFolder(out).path.rglob("*.partial")), "A partial file was left."


def metrics_of(out):
    rows = map(json.loads, (RunFolder(out).path / "metrics.jsonl").read_text().splitlines())
    return [{key: row[key] for key in row if "second" not in key} for row in rows]
