import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from recording import WHEN, common_decisions, drive, open_context, rows_of
from toy_games import Counter, Pond

from playout import Group
from playout.pools import threads


def actor_of(size):
    return Group(batchsize=size, input=["s", "legal", "last_r", *WHEN], reply=["a"])


def play(game, batches=40, size=16, **options):
    with open_context(game, {"actor": actor_of(size)}, **{"num_games": 32} | options) as context:
        return drive(context, batches)["actor"]


@pytest.mark.parametrize("game", ["minirts", "cartpole", "connect_four", Pond()])
def test_the_same_seed_gives_the_same_batches_for_any_number_of_workers(game, monkeypatch):
    monkeypatch.setattr(threads, "SHORTEST_PIECE", 1e-9)  # So that even tiny jobs are split.
    in_the_caller = play(game, workers=0)
    for workers in (1, 2, 5):
        np.testing.assert_equal(play(game, workers=workers), in_the_caller)


@pytest.mark.parametrize("game", ["minirts", "connect_four", Pond()])
def test_a_game_does_not_depend_on_batch_size_cohorts_or_the_other_games(game):
    few = play(game, 300, size=3, num_games=5, cohorts=5)
    ours, theirs = common_decisions(few, play(game, 200, size=500), at_least=200)
    assert ours == theirs


def test_plain_python_plays_the_same_games():
    np.testing.assert_equal(play(Pond(), 10, debug=True), play(Pond(), 10))


def test_games_episodes_and_neighbouring_seeds_all_start_differently():
    starts = [
        tuple(row["s"])
        for seed in (0, 1, 2)
        for row in rows_of(play("cartpole", 200, seed=seed))
        if row["seq"] == 0
    ]
    assert len(set(starts)) == len(starts) > 3 * 32 * 2


def test_games_of_one_stream_meet_the_same_chance():
    labels = play(Counter(), 1, size=32, streams=np.arange(32) // 2)[0]["s"][:, 2]
    assert (labels[::2] == labels[1::2]).all()
    assert len(set(labels)) == 16


def test_global_generators_have_no_say():
    first = play("connect_four")
    with open_context("connect_four", {"actor": actor_of(16)}, num_games=32) as context:
        for batch in first:
            random.seed(1), np.random.rand(), torch.rand(1)
            np.testing.assert_equal(drive(context, 1)["actor"], [batch])


def test_two_contexts_run_in_two_threads():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: play("minirts", workers=2), range(2))
    np.testing.assert_equal(first, second)


def test_importing_compiles_nothing_and_numpy_batches_need_no_torch():
    program = """
import sys, playout
assert "numba" not in sys.modules
groups = {"actor": playout.Group(reply=["a"]), "train": playout.Group(T=2, input=["r"])}
with playout.GameContext("cartpole", groups, use_numpy=True) as context:
    context.steps(context.wait(), {"a": 0})
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
