"""What networks do on a GPU, as far as the CPU can show it. None of this needs numba-cuda."""

import contextlib
import gc
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch

import playout
from playout import Discrete, Observation, PlayoutError
from playout.batching.alarms import Alarms, require
from playout.batching.params import Params
from playout.common.options import option_types
from playout.learn import graphs
from playout.learn.config import draft
from playout.learn.distributions import Categorical
from playout.learn.machine import Machine
from playout.learn.match import Saving, _group
from playout.learn.methods.actor_critic import ActorCritic
from playout.learn.methods.ppo import PPO
from playout.learn.methods.vtrace import VTrace
from playout.learn.models.elf import ElfNet
from playout.learn.models.mlp import MLP
from playout.learn.models.resnet import ResNet
from playout.learn.network import Network
from playout.learn.recipes import gpu as gpu_recipes
from playout.learn.sampler import MaskedSampler
from playout.pools.cuda import transfer
from playout.trials.running import run_trials
from playout.trials.trial import Outcome, Trial, TrialOptions

PLANES = Params(Observation((3, 8, 8)), Discrete(5), 1, 1)
without_a_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")


@without_a_gpu
@pytest.mark.parametrize(
    "command",
    [
        ("train", "cartpole", "--device", "cuda"),
        ("train", "cartpole", "--device", "cuda:1", "--games_on", "cuda"),
        ("eval", "cartpole", "--players", "type=AI_RANDOM", "--device", "cuda"),
        ("gpu",),
    ],
)
def test_cuda_without_a_gpu_is_a_clear_error(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, errors = cli(*command)
    assert code == 2 and errors.startswith("playout: error: The device 'cuda")
    assert "cannot be used here" in errors and not list(tmp_path.iterdir())


def test_games_on_cuda_needs_that_device(cli, tmp_path):
    code, _, errors = cli("train", "cartpole", "--games_on", "cuda", "--out", tmp_path / "run")
    assert code == 2 and "device must be 'cuda' or 'cuda:N', not 'cpu'" in errors


def test_without_numba_cuda_the_error_names_the_extra(monkeypatch):
    import importlib.metadata

    from playout.pools.cuda.gpu import open_gpu

    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", missing)
    with pytest.raises(PlayoutError, match=r"pip install '.\[cuda\]'"):
        open_gpu("cuda")


def test_training_on_the_cpu_does_not_load_numba_cuda(tmp_path):
    program = (
        "import sys, playout; playout.train('cartpole', steps=1, num_eval=1, quiet=True);"
        "print([name for name in sys.modules if name.startswith('numba.cuda')])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=tmp_path)
    assert done.stdout.strip() == b"[]", done.stderr


def test_draws_equal_those_of_multinomial():
    action, logits = Discrete(5, 3), torch.randn(200, 8, generator=torch.manual_seed(0))
    policy = Categorical.from_logits(action, logits, logits > -1)
    generator = torch.Generator().manual_seed(1)
    parts = policy.pi.split(action.sizes, -1)
    expected = torch.cat([torch.multinomial(one, 1, generator=generator) for one in parts], 1)
    assert torch.equal(policy.sample(generator.manual_seed(1)), expected)
    with pytest.raises(PlayoutError, match="not finite"):
        Categorical.from_logits(action, logits * torch.nan, logits > -9).sample(generator)


def test_a_check_that_is_put_off_is_not_forgotten():
    alarms = Alarms()
    with alarms.deferring():
        for holds in (True, False, True):
            require(torch.tensor(True), "never")
            require(torch.tensor(holds), "once")
    with pytest.raises(PlayoutError, match="once"):
        alarms.check()
    with pytest.raises(PlayoutError, match="at once"):
        require(torch.tensor(False), "at once")


def replaying(work, device):
    """As a graph does, this writes to the same outputs at each replay."""
    outputs = work()

    def replay():
        for old, new in zip(outputs, work(), strict=True):
            old.copy_(new)

    return outputs, replay


@torch.no_grad()
@pytest.mark.parametrize("model", [MLP, ElfNet, ResNet])
def test_a_graphed_network_equals_the_plain_one_for_any_batch_and_after_updates(model, monkeypatch):
    monkeypatch.setattr(graphs, "capture", replaying)
    monkeypatch.setattr(graphs, "MOST_ROWS", 64)
    torch.manual_seed(0)
    network = Network(model(PLANES, model.Options(precision="float32")), PLANES).eval()
    graphed, results = graphs.GraphedNetwork(network), []
    assert graphed.suits(network)
    for rows in (30, 7, 33, 65, 1):
        s, legal = torch.randn(rows, 3, 8, 8), torch.rand(rows, 5) < 0.8
        results.append((graphed(s, legal), network(s, legal)))
        for weights in network.parameters():
            weights.mul_(1.01)
    for ours, plain in results:
        torch.testing.assert_close((ours.policy.pi, ours.value), (plain.policy.pi, plain.value))
    assert len(graphed._recordings) == 2


@torch.no_grad()
def test_a_graph_is_refused_if_it_is_wrong_and_not_made_for_a_users_subclass(monkeypatch):
    class Own(MLP):
        pass

    assert not graphs.GraphedNetwork.suits(Network(Own(PLANES, MLP.Options()), PLANES))
    monkeypatch.setattr(graphs, "capture", lambda work, device: (work(), lambda: None))
    graphed = graphs.GraphedNetwork(Network(MLP(PLANES, MLP.Options()), PLANES).eval())
    with pytest.raises(PlayoutError, match="other outputs as a CUDA graph"):
        graphed(torch.randn(4, 3, 8, 8), torch.ones(4, 5, dtype=torch.bool))


@torch.no_grad()
def test_no_graph_is_recorded_inside_a_callers_autocast(monkeypatch):
    monkeypatch.setattr(graphs, "capture", replaying)
    graphed = graphs.GraphedNetwork(Network(MLP(PLANES, MLP.Options()), PLANES).eval())
    with torch.autocast("cpu"):
        graphed(torch.randn(4, 3, 8, 8), torch.ones(4, 5, dtype=torch.bool))
    assert not graphed._recordings


def test_no_garbage_is_collected_during_a_capture(monkeypatch):
    for name in ("CUDAGraph", "Stream", "current_stream", "device", "stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    was_collecting, _ = graphs.capture(gc.isenabled, torch.device("cpu"))
    assert not was_collecting and gc.isenabled()


@pytest.mark.parametrize("model", [MLP, ElfNet])
def test_bfloat16_is_near_float32_with_the_same_weights(model):
    torch.manual_seed(0)
    wide, narrow = (model(PLANES, model.Options(precision=one)) for one in ("float32", "bfloat16"))
    narrow.load_state_dict(wide.state_dict())
    s = torch.randn(16, 3, 8, 8)
    values, expected = narrow(s)[1], wide(s)[1]
    assert values.dtype == torch.float32 and not torch.equal(values, expected)
    torch.testing.assert_close(values, expected, rtol=0.05, atol=0.05)


@pytest.mark.slow
def test_a_compiled_model_learns_the_same_and_keeps_its_names(tmp_path, monkeypatch):
    graphs_seen, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs_seen.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda model: compile_(model, backend=backend))
    options = {"steps": 512, "num_games": 8, "num_eval": 0, "quiet": True}
    runs = [
        playout.train("cartpole", out=tmp_path / str(flag), compile_model=flag, **options)
        for flag in (True, False)
    ]
    assert graphs_seen
    torch.testing.assert_close(*(playout.load_policy(run).network.state_dict() for run in runs))


@pytest.mark.parametrize(("conditions", "options"), gpu_recipes.RECIPES)
def test_each_gpu_recipe_sets_options_that_its_run_has(conditions, options):
    on_gpu = draft(conditions["game"], conditions)
    known = {name for cls in on_gpu.classes.values() for name in option_types(cls)}
    assert options.keys() <= known and options.items() <= on_gpu.defaults.items()
    on_cpu = draft(conditions["game"], conditions | {"device": None})
    assert on_gpu.complete({}).training.num_games > on_cpu.complete({}).training.num_games


def test_the_cartpole_recipe_has_the_network_of_its_target():
    config = draft("cartpole", {"device": "cuda:1"}).complete({})
    params = Params.of(config.game, config.game.facts.role)
    network = config.parts["model"].network(params, config.sections["model"])
    assert sum(one.numel() for one in network.parameters()) == pytest.approx(150_000, rel=0.02)


def test_a_search_sends_a_gpu_the_leaves_of_all_games_at_once():
    game = playout.make("connect_four", players="type=AI_MCTS,leaves=network;type=AI_RANDOM")
    sizes = [
        _group(game, game.lineup()[0], None, 1024, Saving(), Machine(device=device)).batchsize
        for device in ("cpu", "cuda")
    ]
    assert sizes[0] == 256 and sizes[1] >= 1024


def test_an_upload_goes_in_pinned_pieces_on_its_own_stream(monkeypatch):
    log = []

    @contextlib.contextmanager
    def on(stream):
        log.append(f"enter {stream}")
        yield
        log.append("leave")

    main = SimpleNamespace(wait_stream=lambda other: log.append(f"wait for {other}"))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: main)
    monkeypatch.setattr(torch.cuda, "stream", on)
    monkeypatch.setattr(transfer, "_copying_stream", lambda device: "side")
    monkeypatch.setattr(transfer, "_PIECE", 2**16)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda one: log.append("pin") or one.clone())
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda one, stream: log.append("keep"))
    frames = np.random.default_rng(0).integers(256, size=(10, 4, 84, 84), dtype=np.uint8)[::2]
    sent = transfer.upload(frames, torch.device("cpu"))
    assert sent.dtype == torch.uint8 and np.array_equal(sent, frames)
    assert log == ["enter side", "pin", "pin", "pin", "leave", "wait for side", "keep"]


