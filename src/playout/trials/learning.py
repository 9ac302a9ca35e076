"""Trials of networks on a GPU: training, checkpoints and the leaves of a search."""

import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from playout.batching.context import GameContext
from playout.batching.group import Group
from playout.batching.params import Params
from playout.games.registry import make
from playout.learn.config import draft, experience_of
from playout.learn.learner import Learner
from playout.learn.models.precision import Precision
from playout.learn.models.resnet import ResNet
from playout.learn.network import Network
from playout.learn.policy import Policy, load_policy
from playout.learn.recipes import recipe
from playout.learn.sampler import MaskedSampler
from playout.learn.training import train
from playout.trials.trial import NOT_RUN, Outcome, TrialOptions

_BFLOAT16_ERROR = 0.05
_NOISE, _BFLOAT16_SHARE = 0.02, 0.1
_PPO_TARGET, _WIN_TARGET = 30e6, 0.7


def never_waits(options: TrialOptions) -> Outcome:
    settings = _settings("cartpole", "mlp", options, num_games=options.games(1024))
    choices = {"model": settings.pop("model"), "device": options.device}
    config = draft("cartpole", choices).complete(settings)
    experience = experience_of(config.parts["method"])(config)
    with experience.context as context, torch.random.fork_rng(devices=[]):
        learner = Learner(config, context.params)
        experience.connect(learner)
        try:
            while learner.updates < 5:
                # The first updates record graphs, and learn which seats ask.
                torch.cuda.set_sync_debug_mode("error" if learner.updates >= 2 else "default")
                context.run()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        learner.check()
    return Outcome("ok", "3 updates of PPO in PyTorch's sync debug mode")


def checkpoint_opens_on_a_cpu(options: TrialOptions) -> Outcome:
    games = options.games(256)
    settings = _settings("cartpole", "mlp", options, num_games=games)
    s = torch.rand(64, 4, generator=torch.Generator().manual_seed(options.seed)) - 0.5
    batch = {"s": s / 5, "legal": torch.ones(64, 2, dtype=torch.bool)}
    with tempfile.TemporaryDirectory() as folder:
        run = train("cartpole", out=folder, steps=64 * games, quiet=True, **settings)
        there, here = (load_policy(run, device=one)(batch) for one in (options.device, "cpu"))
        resumed = train("cartpole", out=folder, resume=True, steps=run.steps + 1, quiet=True)
    gap = _gap(there, here)
    problem = f"its outputs differ by {gap:.3f}" if not gap <= _BFLOAT16_ERROR else None
    problem = problem if resumed.steps > run.steps else "it did not train on"
    return Outcome.of_check(problem, f"outputs within {gap:.4f}; resumed there")


def ppo_speed(options: TrialOptions) -> Outcome:
    settings = _settings("cartpole", "mlp", options)
    with tempfile.TemporaryDirectory() as folder:
        run = train("cartpole", out=folder, minutes=options.seconds / 12, quiet=True, **settings)
        rows = [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]
        weights = sum(one.numel() for one in load_policy(run).network.parameters())
    if not rows:
        return Outcome(NOT_RUN, "no update was made in the time; raise --seconds")
    # The first row has the warm-up.
    start = rows[0] if len(rows) > 1 else {"steps": 0, "seconds": 0.0}
    rate = (rows[-1]["steps"] - start["steps"]) / (rows[-1]["seconds"] - start["seconds"])
    verdict, result = Outcome.of_rate(rate, "samples/s", _PPO_TARGET)
    returns = [row["mean_return"] for row in rows if "mean_return" in row] or [float("nan")]
    return Outcome(verdict, f"{result}; {weights:,} weights, return {returns[-1]:.0f}")


def minirts_is_learned(options: TrialOptions) -> Outcome:
    settings = _settings("minirts", "elf", options, num_eval=options.games(4096))
    with tempfile.TemporaryDirectory() as folder:
        run = train("minirts", out=folder, minutes=options.seconds / 1.5, quiet=True, **settings)
    assert run.evaluation is not None
    wins = run.evaluation["win_rate"]
    is_met = wins > _WIN_TARGET and options.seconds <= 3
    result = f"{wins:.1%} after {run.seconds:.0f} s and {run.steps:,} steps, of 70% in 120 s"
    return Outcome("met" if is_met else "missed", result)


def leaves_equal_the_cpus(options: TrialOptions) -> Outcome:
    """Change the weights under a recorded graph, and see that it changes as the CPU's does.

    The error is a share of that change. A new network's outputs are too alike to tell anything.
    """
    with _searching(options, options.games(100)) as (context, policy):
        batch = context.wait()
        before = policy.value_leaves(batch)
        exact = _go_policy(context.params, options.seed, "cpu", "float32")
        noise = torch.Generator().manual_seed(options.seed)
        for weights in exact.network.parameters():
            weights.detach().add_(torch.randn(weights.shape, generator=noise), alpha=_NOISE)
        policy.network.load_state_dict(exact.network.state_dict())
        after, expected = policy.value_leaves(batch), exact.value_leaves(batch)
    shares = [
        after[key].cpu().dist(one) / before[key].cpu().dist(one) for key, one in expected.items()
    ]
    share = float(torch.stack(shares).max())
    result = f"{batch.size} leaves, off by {share:.1%} of what new weights changed"
    return Outcome.of_check(None if share <= _BFLOAT16_SHARE else result, result)


def search_speed(options: TrialOptions) -> Outcome:
    with _searching(options, options.games(2048)) as (context, _):
        counters = context.stats.groups["leaves"]
        before, began = counters.rows, time.perf_counter()
        while counters.rows == before or time.perf_counter() - began < options.seconds:
            context.run()
        rate = (counters.rows - before) / (time.perf_counter() - began)
    return Outcome.of_rate(rate, f"leaves/s in batches of {counters.rows // counters.batches}")


@contextlib.contextmanager
def _searching(options: TrialOptions, games: int) -> Iterator[tuple[GameContext, Policy]]:
    """Yield searches of 9 x 9 Go that are under way, and the policy that values their leaves."""
    game = make("go", size=9, players="type=AI_MCTS,leaves=network,simulations=16")
    groups = {"leaves": Group(batchsize=2**14, reply=["pi", "V"])}
    with GameContext(game, groups, num_games=games, device=options.device) as context:
        policy = _go_policy(context.params, options.seed, options.device, "auto")
        policy.use_graphs()
        context.reg_callback("leaves", policy.value_leaves)
        for _ in range(4):
            context.run()
        yield context, policy


def _go_policy(params: Params, seed: int, device: str, precision: Precision) -> Policy:
    """Its network has the size of the GPU recipe's."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = ResNet(params, ResNet.Options(channels=128, blocks=6, precision=precision))
    return Policy(Network(model, params).to(device), MaskedSampler(), seed=0)


def _settings(game: str, model: str, options: TrialOptions, **changes: int) -> dict[str, Any]:
    usual = recipe({"game": game, "model": model, "method": "ppo", "device": "cuda"})
    sizes = {"num_games": options.games(usual["num_games"]), "num_eval": 0, "seed": options.seed}
    return {"model": model, "device": options.device, "games_on": "cuda", **sizes, **changes}


def _gap(one: dict[str, torch.Tensor], other: dict[str, torch.Tensor]) -> float:
    """Return the largest difference of `pi` or `V`, relative where they exceed 1."""
    pairs = [(one[key].cpu(), other[key].cpu()) for key in ("pi", "V")]
    return float(
        torch.stack([((a - b).abs() / b.abs().clamp(min=1)).max() for a, b in pairs]).max()
    )
