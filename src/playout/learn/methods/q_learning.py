"""Q-learning with n-step returns and a target network (Mnih et al., 2016)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.options import Count, Fraction, Options, Range
from playout.games.layout import Discrete
from playout.learn.distributions import Categorical
from playout.learn.extras import Needs
from playout.learn.methods.passes import check_whole_windows, shuffled, trained_rows
from playout.learn.methods.returns import WINDOW_KEYS, ends_in, n_step_returns, next_values
from playout.learn.network import Network, Prediction


def q_values(prediction: Prediction, action: Tensor, behaviour: Tensor, unit: Tensor) -> Tensor:
    """Return Q(s, a): the value, less how far the action's logit falls short of the best legal one.

    So the value is the highest legal Q. That holds for several choices at once, and for the last
    observation of a truncated episode, whose mask is not known.

    Args:
        behaviour: the probabilities that `action` was drawn from. The gradient reaches the logits
            only as their excess over the mean under these. Otherwise a value that is too low for
            all actions would raise each rare action above the best, and the policy would flicker.
    """
    policy = prediction.policy
    assert isinstance(policy, Categorical)
    usual = (behaviour * policy.log_pi).sum(-1)
    excess, best_excess = policy.log_prob(action) - usual, policy.highest_log_prob() - usual
    return prediction.value + unit * (excess - best_excess.detach())


@dataclass(frozen=True, kw_only=True)
class QLearning(Options):
    """Q-learning from the latest windows. It explores by epsilon, and otherwise plays greedily."""

    discount: Fraction = 0.99
    """The worth of a reward that comes one decision later."""
    n_step: Annotated[int, Range(0)] = 5
    """Rewards in a return, before the target network values the rest; 0 is the whole window."""
    target_updates: Count = 2
    """Updates between copies of the learning network to the target network."""
    epochs: Count = 2
    """Passes over each batch."""
    minibatch: Count = 1024
    """The most rows in one optimiser step."""

    inputs = WINDOW_KEYS

    @property
    def needs(self) -> Needs:
        return Needs(unrolls=True, q_values=True, target_updates=self.target_updates)

    def check_run(self, params: Params, options: Mapping[str, Any]) -> None:
        if not isinstance(params.action, Discrete):
            raise PlayoutError(
                "q_learning and continuous actions do not go together: it takes the best of a "
                "finite choice. Use ppo or vtrace."
            )
        if options.get("epsilon") == 0:
            raise PlayoutError("q_learning and epsilon=0 do not go together: it would not explore.")
        if self.n_step >= options["T"]:
            raise PlayoutError(
                f"n_step={self.n_step} and T={options['T']} do not go together: a window holds "
                "only T - 1 rewards."
            )
        if options["recurrent"]:
            check_whole_windows(self.minibatch, options["T"], "recurrent")

    def losses(
        self,
        network: Network,
        batch: Mapping[str, Any],
        generator: torch.Generator,
        *,
        target: Network,
    ) -> Iterator[Mapping[str, Tensor]]:
        with torch.no_grad():
            next_value = next_values(target, batch, target.unroll(batch).value)
        steps, unit = self.n_step or len(next_value), network.value_scale
        returns = n_step_returns(
            batch["r"][:-1], next_value, ends_in(batch), discount=self.discount, steps=steps
        )
        rows = trained_rows(network, batch) | {"returns": returns, "pi": batch["pi"][:-1]}
        for part in shuffled(network, rows, self.epochs, self.minibatch, generator):
            q = q_values(network.unroll(part), part["a"], part["pi"], unit)
            yield {"loss": smooth_l1_loss(q / unit, part["returns"] / unit), "mean_q": q.mean()}
        network.track_returns(returns)
