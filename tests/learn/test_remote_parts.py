"""The parts of remote training that need no cluster."""

import copy
import math
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from recording import drive, open_context
from toy_games import Pond
from worked_windows import (
    ACTIONS,
    predict,
    random_network,
    random_window,
    rows_ahead,
    trained_rows,
    value_after,
)

import playout
from playout import Batch, Group
from playout.learn.methods.ppo import PPO
from playout.learn.remote.dealer import Dealer
from playout.learn.remote.inbox import Inbox
from playout.learn.remote.learners import _divided
from playout.learn.remote.parcels import packed, unpacked

KEYS = ["s", "a", "r", "terminal", "truncated", "final_s"]


@pytest.mark.parametrize("epochs", [1, 2])
@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("kind", ACTIONS)
@torch.no_grad()
def test_ppo_learns_late_windows_from_the_sums_of_vtrace(kind, recurrent, epochs):
    network = random_network(ACTIONS[kind], recurrent=recurrent)
    window = random_window(network)
    window |= {"lag": torch.ones_like(window["r"]), "V": torch.full_like(window["r"], 99.0)}

    def ratio(row, column):
        action = window["a"][row, column]
        now = predict(network, window, row, column).policy.log_prob(action[None])
        return math.exp(now - network.behaviour(window["pi"][row, column]).log_prob(action))

    def rho(row, column):
        return min(1, ratio(row, column))

    def correction(first, column):
        """The paper's v - V. With c = lambda * rho, that is its advantage as well."""
        total = 0
        for row in rows_ahead(window, first, column):
            trace = math.prod(0.9 * 0.8 * rho(one, column) for one in range(first, row))
            error = window["r"][row, column] + 0.9 * value_after(network, window, row, column)
            total += (
                trace * rho(row, column) * (error - predict(network, window, row, column).value)
            )
        return float(total)

    method = PPO(discount=0.9, gae_lambda=0.8, epochs=epochs, minibatch=10_000)
    terms = next(method.losses(network, window, torch.Generator()))
    assert min(rho(*place) for place in trained_rows()) < 0.9
    squares = [correction(*place) ** 2 for place in trained_rows()]
    assert terms["value_loss"] == pytest.approx(np.mean(squares), rel=1e-4)
    if epochs > 1:
        assert terms["kl"] == pytest.approx(0, abs=1e-6)
        return
    ratios = np.array([ratio(*place) for place in trained_rows()])
    gains = np.array([correction(*place) for place in trained_rows()]) / ratios.clip(1e-3, 1)
    gains = (gains - gains.mean()) / gains.std()
    clipped = np.minimum(ratios * gains, ratios.clip(0.8, 1.2) * gains)
    assert terms["policy_loss"] == pytest.approx(-clipped.mean(), rel=1e-3)


@pytest.mark.parametrize("epochs", [1, 2])
@pytest.mark.parametrize("kind", ACTIONS)
def test_ppo_learns_a_window_without_lag_as_it_does_on_one_machine(kind, epochs):
    network = random_network(ACTIONS[kind], recurrent=False)
    window = random_window(network)
    with torch.no_grad():
        policy, window["V"] = network(window["s"], window["legal"])
    window["pi"] = policy.pi

    def slopes(batch):
        own = copy.deepcopy(network)
        method = PPO(discount=0.9, gae_lambda=0.5, epochs=epochs, minibatch=10_000)
        loss = next(method.losses(own, batch, torch.Generator()))["loss"]
        return torch.autograd.grad(loss, list(own.parameters()))

    torch.testing.assert_close(slopes(window | {"lag": 0 * window["r"]}), slopes(window))


@pytest.mark.parametrize(("windows", "learners"), [(512, 3), (100, 7), (64, 2)])
def test_each_learner_takes_as_many_steps_as_one_alone(windows, learners):
    for rank in range(learners):
        own = len(range(rank, windows, learners))
        minibatch = _divided(PPO(minibatch=1024), own, windows).minibatch
        assert math.ceil(32 * own / minibatch) == math.ceil(32 * windows / 1024)


