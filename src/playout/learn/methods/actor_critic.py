"""ELF's actor-critic: one step for each window, corrected by a clamped importance ratio."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.options import Fraction, NonNegative, Options
from playout.games.layout import Discrete
from playout.learn.distributions import Categorical, Distribution
from playout.learn.extras import Needs
from playout.learn.methods import forward
from playout.learn.methods.returns import WINDOW_KEYS, ends_in, window_returns
from playout.learn.network import Network

_LEAST_ROWS = {"h_smooth": 2, "h_match_policy": 3, "h_match_action": 3}
"""The switches that train a forward model, and the T that each needs."""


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
    return -ratio * advantage.detach() * floored(log_prob, min_prob).sum(-1)


def floored(log_prob: Tensor, min_prob: float) -> Tensor:
    return torch.logaddexp(log_prob, log_prob.new_full((), min_prob).log())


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
    fixed_policy: bool = False
    """Leave out the actor-critic loss, so that only the switches below are learned."""
    h_smooth: bool = False
    """Train a forward model to predict the next latent state."""
    contrastive_V: bool = False
    """With h_smooth, value its prediction for the action taken above that for another."""
    h_match_policy: bool = False
    """Train a forward model whose rolled-on latent states give the policy of the real ones."""
    h_match_action: bool = False
    """Train a forward model whose rolled-on latent states give the actions that were taken."""

    inputs = WINDOW_KEYS

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.contrastive_V and not self.h_smooth:
            raise PlayoutError("contrastive_V needs h_smooth, whose predictions it compares.")
        if self.h_match_policy and self.h_match_action:
            raise PlayoutError("h_match_policy and h_match_action do not go together: choose one.")
        if self.fixed_policy and not self._switches:
            raise PlayoutError(
                "fixed_policy leaves nothing to learn without h_smooth, h_match_policy or "
                "h_match_action."
            )

    @property
    def needs(self) -> Needs:
        has_model = bool(self._switches)
        return Needs(unrolls=True, forward_model=has_model, fixed_trunk=self.fixed_policy)

    @property
    def _switches(self) -> list[str]:
        return [name for name in _LEAST_ROWS if getattr(self, name)]

    def check_run(self, params: Params, options: Mapping[str, Any]) -> None:
        for name in self._switches:
            forward.check_forward_run(options, name, _LEAST_ROWS[name])
        if self.contrastive_V and not isinstance(params.action, Discrete):
            raise PlayoutError(
                "contrastive_V and continuous actions do not go together: it draws another action "
                "from a finite choice."
            )

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.fixed_policy):
            latent = network.encode(batch["s"], batch["legal"]) if self._switches else None
            policy, values = (
                network.unroll(batch) if latent is None else network.decide(latent, batch["legal"])
            )
        returns = window_returns(network, batch, values, discount=self.discount, trace=1.0)
        terms = {} if self.fixed_policy else self._own(network, batch, policy, values, returns)
        if latent is not None:
            added = self._one_step(network, batch, latent, returns, generator)
            added |= self._matching(network, batch, latent, policy)
            terms |= added | {"loss": sum(added.values(), terms.get("loss", latent.new_zeros(())))}
        yield terms
        if self.contrastive_V or not self.fixed_policy:
            network.track_returns(returns)

    def _own(
        self,
        network: Network,
        batch: Mapping[str, Any],
        policy: Distribution,
        values: Tensor,
        returns: Tensor,
    ) -> dict[str, Tensor]:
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
        return {
            "loss": loss.mean(1).sum(),
            "policy_loss": policy_loss.mean(),
            "value_loss": value_loss.mean(),
            "entropy": entropy[:-1].mean(),
        }

    def _one_step(
        self,
        network: Network,
        batch: Mapping[str, Any],
        latent: Tensor,
        returns: Tensor,
        generator: torch.Generator,
    ) -> dict[str, Tensor]:
        if not self.h_smooth:
            return {}
        before, action, legal = latent[:-1].detach(), batch["a"][:-1], batch["legal"][:-1]
        taken = network.imagine(before, action)
        errors = forward.mismatch(taken, latent[1:])
        terms = {"h_smooth_loss": forward.over_time(errors, ~ends_in(batch))}
        if self.contrastive_V:
            choices = network.params.action
            assert isinstance(choices, Discrete)
            other, differs = forward.other_actions(choices, action, legal, generator)
            terms["contrastive_V_loss"] = forward.contrastive_loss(
                network, taken, network.imagine(before, other), legal, returns, differs
            )
        return terms

    def _matching(
        self, network: Network, batch: Mapping[str, Any], latent: Tensor, policy: Distribution
    ) -> dict[str, Tensor]:
        if not (self.h_match_policy or self.h_match_action):
            return {}
        imagined, counts = forward.rolled_policy(network, latent[0], batch)
        if self.h_match_policy:
            errors = forward.mismatch(imagined.pi, policy.pi[1:-1])
        else:
            errors = -floored(imagined.log_probs(batch["a"][1:-1]), self.min_prob).sum(-1)
        return {"h_match_loss": forward.over_time(errors, counts)}
