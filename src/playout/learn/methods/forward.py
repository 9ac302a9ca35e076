"""The losses of a forward model, and the method that trains nothing else.

Each is a mean over the batch and over a latent state's numbers, summed over time. Arguments are
[T, B, ...] windows; `ended` is [T - 1, B] and says where the next row is of another episode.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.options import Options
from playout.games.layout import Discrete
from playout.learn.distributions import Categorical, Distribution
from playout.learn.extras import Needs
from playout.learn.methods.returns import ends_in
from playout.learn.network import Network

Step = Callable[[Tensor, Tensor], Tensor]
"""From latent states and actions to the next latent states."""


def mismatch(predicted: Tensor, actual: Tensor) -> Tensor:
    """Return the Huber loss over the last dimension. No gradient reaches `actual`."""
    return smooth_l1_loss(predicted, actual.detach(), reduction="none").mean(-1)


def over_time(losses: Tensor, counts: Tensor) -> Tensor:
    return torch.where(counts, losses, 0.0).mean(1).sum()


def rollout_loss(step: Step, latent: Tensor, action: Tensor, ended: Tensor) -> Tensor:
    """Roll on from every row, and compare with each later one of its episode, up to row T - 2."""
    last = len(latent) - 2
    rolled, goes_on, total = latent.detach(), torch.ones_like(ended), latent.new_zeros(())
    for depth in range(1, last + 1):
        taken = slice(depth - 1, last)
        rolled = step(rolled[: last + 1 - depth], action[taken])
        goes_on = goes_on[: last + 1 - depth] & ~ended[taken]
        total = total + over_time(mismatch(rolled, latent[depth : last + 1]), goes_on)
    return total


def rolled_policy(
    network: Network, first: Tensor, batch: Mapping[str, Any]
) -> tuple[Distribution, Tensor]:
    """Return the policy at rows 1 to T - 2 as imagined from the [B, size] latent states of row 0.

    Also return [T - 2, B] bool: whether those rows are still of row 0's episode.
    """
    rolled = [first]
    for action in batch["a"][:-2]:
        rolled.append(network.imagine(rolled[-1], action))
    with _frozen(network.model):  # The heads as they are now, which must not learn from this.
        policy = network.decide(torch.stack(rolled[1:]), batch["legal"][1:-1]).policy
    return policy, ends_in(batch)[:-1].cumsum(0) == 0


def contrastive_loss(
    network: Network, taken: Tensor, other: Tensor, legal: Tensor, returns: Tensor, differs: Tensor
) -> Tensor:
    """Teach the value head that the action taken leads to `returns`, and another to no more.

    Args:
        taken, other: [T - 1, B, size] the latent states that the two actions are said to lead to.
        differs: [T - 1, B] bool, false where there was no other action.
    """
    unit = network.value_scale
    value, rival = (network.decide(one.detach(), legal).value / unit for one in (taken, other))
    matched = smooth_l1_loss(value, returns / unit, reduction="none")
    return over_time((rival - value).relu(), differs) + matched.mean(1).sum()


def other_actions(
    choices: Discrete, action: Tensor, legal: Tensor, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Draw uniformly from the other legal actions. Also return where there was one to draw."""
    uniform = Categorical.from_logits(choices, torch.zeros_like(legal, dtype=torch.float), legal)
    differs, other = legal.sum(-1) > len(choices.sizes), action.clone()
    while (again := (other == action).reshape(*differs.shape, -1).all(-1) & differs).any():
        other[again] = Categorical(choices, uniform.log_pi[again]).sample(generator)
    return other, differs


def check_forward_run(options: Mapping[str, Any], name: str, least_rows: int) -> None:
    if options["recurrent"]:
        raise PlayoutError(
            f"recurrent and {name} do not go together: a forward model steps the latent state of "
            "one observation, without memory."
        )
    if options["T"] < least_rows:
        raise PlayoutError(
            f"{name} and T={options['T']} do not go together: it needs T of at least {least_rows}."
        )


@dataclass(frozen=True, kw_only=True)
class Forward(Options):
    """Train only a forward model, while the policy, usually from --load, plays on as it is."""

    inputs = ("s", "legal", "a", "terminal", "truncated")
    needs = Needs(forward_model=True, fixed_trunk=True)

    def check_run(self, params: Params, options: Mapping[str, Any]) -> None:
        check_forward_run(options, "the method forward", least_rows=3)

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        with torch.no_grad():
            window = (network.encode(batch["s"], batch["legal"]), batch["a"], ends_in(batch))
            no_change = rollout_loss(lambda latent, action: latent, *window)
        yield {"loss": rollout_loss(network.imagine, *window), "no_change_loss": no_change}


@contextlib.contextmanager
def _frozen(module: nn.Module) -> Iterator[None]:
    learning = [weights for weights in module.parameters() if weights.requires_grad]
    try:
        for weights in learning:
            weights.requires_grad_(False)
        yield
    finally:
        for weights in learning:
            weights.requires_grad_(True)