def test_lives_of_several_workers_are_padded_into_one_batch():
    inbox = Inbox(3, 1)
    for length in (2, 3):
        valid = np.ones((length, 2), bool)
        inbox.add(length, [Batch("train", 2, {"valid": valid, "r": length * valid})])
    batch = inbox.take()
    assert batch["r"].tolist() == [[2, 2, 3], [2, 2, 3], [0, 0, 3]] and len(inbox) == 1
    assert batch["valid"].sum(0).tolist() == [2, 2, 3]


@pytest.mark.parametrize(
    ("game", "group"),
    [
        (Pond(), Group(batchsize=8, T=20, input=KEYS)),
        (Pond(), Group(batchsize=8, lives=True, input=KEYS)),
        ("atari:pong", Group(batchsize=2, T=20, input=KEYS)),
    ],
    ids=["windows", "lives", "frames"],
)
def test_a_batch_travels_smaller_and_arrives_whole(game, group):
    game = playout.make(game, max_frames=60) if isinstance(game, str) else game
    with open_context(game, {"train": group}, num_games=2) as context:
        batches = drive(context, 100)["train"]
        has_history = context.params.observation.is_history
    batches = [Batch("train", one["a"].shape[1], one) for one in batches]
    parcels = [pickle.dumps(packed(batch, has_history=has_history)) for batch in batches]
    assert any(batch["truncated"].any() or batch["terminal"].any() for batch in batches)
    np.testing.assert_equal(
        [dict(unpacked(pickle.loads(one))) for one in parcels], list(map(dict, batches))
    )
    if has_history:
        assert sum(map(len, parcels)) < 0.25 * len(pickle.dumps(batches))


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=6)), st.integers(1, 8))
def test_an_inbox_gives_each_fresh_window_once_and_in_order(shipments, size):
    inbox, taken, numbers, fresh = Inbox(size, 1), [], iter(range(10**6)), []
    for sender, versions in enumerate(shipments):
        ids = np.array([[next(numbers) for _ in versions]] * 2)
        inbox.add(
            sender % 2,
            [
                Batch(
                    "train",
                    len(versions),
                    {"id": ids, "rv": np.array([versions, [0] * len(versions)])},
                )
            ],
        )
        assert inbox.drop_windows_before(3) == sum(version < 3 for version in versions)
        fresh += ids[0, np.array(versions) >= 3].tolist()
        while inbox.has_batch:
            taken += inbox.take()["id"][0].tolist()
    assert taken == fresh[: len(fresh) // size * size]


@given(st.integers(1, 100), st.integers(1, 3), st.integers(1, 100))
def test_a_deal_covers_each_game_once_in_whole_sets(num_games, set_size, workers):
    dealer = Dealer(num_games, set_size, games_differ=False)
    workers = min(workers, dealer.most_parts)
    dealer.deal(workers, seed=0, updates=0)
    shares = [dealer.share_for(worker) for worker in range(workers)]
    assert [game for share in shares for game in share.games] == list(range(num_games))
    assert all(len(share.games) and share.games[0] % set_size == 0 for share in shares)
    dealer.keep_only(range(1, workers))
    heir = dealer.share_for("heir")
    assert heir.games == shares[0].games and dealer.lost_episodes == len(heir.games)
    seeds = [share.seed for share in (*shares, heir)]
    resumed = Dealer(num_games, set_size, games_differ=False)
    resumed.deal(workers, seed=0, updates=1)
    assert len({*seeds, resumed.share_for(0).seed}) == workers + 2


def test_self_play_says_what_it_waits_for(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("playout.learn.trainer._SECONDS_BETWEEN_STATUSES", 0)
    monkeypatch.setattr("playout.learn.progress._SECONDS_BETWEEN_LINES", 0)
    options = {"num_games": 16, "mcts_simulations": 4, "replay_start": 1000, "rate_steps": 0}
    playout.train(
        "connect_four",
        method="alphazero",
        steps=1,
        num_eval=0,
        out=tmp_path,
        torch_threads=1,
        **options,
    )
    lines = capsys.readouterr().err.splitlines()
    assert any("learner waits for positions: 0 of 1,000" in line for line in lines)
    assert any(" of 1,000, about " in line for line in lines)
