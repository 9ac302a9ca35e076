import itertools
import math
import statistics

import pytest
import torch
from toy_games import Aim
from worked_windows import (
    ACTIONS,
    has_ended,
    huber,
    predict,
    random_network,
    random_window,
    rows_ahead,
    trained_rows,
    value_after,
)

import playout
from playout import PlayoutError
from playout.learn.distributions import from_logits
from playout.learn.methods.q_learning import QLearning, q_values
from playout.learn.methods.vtrace import VTrace
from playout.learn.network import Prediction
from playout.learn.policy import Policy
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler

QUICK = {"torch_threads": 1, "workers": 0, "quiet": True}
SMALL = QUICK | {"num_games": 16, "T": 9, "num_eval": 0}


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("kind", ACTIONS)
@torch.no_grad()
def test_vtrace_equals_the_papers_sums(kind, recurrent):
    network = random_network(ACTIONS[kind], recurrent=recurrent)
    window, discount = random_window(network), 0.9
    method = VTrace(
        discount=discount, ratio_clamp=1.5, trace_clamp=0.9, trace_lambda=0.8, entropy_ratio=0.1
    )

    def log_prob(row, column):
        return predict(network, window, row, column).policy.log_prob(window["a"][row, column][None])

    def ratio(row, column):
        mu = network.behaviour(window["pi"][row, column]).log_prob(window["a"][row, column])
        return math.exp(log_prob(row, column) - mu)

    def value(row, column):
        return predict(network, window, row, column).value.item()

    def target(first, column):
        total = value(first, column)
        for row in rows_ahead(window, first, column):
            trace = math.prod(0.8 * min(0.9, ratio(one, column)) for one in range(first, row))
            error = window["r"][row, column] + discount * value_after(network, window, row, column)
            error -= value(row, column)
            total += discount ** (row - first) * trace * min(1.5, ratio(row, column)) * error
        return total

    def loss(row, column):
        goes_on = row + 1 in rows_ahead(window, row, column)
        after = target(row + 1, column) if goes_on else value_after(network, window, row, column)
        advantage = window["r"][row, column] + discount * after - value(row, column)
        return float(
            -min(1.5, ratio(row, column)) * advantage * log_prob(row, column)
            + 0.5 * (value(row, column) - target(row, column)) ** 2
            - 0.1 * predict(network, window, row, column).policy.entropy()
        )

    ratios = [ratio(*place) for place in trained_rows()]
    assert min(ratios) < 0.9 and max(ratios) > 1.5
    expected = statistics.mean(loss(*place) for place in trained_rows())
    found = next(method.losses(network, window, torch.Generator()))
    assert found["loss"].item() == pytest.approx(expected, rel=1e-4)


def test_vtrace_learns_the_value_of_its_own_policy_from_the_play_of_another(tmp_path):
    options = SMALL | {"num_games": 64, "T": 5, "lr": 0.01, "lr_halving": 10_000, "width": 16}
    run = playout.train(
        Aim(), out=tmp_path, method="vtrace", epsilon=1.0, ratio_clamp=9.0, steps=30_000, **options
    )
    legal = torch.tensor([True] * 3 + [False] + [True] * 3).expand(3, 7)
    values = playout.load_policy(run)({"s": torch.eye(3), "legal": legal})["V"]
    assert values.tolist() == pytest.approx([2, 2, 2], abs=0.15)  # Random play earns 2/3.


def every_q(network, window, row, column):
    """Return Q of each legal action, from the model's raw outputs."""
    policy, value = predict(network, window, row, column)
    sizes, legal = network.params.action.sizes, window["legal"][row, column]
    heads = [
        {choice: logits[choice].item() for choice in range(len(mask)) if mask[choice]}
        for logits, mask in zip(policy.log_pi[0].split(sizes), legal.split(sizes), strict=True)
    ]
    sums = {
        action: sum(head[choice] for head, choice in zip(heads, action, strict=True))
        for action in itertools.product(*heads)
    }
    return {action: value.item() + total - max(sums.values()) for action, total in sums.items()}


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("n_step", [1, 3, 0])
@pytest.mark.parametrize("kind", ["one choice", "several choices"])
@torch.no_grad()
def test_q_learning_equals_its_formula_with_the_target_networks_best_legal_q(
    kind, n_step, recurrent
):
    network, target = (random_network(ACTIONS[kind], n, recurrent=recurrent) for n in (0, 5))
    window = random_window(network)

    def loss(first, column):
        rows = rows_ahead(window, first, column)[: n_step or None]
        rewards = sum(0.9 ** (row - first) * window["r"][row, column] for row in rows)
        if has_ended(window, rows[-1], column):
            rest = value_after(target, window, rows[-1], column)
        else:
            rest = max(every_q(target, window, rows[-1] + 1, column).values())
        taken = tuple(window["a"][first, column].reshape(-1).tolist())
        q = every_q(network, window, first, column)[taken]
        return huber(q - rewards - 0.9 ** len(rows) * rest).item()

    expected = statistics.mean(loss(*place) for place in trained_rows())
    method = QLearning(discount=0.9, n_step=n_step)
    found = next(method.losses(network, window, torch.Generator(), target=target))
    assert found["loss"].item() == pytest.approx(expected, rel=1e-4)


