"""V-trace (Espeholt et al., 2018): an actor-critic for rows that another policy played."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.options import Count, Fraction, NonNegative, Options
from playout.learn.extras import Needs
from playout.learn.methods.passes import check_whole_windows, shuffled_windows, windows_in
from playout.learn.methods.returns import WINDOW_KEYS, ends_in, next_values, vtrace
from playout.learn.network import Network


@dataclass(frozen=True, kw_only=True)
class VTrace(Options):
    """An actor-critic that corrects for the lag of the acting network."""

    discount: Fraction = 0.99
    """The worth of a reward that comes one decision later."""
    ratio_clamp: NonNegative = 1.0
    """The largest importance ratio, the paper's rho-bar. It decides whose values are learned."""
    trace_clamp: NonNegative = 1.0
    """The largest ratio in a trace, the paper's c-bar."""
    trace_lambda: Fraction = 0.95
    """A further factor in each step of a trace."""
    epochs: Count = 1
    """Passes over each batch."""
    minibatch: Count = 1024
    """The most rows in one optimiser step, which takes whole windows."""
    entropy_ratio: NonNegative = 0.01
    """Weight of the entropy bonus."""
    value_weight: NonNegative = 0.5
    """Weight of the squared value error."""

    inputs = WINDOW_KEYS
    needs = Needs(unrolls=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ratio_clamp:
            raise PlayoutError("With ratio_clamp=0, vtrace has nothing to learn from.")
        if self.trace_clamp > self.ratio_clamp:
            raise PlayoutError(
                f"trace_clamp={self.trace_clamp} and ratio_clamp={self.ratio_clamp} do not go "
                "together: V-trace converges only if the first is at most the second."
            )

    def check_run(self, params: Params, options: Mapping[str, Any]) -> None:
        check_whole_windows(self.minibatch, options["T"], "vtrace")

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator
    ) -> Iterator[Mapping[str, Tensor]]:
        most, all_targets = windows_in(self.minibatch, batch), []
        for windows in shuffled_windows(batch, self.epochs, most, generator):
            terms, targets = self._loss(network, windows)
            all_targets.append(targets)
            yield terms
        network.track_returns(torch.cat(all_targets, 1))

    def _loss(self, network: Network, batch: Mapping[str, Any]) -> tuple[dict[str, Tensor], Tensor]:
        """Targets are worked out for each step, as the steps before it have moved the policy."""
        policy, values = network.unroll(batch)
        log_prob, value = policy.log_prob(batch["a"])[:-1], values[:-1]
        behaviour = network.behaviour(batch["pi"]).log_prob(batch["a"])[:-1]
        # Of the whole action: to clamp each choice's own ratio would bias the trace.
        ratio = (log_prob.detach() - behaviour).exp()
        rho = ratio.clamp(max=self.ratio_clamp)
        targets, advantage = vtrace(
            batch["r"][:-1],
            value.detach(),
            next_values(network, batch, values),
            ends_in(batch),
            rho=rho,
            trace=self.trace_lambda * ratio.clamp(max=self.trace_clamp),
            discount=self.discount,
        )
        policy_loss = -(advantage / network.value_scale * log_prob).mean()
        value_loss = ((value - targets) / network.value_scale).square().mean()
        entropy = policy.entropy()[:-1].mean()
        return {
            "loss": policy_loss + self.value_weight * value_loss - self.entropy_ratio * entropy,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "rho": rho.mean(),
        }, targets
