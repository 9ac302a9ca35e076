import collections
import json

import numpy as np
import pytest
import torch
from toy_games import Aim, Pond
from worked_windows import (
    ACTIONS,
    B,
    has_ended,
    huber,
    random_network,
    random_window,
    rows_ahead,
    trained_rows,
    value_after,
)

import playout
from playout import Group, PlayoutError
from playout.batching.params import Params
from playout.learn.delay import Delay
from playout.learn.methods import forward
from playout.learn.methods.actor_critic import ActorCritic
from playout.learn.models.elf import ElfNet
from playout.learn.policy import Policy
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler

SMALL = {"num_games": 16, "T": 9, "num_eval": 0, "torch_threads": 1, "workers": 0, "quiet": True}
FIXED = {"method": "actor_critic", "fixed_policy": True}


def worked(kind="several choices"):
    network = random_network(ACTIONS[kind], forward_model=True)
    return network, random_window(network)


def rolled(network, window, first, last, column):
    """Return the [1, size] latent state of row `last`, as imagined from row `first`."""
    latent = network.model.encode(window["s"][first, column][None])
    for row in range(first, last):
        latent = network.transition(latent, window["a"][row, column][None])
    return latent


def loss_of(method, network, window):
    return next(method.losses(network, window, torch.Generator().manual_seed(0)))["loss"].item()


@pytest.mark.parametrize("kind", ACTIONS)
@torch.no_grad()
def test_the_plain_loss_sums_every_rollout_that_stays_inside_an_episode(kind):
    network, window = worked(kind)
    expected = sum(
        huber(rolled(network, window, i, t, column) - rolled(network, window, t, t, column)).mean()
        for i, column in trained_rows()
        for t in rows_ahead(window, i, column)[1:]
    )
    assert loss_of(forward.Forward(), network, window) == pytest.approx(
        float(expected) / B, rel=1e-4
    )


@pytest.mark.parametrize("kind", ACTIONS)
@torch.no_grad()
def test_h_smooth_adds_the_error_of_each_step_inside_an_episode(kind):
    network, window = worked(kind)
    expected = sum(
        huber(
            rolled(network, window, t, t + 1, b) - rolled(network, window, t + 1, t + 1, b)
        ).mean()
        for t, b in trained_rows()
        if not has_ended(window, t, b)
    )
    alone = loss_of(ActorCritic(fixed_policy=True, h_smooth=True), network, window)
    assert alone == pytest.approx(float(expected) / B, rel=1e-4)
    both, own = (loss_of(ActorCritic(h_smooth=on), network, window) for on in (True, False))
    assert both == pytest.approx(own + alone, rel=1e-5)


@torch.no_grad()
def test_contrastive_v_equals_its_formula():
    network = random_network(playout.Discrete(2), forward_model=True)
    window = random_window(network)  # Where two actions are legal, the other one is certain.

    def value(row, column, action):
        latent = network.transition(rolled(network, window, row, row, column), action[None])
        return network.model.decide(latent)[1].item()

    def loss(first, column):
        rows, action = rows_ahead(window, first, column), window["a"][first, column]
        total = sum(0.9 ** (row - first) * window["r"][row, column] for row in rows)
        total += 0.9 ** len(rows) * value_after(network, window, rows[-1], column)
        taken, other = value(first, column, action), value(first, column, 1 - action)
        return max(0, other - taken) * window["legal"][first, column].all() + huber(taken - total)

    method = ActorCritic(discount=0.9, fixed_policy=True, h_smooth=True, contrastive_V=True)
    found = next(method.losses(network, window, torch.Generator()))["contrastive_V_loss"]
    assert found.item() == pytest.approx(
        sum(float(loss(*at)) for at in trained_rows()) / B, rel=1e-5
    )


def test_the_other_action_is_uniform_over_the_other_legal_ones():
    legal = torch.tensor([1, 0, 1, 0, 1, 1, 0], dtype=bool).expand(3000, 7)
    action, generator = torch.tensor([0, 1]).expand(3000, 2), torch.Generator().manual_seed(0)
    other, _ = forward.other_actions(playout.Discrete(3, 4), action, legal, generator)
    counts = collections.Counter(map(tuple, other.tolist()))
    assert counts == pytest.approx({(0, 2): 1000, (2, 1): 1000, (2, 2): 1000}, abs=80)


@pytest.mark.parametrize("switch", ["h_match_policy", "h_match_action"])
@pytest.mark.parametrize("kind", ACTIONS)
@torch.no_grad()
def test_the_matching_losses_equal_their_formulas_until_the_first_episode_ends(kind, switch):
    network, window = worked(kind)

    def loss(row, column):
        imagined, real = (
            network.decide(rolled(network, window, first, row, column), legal).policy
            for first in (0, row)
            for legal in [window["legal"][row, column][None]]
        )
        if switch == "h_match_policy":
            return huber(imagined.pi - real.pi).mean()
        return -(imagined.log_probs(window["a"][row, column][None]).exp() + 0.01).log().sum()

    expected = sum(loss(t, b) for b in range(B) for t in rows_ahead(window, 0, b)[1:])
    method = ActorCritic(fixed_policy=True, min_prob=0.01, **{switch: True})
    assert loss_of(method, network, window) == pytest.approx(float(expected) / B, rel=1e-4)


