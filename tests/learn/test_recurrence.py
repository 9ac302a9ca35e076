import statistics
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn
from toy_games import Counter, Pond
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
from playout import Group, PlayoutError
from playout.batching.params import Params
from playout.learn.extras import Extras
from playout.learn.methods.actor_critic import ActorCritic
from playout.learn.methods.ppo import PPO
from playout.learn.methods.returns import WINDOW_KEYS
from playout.learn.models.mlp import MLP
from playout.learn.models.stages import blank_observations
from playout.learn.network import Network
from playout.learn.parts import Part
from playout.learn.policy import Policy
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler

SMALL = {"num_games": 16, "T": 9, "num_eval": 0, "torch_threads": 1, "workers": 0, "quiet": True}


class Cue(playout.Simulator):
    """Shows one of two signs, then nothing for two or three steps, and asks which it was."""

    num_action = 2

    def restart(self):
        self.sign, self.length = self.rng.integers(2), self.rng.integers(3, 5)
        self.time, self.reward = 0, 0.0

    @property
    def terminal(self):
        return self.time == self.length

    def get_key(self, key):
        shown = [(2 * self.sign - 1) * (self.time == 0), self.time == self.length - 1]
        return {"s": np.array(shown, np.float32), "r": self.reward}[key]

    def set_key(self, key, value):
        self.time += 1
        self.reward = float(self.terminal and value == self.sign)


class OwnCell(nn.Module):
    hidden_size = 8

    def __init__(self, params):
        super().__init__()
        self.cell, self.heads = nn.GRUCell(2, 8), nn.Linear(8, 3)

    def encode(self, s):
        return s

    def remember(self, latent, hidden):
        hidden = self.cell(latent, hidden)
        return hidden, hidden

    def decide(self, latent):
        return self.heads(latent).split([2, 1], 1)


@pytest.mark.parametrize(
    ("options", "remembers"),
    [
        ({"recurrent": True, "epochs": 2}, True),
        ({"recurrent": True, "method": "actor_critic", "lr": 0.01, "T": 5}, True),
        ({"recurrent": True, "method": "vtrace", "lr": 5e-3}, True),
        ({"recurrent": True, "method": "q_learning", "lr": 5e-3}, True),
        ({"model": OwnCell, "lr": 0.03}, True),
        ({"epochs": 2}, False),
    ],
    ids=["ppo", "actor_critic", "vtrace", "q_learning", "a cell of one's own", "no memory"],
)
def test_only_memory_solves_a_game_that_asks_for_an_earlier_sign(options, remembers, tmp_path):
    sizes = {"num_games": 32, "num_eval": 200, "steps": 8000}
    run = playout.train(Cue, out=tmp_path, **SMALL | sizes | options)
    assert run.evaluation.mean_return == pytest.approx(1 if remembers else 0.5, abs=0.1)


@torch.no_grad()
def test_the_recurrent_actor_critic_equals_its_formula_row_by_row():
    network = random_network(ACTIONS["one choice"], recurrent=True)
    window = random_window(network)

    def loss(first, column):
        rows = rows_ahead(window, first, column)
        total = sum(0.9 ** (row - first) * window["r"][row, column] for row in rows)
        total += 0.9 ** len(rows) * value_after(network, window, rows[-1], column)
        policy, value = predict(network, window, first, column)
        action = window["a"][first, column]
        pi, error = policy.pi[0, action], (total - value).item()
        ratio = min(10, pi / window["pi"][first, column, action])
        matched = error**2 / 2 if abs(error) < 1 else abs(error) - 0.5
        return float(-ratio * error * pi.log() + matched - 0.01 * policy.entropy())

    expected = (len(window["a"]) - 1) * statistics.mean(loss(*at) for at in trained_rows())
    found = next(ActorCritic(discount=0.9, min_prob=0).losses(network, window, None))
    assert found["loss"].item() == pytest.approx(expected, rel=1e-4)


def test_no_gradient_crosses_an_episodes_end():
    network = random_network(ACTIONS["one choice"], recurrent=True)
    window = random_window(network)
    window["s"].requires_grad_()
    network.unroll(window).value[3].sum().backward()
    reached = window["s"].grad.abs().sum(-1) > 0
    # The five columns' episodes began at these rows.
    assert reached.T.tolist() == [[a <= row <= 3 for row in range(6)] for a in (2, 3, 0, 1, 0)]


def recurrent_policy(params):
    torch.manual_seed(0)
    network = Network(MLP(params, MLP.Options(width=16)), params, Extras(recurrent=True))
    nn.init.normal_(network.model.heads.policy.weight, std=0.1)
    return Policy(network, MaskedSampler(), seed=0)


