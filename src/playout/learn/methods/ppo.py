"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.common.options import Count, Fraction, NonNegative, Options
from playout.learn.extras import Needs
from playout.learn.methods.passes import (
    check_whole_windows,
    current_replies,
    shuffled,
    shuffled_windows,
    trained_rows,
    windows_in,
)
from playout.learn.methods.returns import (
    LAG,
    WINDOW_KEYS,
    ends_in,
    next_values,
    vtrace,
    window_returns,
)
from playout.learn.network import Network

_ROWS_WITHOUT_GRADIENTS = 2048
_LEAST_RHO = 1e-3  # Dividing by less would magnify rounding, in rows that hardly count.


def clipped_surrogate(ratio: Tensor, advantage: Tensor, *, clip: float) -> Tensor:
    """Return the [N] policy losses, for [N] ratios of new to old probability."""
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


@dataclass(frozen=True, kw_only=True)
class PPO(Options):
    """Proximal policy optimisation."""

    discount: Fraction = 0.99
    """The worth of a reward that comes one decision later."""
    gae_lambda: Fraction = 0.95
    """How far advantages look ahead: from one decision (0) to the window's end (1)."""
    clip: NonNegative = 0.2
    """The probability ratio is clipped this far from 1."""
    epochs: Count = 2
    """Passes over each batch."""
    minibatch: Count = 1024
    """The most rows in one optimiser step."""
    entropy_ratio: NonNegative = 0.01
    """Weight of the entropy bonus."""
    value_weight: NonNegative = 0.5
    """Weight of the squared value error."""

    inputs = (*WINDOW_KEYS, "V")
    needs = Needs(unrolls=True)

    def check_run(self, params: Params, options: Mapping[str, Any]) -> None:
        if options["recurrent"]:
            check_whole_windows(self.minibatch, options["T"], "recurrent")

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        if LAG in batch and self.epochs == 1:
            yield from self._late_in_one_pass(network, batch, generator)
            return
        old_log_prob = _drawn_with(network, batch)
        if LAG in batch:
            old_log_prob, returns, advantage = self._caught_up(network, batch, old_log_prob)
        else:
            returns = window_returns(
                network, batch, batch["V"], discount=self.discount, trace=self.gae_lambda
            )
            advantage = returns - batch["V"][:-1]
        rows = trained_rows(network, batch) | _aims(old_log_prob, returns, advantage)
        for part in shuffled(network, rows, self.epochs, self.minibatch, generator):
            policy, value = network.unroll(part)
            yield self._loss(network, policy.log_prob(part["a"]), policy.entropy(), value, part)
        network.track_returns(returns)

    @torch.no_grad()
    def _caught_up(
        self, network: Network, batch: Mapping[str, Any], behaviour: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the current log-probabilities, and V-trace's returns and advantages.

        With current weights those are the usual lambda-returns and their advantages.
        The ratio is then clipped around the learner's policy, and not around an actor's older one.
        """
        log_prob, values = current_replies(
            network, batch, max(self.minibatch, _ROWS_WITHOUT_GRADIENTS)
        )
        returns, _ = self._vtrace(network, batch, log_prob[:-1] - behaviour, values)
        return log_prob[:-1], returns, returns - values[:-1]

    def _late_in_one_pass(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        """Take V-trace from each step's own evaluation, as a pass before it would add half again.

        The ratio is clipped around the actor's policy, so it is what weighs a row's advantage.
        """
        most, all_returns = windows_in(self.minibatch, batch), []
        for windows in shuffled_windows(batch, 1, most, generator):
            policy, values = network.unroll(windows)
            log_prob, behaviour = policy.log_prob(windows["a"])[:-1], _drawn_with(network, windows)
            returns, rho = self._vtrace(network, windows, log_prob - behaviour, values)
            advantage = (returns - values[:-1].detach()) / rho.clamp(min=_LEAST_RHO)
            aims = _aims(behaviour, returns, advantage)
            all_returns.append(returns)
            yield self._loss(network, log_prob, policy.entropy()[:-1], values[:-1], aims)
        network.track_returns(torch.cat(all_returns, 1))

    @torch.no_grad()
    def _vtrace(
        self, network: Network, batch: Mapping[str, Any], log_ratio: Tensor, values: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the [T - 1, B] value targets, and the clamped ratios that they were made with."""
        rho = log_ratio.exp().clamp(max=1.0)
        targets, _ = vtrace(
            batch["r"][:-1],
            values[:-1],
            next_values(network, batch, values),
            ends_in(batch),
            rho=rho,
            trace=self.gae_lambda * rho,
            discount=self.discount,
        )
        return targets, rho

    def _loss(
        self,
        network: Network,
        log_prob: Tensor,
        entropies: Tensor,
        value: Tensor,
        aims: Mapping[str, Tensor],
    ) -> Mapping[str, Tensor]:
        log_ratio = log_prob - aims["old_log_prob"]
        ratio = log_ratio.exp()
        policy_loss = clipped_surrogate(ratio, aims["advantage"], clip=self.clip).mean()
        value_loss = ((value - aims["returns"]) / network.value_scale).square().mean()
        entropy = entropies.mean()
        return {
            "loss": policy_loss + self.value_weight * value_loss - self.entropy_ratio * entropy,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "kl": (ratio.detach() - 1 - log_ratio.detach()).mean(),
        }


def _drawn_with(network: Network, batch: Mapping[str, Any]) -> Tensor:
    """Return the [T - 1, B] log-probabilities that the actor gave its actions."""
    return network.behaviour(batch["pi"][:-1]).log_prob(batch["a"][:-1])


def _aims(old_log_prob: Tensor, returns: Tensor, advantage: Tensor) -> dict[str, Tensor]:
    return {
        "old_log_prob": old_log_prob,
        "advantage": (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8),
        "returns": returns,
    }
