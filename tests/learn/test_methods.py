import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from toy_games import Counter

import playout
from playout.batching.params import Params
from playout.learn.methods.actor_critic import ActorCritic
from playout.learn.methods.ppo import PPO
from playout.learn.methods.returns import lambda_returns, window_returns
from playout.learn.models.elf import ElfNet
from playout.learn.models.mlp import MLP
from playout.learn.models.vectors import Standardise
from playout.learn.network import Network
from playout.learn.policy import Policy
from playout.learn.sampler import MaskedSampler

PARAMS = Params(playout.Observation((3,)), playout.Discrete(2), 1, 1)


class Echo(nn.Module):
    """Reads two logits and a value straight off the observation."""

    def forward(self, s):
        return s[:, :2], s[:, 2]


def window(probabilities, values, a, mu, r, terminal, truncated, final_value):
    """Return one window over two actions, given the probabilities of action 0."""
    s = [[math.log(p), math.log(1 - p), v] for p, v in zip(probabilities, values, strict=True)]
    columns = {
        "s": s,
        "V": values,
        "legal": [[True, True]] * len(s),
        "a": a,
        "pi": [[p, 1 - p] for p in mu],
        "r": r,
        "terminal": terminal,
        "truncated": truncated,
        "final_s": [[0.0, 0.0, final_value]] * len(s),
    }
    return {key: torch.tensor(column)[:, None] for key, column in columns.items()}


@given(
    st.lists(st.tuples(st.floats(-5, 5), st.floats(-5, 5), st.booleans()), min_size=1, max_size=8),
    st.floats(0, 1),
    st.floats(0, 1),
)
def test_lambda_returns_equal_the_weighted_mean_of_n_step_returns(rows, discount, trace):
    def n_step(first, n):
        rewards = sum(discount**k * rows[first + k][0] for k in range(n))
        return rewards + discount**n * rows[first + n - 1][1]

    def by_definition(first):
        most = next((k for k, row in enumerate(rows[first:], 1) if row[2]), len(rows) - first)
        shorter = sum((1 - trace) * trace ** (n - 1) * n_step(first, n) for n in range(1, most))
        return shorter + trace ** (most - 1) * n_step(first, most)

    columns = (torch.tensor(column)[:, None] for column in zip(*rows, strict=True))
    found = lambda_returns(*columns, discount=discount, trace=trace)
    assert found[:, 0].tolist() == pytest.approx([*map(by_definition, range(len(rows)))], abs=1e-4)


@pytest.mark.parametrize(("is_terminal", "expected"), [(False, [10, 10, 10]), (True, [1.9, 1, 10])])
def test_a_time_limit_bootstraps_from_the_final_observation_and_a_true_end_does_not(
    is_terminal, expected
):
    # The next episode's first state is worth -50, which must not leak back across the boundary.
    ends = [False, True, False, False]
    values, flags = [10.0, 10.0, -50.0, 10.0], [end and is_terminal for end in ends]
    batch = window([0.5] * 4, values, [0] * 4, [0.5] * 4, [1.0] * 4, flags, ends, final_value=10.0)
    returns = window_returns(Network(Echo(), PARAMS), batch, batch["V"], discount=0.9, trace=1.0)
    assert returns[:, 0].tolist() == pytest.approx(expected)


WORKED = window(
    probabilities=[0.8, 0.3, 0.5],
    values=[0.5, -0.25, 2.0],
    a=[0, 1, 0],
    mu=[0.05, 0.2, 0.5],
    r=[1.0, 3.0, 99.0],
    terminal=[False] * 3,
    truncated=[False] * 3,
    final_value=0.0,
)


def entropy(p, floor=0.0):
    return -p * math.log(p + floor) - (1 - p) * math.log(1 - p + floor)


def test_actor_critic_equals_elfs_formula():
    method = ActorCritic(discount=0.5, entropy_ratio=0.1, ratio_clamp=10, min_prob=0.01)
    (terms,) = method.losses(Network(Echo(), PARAMS), WORKED, None)
    second_return = 3 + 0.5 * 2
    first_return = 1 + 0.5 * second_return
    first = -10 * (first_return - 0.5) * math.log(0.81) + (first_return - 0.5 - 0.5)
    second = -(0.7 / 0.8) * (second_return + 0.25) * math.log(0.71) + (second_return + 0.25 - 0.5)
    bonus = 0.1 * (entropy(0.8, 0.01) + entropy(0.3, 0.01))
    assert terms["loss"].item() == pytest.approx(first + second - bonus, rel=1e-5)


