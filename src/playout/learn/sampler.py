"""The sampler protocol, and the sampler that is used unless you name another."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from playout.common.errors import PlayoutError
from playout.common.options import Fraction, Options
from playout.learn.distributions import Categorical, Distribution


class Sampler(Protocol):
    """A frozen dataclass, whose fields become flags."""

    def sample(
        self, policy: Distribution, legal: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return `a`, and as `pi` the distribution that it was really drawn from."""


@dataclass(frozen=True, kw_only=True)
class MaskedSampler(Options):
    """Draw a legal action from the policy."""

    greedy: bool = False
    """Take the likeliest action."""
    epsilon: Fraction = 0.0
    """The chance of a uniformly random legal action instead."""

    NOT_FOR_SEARCH = (
        "greedy and epsilon do not act on a search; see mcts_pick_method, mcts_epsilon."
    )

    def sample(
        self, policy: Distribution, legal: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        if self.greedy:
            policy = policy.greedy()
        if self.epsilon:
            if not isinstance(policy, Categorical):
                raise PlayoutError("epsilon is for discrete actions; this game's are continuous.")
            policy = policy.mixed_with_uniform(self.epsilon, legal)
        return policy.sample(generator), policy.pi