@pytest.mark.parametrize(
    ("switches", "term", "parts"),
    [
        (["h_smooth"], "h_smooth_loss", ["transition"]),
        (["h_smooth", "contrastive_V"], "contrastive_V_loss", ["model.heads.value"]),
        (["h_match_policy"], "h_match_loss", ["transition", "model.trunk"]),
        (["h_match_action"], "h_match_loss", ["transition", "model.trunk"]),
        (["h_match_policy", "fixed_policy"], "loss", ["transition"]),
    ],
)
def test_each_loss_trains_only_its_own_parts(switches, term, parts):
    network, window = worked()
    method = ActorCritic(**dict.fromkeys(switches, True))
    next(method.losses(network, window, torch.Generator()))[term].backward()
    weights = dict(network.named_parameters())
    reached = [name for name, one in weights.items() if one.grad is not None and one.grad.any()]
    assert reached == [name for name in weights if name.startswith(tuple(parts))]
    assert all(one.requires_grad for one in weights.values())


class Ring(playout.Simulator):
    """Moves one or two places round a ring of five. A move is paid if it suits the place."""

    num_action = 2

    def restart(self):
        self.place, self.time, self.reward = self.rng.integers(5), 0, 0.0

    @property
    def terminal(self):
        return self.time == 10

    def get_key(self, key):
        return {"s": np.eye(5, dtype=np.float32)[self.place], "r": self.reward}[key]

    def set_key(self, key, value):
        self.reward = float(value == (0, 0, 1, 0, 1)[self.place])
        self.place, self.time = (self.place + 1 + value) % 5, self.time + 1


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    options = SMALL | {"steps": 3000, "width": 16, "epochs": 2, "discount": 0.5}
    return playout.train(Ring, out=tmp_path_factory.mktemp("player"), **options)


def late(run, **options):
    return playout.evaluate(Ring, run, num_eval=100, workers=0, torch_threads=1, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "forward"},
        FIXED | {"h_smooth": True},
        FIXED | {"h_match_policy": True},
        FIXED | {"h_match_action": True},
    ],
    ids=["forward", "h_smooth", "h_match_policy", "h_match_action"],
)
def test_a_forward_model_learns_to_make_up_for_a_delay_and_leaves_the_policy_alone(
    options, player, tmp_path
):
    tuning = {"steps": 6000, "T": 5, "lr": 3e-3, "adam_eps": 1e-8, "epsilon": 0.2}
    run = playout.train(Ring, out=tmp_path, load=player, **SMALL | tuning | options)
    before, after = (open_checkpoint(one).within("policy.model.") for one in (player, run))
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert late(run, delay_T=2, greedy=True).mean_return > 9.5
    baseline = late(run, delay_T=2, delay_baseline=True, greedy=True)
    assert baseline.mean_return < 7
    assert baseline.protocol == {"delay_T": 2, "delay_baseline": True}


def test_the_switches_learn_together_with_the_policy(tmp_path):
    switches = dict.fromkeys(["h_smooth", "contrastive_V", "h_match_policy"], True)
    options = SMALL | switches | {"T": 5, "lr": 3e-3, "discount": 0.5, "width": 16}
    run = playout.train(Ring, out=tmp_path, method="actor_critic", steps=10_000, **options)
    assert late(run, delay_T=2, greedy=True).mean_return > 9.5


@pytest.mark.parametrize("baseline", [False, True])
@torch.no_grad()
def test_a_delayed_policy_plays_from_its_own_lifes_old_observation(baseline):
    with playout.GameContext(Pond(), {"all": Group(reply=["a"])}, num_games=1) as context:
        network = random_network(context.params.action, params=context.params, forward_model=True)
    delay = Delay(delay_T=3, delay_baseline=baseline)
    policy, lives = Policy(network, MaskedSampler(), 0, delay), collections.defaultdict(list)

    def act(batch):
        reply, latents = policy(batch), network.model.encode(batch["s"])
        names = zip(*(batch[key].tolist() for key in ("id", "game_counter", "entity")), strict=True)
        for row, name in enumerate(names):
            lives[name].append((latents[row], reply["a"][row]))
            latent = lives[name][-4:][0][0]
            for _, action in [] if baseline else lives[name][-4:-1]:
                latent = network.transition(latent, action)
            torch.testing.assert_close(reply["V"][row], network.model.decide(latent[None])[1][0, 0])
        return reply

    group = Group(input=policy.inputs, reply=["a", "pi", "V"])
    with playout.GameContext(Pond(), {"actor": group}, num_games=2, workers=0) as context:
        context.reg_callback("actor", act)
        for _ in range(50):
            context.run()
    assert len(lives) > 20 and max(map(len, lives.values())) > 5