@pytest.mark.parametrize(
    "game",
    [Counter(ends_by_limit=True), Pond(), playout.make("connect_four", players="type=AI_NN")],
    ids=["limits", "births", "two seats"],
)
def test_each_window_unrolls_to_what_was_played_and_each_life_starts_blank(game):
    groups = {
        "actor": Group(
            batchsize=5,
            input=Extras(recurrent=True).policy_inputs,
            reply=["a", "pi", "V", "recurrent_state"],
        ),
        "train": Group(batchsize=4, T=6, input=[*PPO.inputs, "recurrent_state", "seq"]),
    }
    windows = []
    with playout.GameContext(game, groups, num_games=6, workers=0) as context:
        policy = recurrent_policy(context.params)
        context.reg_callback("actor", lambda batch: policy(batch, with_hidden=True))
        context.reg_callback("train", windows.append)
        while len(windows) < 25:
            context.run()
    for window in windows:
        torch.testing.assert_close(policy.network.unroll(window).value, window["V"])
        assert ((window["recurrent_state"] == 0).all(-1) == (window["seq"] == 0)).all()
        terms = next(PPO().losses(policy.network, window, torch.Generator()))
        assert terms["kl"].item() == pytest.approx(0, abs=1e-6)
    assert any((window["seq"][1:] == 0).any() for window in windows)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("connect_four", {"players": "type=AI_NN", "minibatch": 64}),
        (Pond(), {"method": "actor_critic", "batchsize": 5, "freq_update": 3}),
        ("connect_four", {"method": "q_learning", "past_versions": 2, "past_steps": 300}),
    ],
    ids=["ppo", "births", "league"],
)
def test_stopping_and_resuming_keeps_every_hidden_state(game, options, tmp_path):
    options = SMALL | options | {"recurrent": True, "recurrent_width": 8, "width": 16}
    whole = playout.train(game, out=tmp_path / "whole", steps=1500, **options)
    playout.train(game, out=tmp_path / "parts", steps=700, **options)
    parts = playout.train(game, out=tmp_path / "parts", steps=1500, resume=True)
    ends = [open_checkpoint(run).tensors for run in (parts, whole)]
    torch.testing.assert_close(*ends, rtol=0, atol=0)


def open_for(policy):
    group = Group(input=policy.inputs, reply=["a", "pi", "V"])
    return playout.GameContext("cartpole", {"actor": group}, num_games=4, workers=0)


def play(context, policy, decisions):
    replies = []
    for _ in range(decisions):
        replies.append(policy(batch := context.wait()))
        context.steps(batch, replies[-1])
    return replies


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("recurrent")
    return playout.train("cartpole", out=out, recurrent=True, steps=256, **SMALL)


def test_a_loaded_policy_goes_back_with_a_snapshot_and_refuses_to_without_its_memory(run):
    policy = playout.load_policy(run)
    with open_for(policy) as context:
        play(context, policy, 3)
        games, state = context.snapshot(), policy.state_dict()
        first = play(context, policy, 5)
        context.restore(None, games)
        with pytest.raises(PlayoutError, match="no memory of what led to decision 3"):
            policy(batch := context.wait())
        (other := playout.load_policy(run, seed=9)).load_state_dict(state)
        context.steps(batch, other(batch))
        torch.testing.assert_close(play(context, other, 4), first[1:], rtol=0, atol=0)


def test_answering_a_batch_twice_does_not_show_it_to_the_memory_twice(run):
    policy = playout.load_policy(run)
    with open_for(policy) as context:
        play(context, policy, 3)
        batch = context.wait()
    assert policy(batch)["V"].tolist() == policy(batch)["V"].tolist()


def test_a_recurrent_policy_is_never_served_without_its_memory(run):
    policy = playout.load_policy(run)
    bare = {"s": torch.zeros(2, 4), "legal": torch.ones(2, 2, dtype=bool)}
    with pytest.raises(PlayoutError, match=r"input=policy\.inputs"):
        policy(bare)
    with pytest.raises(PlayoutError, match=r"recurrent network and `network\(s, legal\)`"):
        policy.network(**bare)
    with pytest.raises(PlayoutError, match="recurrent network and a search"):
        policy.value_leaves(bare)
    with pytest.raises(PlayoutError, match="recurrent network and a search"):
        playout.evaluate("cartpole", run, players="type=AI_MCTS", num_eval=2)
    assert playout.evaluate("cartpole", policy=policy, num_eval=4).games == 4


