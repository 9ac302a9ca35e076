"""ELF's actor-critic: one step for each window, corrected by a clamped importance ratio."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from playout.common.options import Fraction, NonNegative, Options
from playout.learn.distributions import Categorical
from playout.learn.extras import Needs
from playout.learn.methods.returns import WINDOW_KEYS, window_returns
from playout.learn.network import Network


def policy_gradient(
    log_prob: Tensor, behaviour: Tensor, advantage: Tensor, *, ratio_clamp: float, min_prob: float
) -> Tensor:
    """Return the [...] losses -rho * advantage * log(pi + min_prob).

    Args:
        log_prob: [..., choices] under the network. Each choice's ratio is clamped on its own.
        behaviour: [..., choices] the log-probabilities that the action was really drawn with.
        advantage: [...].
    """
    ratio = (log_prob.detach() - behaviour).exp().clamp(max=ratio_clamp).prod(-1)
    floored = torch.logaddexp(log_prob, log_prob.new_tensor(min_prob).log())
    return -ratio * advantage.detach() * floored.sum(-1)


@dataclass(frozen=True, kw_only=True)
class ActorCritic(Options):
    """ELF's actor-critic. Losses are means over the batch, summed over time."""

    discount: Fraction = 0.99
    """The worth of a reward that comes one decision later."""
    entropy_ratio: NonNegative = 0.01
    """Weight of the entropy bonus."""
    ratio_clamp: NonNegative = 10.0
    """The largest importance ratio."""
    min_prob: Fraction = 1e-6
    """Added to probabilities inside logarithms."""

    inputs = WINDOW_KEYS
    needs = Needs(unrolls=True)

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        policy, values = network.unroll(batch)
        returns = window_returns(network, batch, values, discount=self.discount, trace=1.0)
        value, scale = values[:-1], network.value_scale
        policy_loss = policy_gradient(
            policy.log_probs(batch["a"])[:-1],
            network.behaviour(batch["pi"]).log_probs(batch["a"])[:-1],
            (returns - value) / scale,
            ratio_clamp=self.ratio_clamp,
            min_prob=self.min_prob,
        )
        value_loss = smooth_l1_loss(value / scale, returns / scale, reduction="none")
        entropy = policy.entropy()
        if isinstance(policy, Categorical) and self.min_prob:
            entropy = -(policy.pi * (policy.pi + self.min_prob).log()).sum(-1)
        loss = policy_loss + value_loss - self.entropy_ratio * entropy[:-1]
        yield {
            "loss": loss.mean(1).sum(),
            "policy_loss": policy_loss.mean(),
            "value_loss": value_loss.mean(),
            "entropy": entropy[:-1].mean(),
        }
        network.track_returns(returns)