def test_a_round_robin_delays_its_networks_and_says_so(tmp_path):
    run = playout.train("connect_four", out=tmp_path, method="forward", steps=0, **SMALL)
    players = "type=AI_RANDOM;type=AI_RANDOM;type=AI_NN"
    table = playout.evaluate("connect_four", run, players=players, num_eval=4, delay_T=2)
    assert [match["protocol"].get("delay_T") for match in table.matches] == [None, 2, 2]
    assert "delay_T=2" in str(table)


def test_stopping_and_resuming_a_forward_model_equals_one_run(tmp_path):
    options = SMALL | FIXED | {"h_smooth": True, "contrastive_V": True}
    whole = playout.train("cartpole", out=tmp_path / "whole", steps=1024, **options)
    playout.train("cartpole", out=tmp_path / "parts", steps=512, **options)
    parts = playout.train("cartpole", out=tmp_path / "parts", steps=1024, resume=True)
    ends = [open_checkpoint(run).tensors for run in (parts, whole)]
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    last = json.loads((whole.path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["loss"] == pytest.approx(last["h_smooth_loss"] + last["contrastive_V_loss"])


def test_a_run_that_trains_on_without_its_forward_model_drops_it(tmp_path):
    first = playout.train("cartpole", out=tmp_path / "a", method="forward", steps=128, **SMALL)
    options = SMALL | {"load": first, "steps": 0}
    kept = playout.train("cartpole", out=tmp_path / "b", method="forward", seed=1, **options)
    weights = [open_checkpoint(run).within("policy.") for run in (first, kept)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    dropped = playout.train("cartpole", out=tmp_path / "c", **options)
    with pytest.raises(PlayoutError, match="delay_T without delay_baseline and this network"):
        playout.evaluate("cartpole", dropped, delay_T=5)


def test_a_fixed_policy_keeps_the_batch_norm_of_elfs_network(tmp_path):
    options = SMALL | {"model": "elf", "method": "forward", "num_games": 4, "T": 4}
    runs = [
        playout.train("connect_four", out=tmp_path / str(n), steps=n, **options) for n in (0, 50)
    ]
    before, after = (open_checkpoint(run).within("learner.model.") for run in runs)
    torch.testing.assert_close(after, before, rtol=0, atol=0)


def test_model_no_spatial_sums_each_plane_and_divides_those_without_units_by_the_area():
    params = Params(playout.Observation((22, 20, 20)), playout.Discrete(9), 2, 1)
    model, s = ElfNet(params, ElfNet.Options(model_no_spatial=True)), torch.rand(2, 22, 20, 20)
    expected = [[one[n].sum() / (1 if n < 6 else 400) for n in range(22)] for one in s]
    torch.testing.assert_close(model.encode(s), torch.tensor(expected))
    assert sum(one.numel() for one in model.parameters()) == 23 * (9 + 1)


AC = {"method": "actor_critic"}


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("cartpole", AC | {"contrastive_V": True}, "contrastive_V needs h_smooth"),
        ("cartpole", FIXED, "fixed_policy leaves nothing to learn without h_smooth"),
        (
            "cartpole",
            AC | {"h_match_policy": True, "h_match_action": True},
            "h_match_policy and h_match_action",
        ),
        ("cartpole", AC | {"h_match_action": True, "T": 2}, "h_match_action and T=2"),
        ("cartpole", {"method": "forward", "T": 2}, "forward and T=2"),
        ("cartpole", AC | {"h_smooth": True, "recurrent": True}, "recurrent and h_smooth"),
        ("cartpole", {"method": "forward", "recurrent": True}, "recurrent and the method forward"),
        ("cartpole", {"model": "elf", "unit_planes": 2}, "unit_planes needs model_no_spatial"),
        (
            Aim(continuous=True),
            AC | {"h_smooth": True, "contrastive_V": True},
            "contrastive_V and continuous actions",
        ),
    ],
)
def test_options_that_do_not_go_together_are_refused_before_the_run(
    game, options, message, tmp_path
):
    with pytest.raises(PlayoutError, match=message):
        playout.train(game, out=tmp_path / "run", steps=100, **SMALL | options)
    assert not (tmp_path / "run").exists()


def test_delays_and_fixed_policies_that_cannot_be_served_are_refused(tmp_path):
    def trained(name, **options):
        return playout.train("cartpole", out=tmp_path / name, steps=0, **SMALL | options)

    with pytest.raises(PlayoutError, match="delay_baseline needs delay_T"):
        playout.evaluate("cartpole", delay_baseline=True)
    with pytest.raises(PlayoutError, match="delay_T needs an AI_NN"):
        playout.evaluate("cartpole", players="type=AI_RANDOM", delay_T=1)
    with pytest.raises(PlayoutError, match="delay_T needs an AI_NN"):
        playout.evaluate("cartpole", policy=lambda batch: {"a": 0}, delay_T=1)
    with pytest.raises(PlayoutError, match="recurrent network and delay_T"):
        playout.load_policy(trained("a", recurrent=True), delay_T=1, delay_baseline=True)
    with pytest.raises(PlayoutError, match="delay_T and a search"):
        playout.load_policy(trained("d", method="forward"), delay_T=1).value_leaves({})
    with pytest.raises(PlayoutError, match="fixed policy and load="):
        trained("c", method="forward", load=trained("b", method="q_learning"))