@pytest.mark.parametrize("model", ["mlp", "cnn", "elf", "resnet", "small", "nature", "elf_atari"])
def test_each_trunk_takes_memory_and_a_forward_model(model):
    params = Params(playout.Observation((2, 36, 36), "u1"), playout.Discrete(3), 1, 1)
    if model == "resnet":
        params = Params(playout.Observation((2, 3, 3)), playout.Discrete(10), 1, 1)
    part, s = Part.named_by_user("model", model), blank_observations(params.observation, 4)
    legal = torch.ones(4, params.num_action, dtype=bool)
    network = part.network(params, part.options_class(), Extras(recurrent=True)).eval()
    is_first = torch.zeros(2, 2, dtype=bool)
    _, states = network.recall(s.random_(9), legal, torch.zeros(2, 64), is_first)
    assert states.shape == (2, 2, 64)
    network = part.network(params, part.options_class(), Extras(forward_model=True)).eval()
    latent = network.encode(s, legal)
    torch.testing.assert_close(network.decide(latent, legal).value, network(s, legal).value)
    assert network.transition(latent, torch.arange(4) % 3).shape == latent.shape


@pytest.mark.parametrize(
    ("model", "game"),
    [("units", playout.make("minirts", max_unit_cmd=1)), ("sites", playout.make("tower_defense"))],
    ids=["units", "sites"],
)
def test_models_that_choose_among_objects_take_memory_but_no_forward_model(model, game):
    params, part = (
        Params.of(game, game.role_of(0, game.lineup()[0])),
        Part.named_by_user("model", model),
    )
    network = part.network(params, part.options_class(), Extras(recurrent=True))
    s, legal = blank_observations(params.observation, 2), torch.ones(2, params.num_action) > 0
    values = network.recall(s, legal, torch.eye(2, 64), torch.zeros(1, 2, dtype=bool))[0].value
    assert values[0] != values[1]
    with pytest.raises(PlayoutError, match="forward model and the model"):
        part.network(params, part.options_class(), Extras(forward_model=True))


def test_memory_begins_where_a_scripted_opening_hands_over(tmp_path):
    players = "type=AI_NN,fs=50,backup=AI_SIMPLE,start=500;type=AI_SIMPLE,fs=20"
    options = SMALL | {"players": players, "num_games": 4, "num_eval": 2, "max_tick": 1000}
    assert playout.train("minirts", out=tmp_path, recurrent=True, steps=200, **options).evaluation


def test_a_frozen_opponent_keeps_its_own_memory(tmp_path):
    frozen = playout.train("connect_four", out=tmp_path / "a", recurrent=True, steps=0, **SMALL)
    options = SMALL | {"players": f"type=AI_NN;type=AI_NN,load={frozen.path}", "num_eval": 4}
    run = playout.train("connect_four", out=tmp_path / "b", method="vtrace", steps=500, **options)
    assert run.evaluation.games == 4


@pytest.mark.slow
def test_the_entity_model_remembers_in_the_survival_world(tmp_path):
    options = SMALL | {"num_games": 1, "num_eval": 1, "batchsize": 16, "max_tick": 24}
    run = playout.train("mmo", out=tmp_path, recurrent=True, steps=300, **options)
    assert run.evaluation.games > 0


class Whole(MLP):
    def forward(self, s):
        return super().forward(-s)


@dataclass(frozen=True)
class Forgetful:
    inputs = WINDOW_KEYS

    def losses(self, network, batch, generator):
        yield {"loss": network(batch["s"], batch["legal"]).value.sum()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recurrent": True, "model": Whole}, "recurrent and the model Whole"),
        ({"recurrent": True, "method": Forgetful}, "recurrent and the method .*Forgetful"),
        ({"recurrent": True, "method": "alphazero"}, "recurrent and the method alphazero"),
        ({"recurrent": True, "minibatch": 7}, "minibatch=7 and T=9"),
        ({"recurrent_width": 8}, "recurrent_width needs recurrent"),
        ({"recurrent_width": 8, "model": OwnCell}, "recurrent_width and the model OwnCell"),
    ],
)
def test_what_cannot_serve_memory_is_refused_before_the_run(options, message, tmp_path):
    with pytest.raises(PlayoutError, match=message):
        playout.train("cartpole", out=tmp_path / "run", steps=100, **SMALL | options)
    assert not (tmp_path / "run").exists()


def test_load_keeps_the_memory_of_the_run_that_it_starts_from(run, tmp_path):
    again = playout.train("cartpole", out=tmp_path / "a", load=run, steps=0, **SMALL)
    assert playout.load_policy(again).network.hidden_size == 64
    with pytest.raises(PlayoutError, match="recurrent=False and load="):
        playout.train("cartpole", out=tmp_path / "b", load=run, recurrent=False, steps=0, **SMALL)