def test_a_q_network_stores_the_epsilon_greedy_distribution_over_legal_actions():
    network = random_network(ACTIONS["one choice"], q_values=True)
    window = random_window(network)
    reply = Policy(network, MaskedSampler(epsilon=0.2), seed=0)(window)
    prediction, legal = network(window["s"], window["legal"]), window["legal"]
    every = [
        q_values(prediction, torch.full_like(window["a"], a), window["pi"], 1.0) for a in range(4)
    ]
    highest, best = torch.stack(every, -1).masked_fill(~legal, -torch.inf).max(-1)
    expected = 0.2 * legal / legal.sum(-1, keepdim=True) + 0.8 * torch.eye(4)[best]
    torch.testing.assert_close(reply["pi"], expected)
    torch.testing.assert_close(reply["V"], highest)


@pytest.mark.parametrize(
    ("game", "options", "least"),
    [
        ("cartpole", {"method": "vtrace", "steps": 150_000}, 150),
        (Aim(continuous=True), {"method": "vtrace", "steps": 30_000, "freq_update": 4}, -0.3),
        ("cartpole", {"method": "q_learning", "steps": 150_000}, 100),
        (Aim(), {"method": "q_learning", "steps": 10_000}, 1.99),
    ],
    ids=["vtrace", "vtrace, continuous and lagging", "q_learning", "q_learning, masked choices"],
)
def test_it_learns(game, options, least, tmp_path):
    sizes = {} if isinstance(game, str) else {"num_games": 32, "T": 9}
    run = playout.train(game, out=tmp_path, num_eval=100, **QUICK | sizes | options)
    assert run.evaluation.mean_return > least


def test_an_error_that_all_actions_share_moves_the_value_and_not_the_choice():
    logits, value = torch.tensor([0.3, -1.0, 0.1], requires_grad=True), torch.ones(3)
    policy = from_logits(playout.Discrete(3), logits.expand(3, 3), torch.ones(3, 3, dtype=bool))
    behaviour = torch.tensor([0.8, 0.1, 0.1])
    q = q_values(Prediction(policy, value.requires_grad_()), torch.arange(3), behaviour, 2.0)
    assert q.tolist() == pytest.approx([1, 1 - 2 * 1.3, 1 - 2 * 0.2])
    (behaviour * q).sum().backward()
    assert [*logits.grad.tolist(), value.grad.sum().item()] == pytest.approx([0, 0, 0, 1], abs=1e-6)


def test_the_target_network_lags_is_resumed_and_the_checkpoint_plays_greedily(tmp_path):
    options = SMALL | {"method": "q_learning", "target_updates": 5}
    whole = playout.train("cartpole", out=tmp_path / "whole", steps=128 * 12, **options)
    fifth = open_checkpoint(playout.train("cartpole", out=tmp_path / "a", steps=128 * 5, **options))
    later = open_checkpoint(
        playout.train("cartpole", out=tmp_path / "a", steps=128 * 8, resume=True)
    )
    torch.testing.assert_close(later.within("target."), fifth.within("learner."), rtol=0, atol=0)
    parts = playout.train("cartpole", out=tmp_path / "a", steps=128 * 12, resume=True)
    ends = [open_checkpoint(run).tensors for run in (parts, whole)]
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    batch = {"s": torch.randn(50, 4), "legal": torch.ones(50, 2, dtype=bool)}
    assert playout.load_policy(whole)(batch)["pi"].amax(1).tolist() == [1] * 50
    plain, greedy = (
        playout.evaluate("cartpole", whole, num_eval=20, greedy=flag) for flag in (False, True)
    )
    assert plain == greedy


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (Aim(continuous=True), {"method": "q_learning"}, "q_learning and continuous actions"),
        ("cartpole", {"method": "q_learning", "epsilon": 0.0}, "q_learning and epsilon=0"),
        ("cartpole", {"method": "q_learning", "n_step": 9}, "n_step=9 and T=9"),
        ("cartpole", {"method": "vtrace", "trace_clamp": 2.0}, "trace_clamp=2.0 and ratio_clamp"),
        ("cartpole", {"method": "vtrace", "minibatch": 7}, "minibatch=7 and T=9"),
    ],
)
def test_options_that_do_not_go_together_are_refused_before_the_run(
    game, options, message, tmp_path
):
    with pytest.raises(PlayoutError, match=message):
        playout.train(game, out=tmp_path / "run", steps=100, **SMALL | options)
    assert not (tmp_path / "run").exists()