TRIAL_CODE = """
import os, time
from playout.trials.trial import Outcome
def fine(options): return Outcome("ok", str(options.seed))
def raises(options): raise ValueError("on purpose")
def crashes(options): os._exit(9)
def hangs(options): time.sleep(600)
"""


@pytest.mark.slow
def test_a_trial_that_raises_crashes_or_hangs_costs_only_its_own_row(tmp_path, monkeypatch):
    (tmp_path / "toy_trials.py").write_text(TRIAL_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    import toy_trials as toys

    trials = [Trial(name, getattr(toys, name)) for name in ("raises", "crashes", "fine")]
    trials += [Trial("hangs", toys.hangs, True), Trial("late", toys.fine, True)]
    began = time.monotonic()
    rows = {one.name: row for one, row in run_trials(trials, TrialOptions(minutes=0.3, seed=7))}
    assert time.monotonic() - began < 25
    assert rows["fine"] == Outcome("ok", "7") and "on purpose" in rows["raises"].result
    assert rows["crashes"] == Outcome("FAILED", "its process ended with code 9")
    assert rows["hangs"].verdict == rows["late"].verdict == "NOT RUN"


@pytest.mark.parametrize("model", [MLP, ElfNet, ResNet])
@pytest.mark.parametrize("method", [PPO(), ActorCritic(), VTrace()], ids=lambda m: type(m).__name__)
def test_acting_and_learning_need_no_value_and_no_tensor_of_the_host(model, method):
    """Tensors on `meta` have no values to read, and do not mix with the CPU's."""
    network = Network(model(PLANES, model.Options(precision="float32")), PLANES).to("meta")
    with torch.device("meta"):
        s, flags = torch.zeros(4, 6, 3, 8, 8), torch.zeros(4, 6, dtype=torch.bool)
        batch = {"s": s, "final_s": s, "terminal": flags, "truncated": flags, "r": flags.float()}
        batch["legal"] = torch.ones(4, 6, 5, dtype=torch.bool)
    with Alarms().deferring():
        with torch.no_grad():
            policy, batch["V"] = network(s, batch["legal"])
            batch["a"], batch["pi"] = MaskedSampler(epsilon=0.1).sample(
                policy, batch["legal"], None
            )
        terms = next(iter(method.losses(network, batch, None)))
        terms["loss"].backward()
    assert all(term.is_meta for term in terms.values())
    with pytest.raises(RuntimeError, match="meta"):
        next(iter(method.losses(network, batch, None)))  # Outside lockstep it asks for a value.