def test_ppo_equals_its_formula():
    method = PPO(discount=0.5, gae_lambda=1, clip=0.1, epochs=1, entropy_ratio=0.1, value_weight=2)
    (terms,) = method.losses(Network(Echo(), PARAMS), WORKED, torch.Generator())
    # The advantages 2.5 and 4.25 standardise to -1 and 1. Neither ratio's clip is the lesser term.
    policy = -(16 * -1 + 0.7 / 0.8 * 1) / 2
    value = (2.5**2 + 4.25**2) / 2
    expected = policy + 2 * value - 0.1 * (entropy(0.8) + entropy(0.3)) / 2
    assert terms["loss"].item() == pytest.approx(expected, rel=1e-5)
    flipped = WORKED | {"r": -WORKED["r"] * torch.tensor([[-9.0], [1.0], [1.0]])}
    (terms,) = method.losses(Network(Echo(), PARAMS), flipped, torch.Generator())
    assert terms["policy_loss"].item() == pytest.approx(-(1.1 * 1 + 0.9 * -1) / 2, rel=1e-5)


def test_before_any_update_the_probability_ratio_is_one_under_a_mask():
    groups = {
        "actor": playout.Group(reply=["a", "pi", "V"]),
        "train": playout.Group(T=30, input=PPO.inputs),
    }
    with playout.GameContext("connect_four", groups, num_games=64) as context:
        network = Network(MLP(context.params, MLP.Options()), context.params)
        nn.init.normal_(network.model.heads.policy.weight, std=0.1)
        actor = Policy(network, MaskedSampler(), seed=0)
        while (batch := context.wait()).group == "actor":
            context.steps(batch, actor(batch))
    assert not batch["legal"].all()
    terms = next(PPO(minibatch=10**6).losses(network, batch, torch.Generator()))
    assert terms["kl"].item() == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("method", ["ppo", "actor_critic"])
def test_with_only_a_time_limit_the_learned_value_is_ten_everywhere(method, tmp_path):
    class Constant(nn.Module):
        def __init__(self, params):
            super().__init__()
            self.outputs = nn.Parameter(torch.zeros(4))

        def forward(self, s):
            return self.outputs[:3].expand(len(s), 3), self.outputs[3].expand(len(s))

    options = {
        "discount": 0.9,
        "lr": 0.1,
        "lr_halving": 20_000,
        "num_games": 32,
        "T": 9,
        "torch_threads": 1,
    }
    run = playout.train(
        Counter(ends_by_limit=True),
        model=Constant,
        method=method,
        steps=200_000,
        num_eval=0,
        out=tmp_path,
        **options,
    )
    reply = playout.load_policy(run)(
        {"s": torch.zeros(1, 3), "legal": torch.ones(1, 3, dtype=bool)}
    )
    assert reply["V"].item() == pytest.approx(10, abs=0.1)


def test_standardise_tracks_the_mean_and_variance_of_all_it_has_seen():
    batches = torch.randn(5, 100, 3) * 4 + torch.arange(5.0)[:, None, None]
    layer = Standardise(3)
    for batch in batches:
        layer.update(batch)
    torch.testing.assert_close(layer.mean, batches.mean((0, 1)))
    torch.testing.assert_close(layer.variance, batches.var((0, 1), correction=0))


def test_elfs_network_has_the_published_shape_and_acts_apart_from_its_batch_mates():
    params = Params(playout.Observation((22, 20, 20)), playout.Discrete(9), 2, 1)
    network = Network(ElfNet(params), params)
    convolutions = [
        layer.out_channels for layer in network.modules() if isinstance(layer, nn.Conv2d)
    ]
    assert (convolutions, network.model.heads.policy.weight.shape) == ([64, 64, 64, 22], (9, 550))
    batch = {"s": torch.rand(4, 22, 20, 20), "legal": torch.ones(4, 9, dtype=bool)}
    policy = Policy(network, MaskedSampler(), seed=0)
    alone = policy({key: value[:1] for key, value in batch.items()})
    torch.testing.assert_close(alone["V"], policy(batch)["V"][:1])


def test_following_the_size_of_the_returns_leaves_the_values_as_they_are():
    network, s = Network(MLP(PARAMS, MLP.Options()), PARAMS), torch.randn(5, 3)
    before = network(s, torch.ones(5, 2, dtype=bool)).value
    for _ in range(200):
        network.track_returns(torch.tensor([-80.0, 80.0]))
    assert network.value_scale.item() == pytest.approx(80, rel=1e-3)
    torch.testing.assert_close(network(s, torch.ones(5, 2, dtype=bool)).value, before)
