"""AlphaZero (Silver et al., 2018): the policy learns the search's choice, the value the result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from playout.common.options import Count, NonNegative, Options
from playout.learn.distributions import Categorical
from playout.learn.network import Network, minibatches


@dataclass(frozen=True, kw_only=True)
class AlphaZero(Options):
    """Learning from self-play with search."""

    minibatch: Count = 128
    """The most rows in one optimiser step."""
    value_weight: NonNegative = 1.0
    """Weight of the squared value error."""

    experience = "self_play"
    inputs = ("legal", "search_policy", "outcome")

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        for rows in minibatches(batch, self.minibatch):
            policy, value = network(rows["s"], rows["legal"])
            assert isinstance(policy, Categorical)
            policy_loss = -(rows["search_policy"] * policy.log_pi).sum(-1).mean()
            value_loss = ((value - rows["outcome"]) / network.value_scale).square().mean()
            yield {
                "loss": policy_loss + self.value_weight * value_loss,
                "policy_loss": policy_loss,
                "value_loss": value_loss,
                "entropy": policy.entropy().mean(),
            }
        network.track_returns(batch["outcome"])
