"""Returns and advantages over a window. Rows 0 to T - 2 are trained on; row T - 1 gives a value."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from playout.batching import alarms
from playout.learn.extras import HIDDEN
from playout.learn.network import Network, each, in_eval_mode

WINDOW_KEYS = ("s", "legal", "a", "pi", "r", "terminal", "truncated", "final_s")
LAG = "lag"
"""Only windows of remote actors have this key: the updates since each row's weights."""


def lambda_returns(
    reward: Tensor, next_value: Tensor, ended: Tensor, *, discount: float, trace: float
) -> Tensor:
    """Return the [T, B] lambda-returns; with `trace` 1 they are discounted sums of rewards.

    Args:
        reward: [T, B] earned by each row's action.
        next_value: [T, B] the value of where that action led: 0 after a true ending.
        ended: [T, B] bool, whether the next row belongs to another episode.
    """
    carry = discount * trace * ~ended
    returns = reward + (discount - carry) * next_value
    following = next_value[-1]
    for row in reversed(range(len(returns))):
        following = returns[row].addcmul_(carry[row], following)
    return returns


def n_step_returns(
    reward: Tensor, next_value: Tensor, ended: Tensor, *, discount: float, steps: int
) -> Tensor:
    """Return the [T, B] returns over `steps` rewards, or as many as the episode and window hold."""
    following = next_value
    for _ in range(steps):
        returns = reward + discount * following
        following = torch.where(ended, next_value, torch.cat([returns[1:], next_value[-1:]]))
    return returns


def vtrace(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    ended: Tensor,
    *,
    rho: Tensor,
    trace: Tensor,
    discount: float,
) -> tuple[Tensor, Tensor]:
    """Return the [T, B] value targets, and the weighted advantages of the policy gradient.

    Args:
        next_value: [T, B] the value of where each action led: 0 after a true ending.
        ended: [T, B] bool, whether the next row belongs to another episode.
        rho: [T, B] the clamped importance ratios, which weigh each row's own error.
        trace: [T, B] the paper's c, which weighs the errors that follow a row.
    """
    surprise, carry = reward + discount * next_value - value, discount * ~ended
    later = torch.zeros_like(value)  # The next row's target less its value, discounted.
    for row in reversed(range(1, len(value))):
        later[row - 1] = carry[row - 1] * (rho[row] * surprise[row] + trace[row] * later[row])
    return value + rho * surprise + trace * later, rho * (surprise + later)


def ends_in(batch: Mapping[str, Any]) -> Tensor:
    """Return [T - 1, B] bool: whether the next row belongs to another episode."""
    return batch["terminal"][:-1] | batch["truncated"][:-1]


@torch.no_grad()
def next_values(network: Network, batch: Mapping[str, Any], values: Tensor) -> Tensor:
    """Return the [T - 1, B] values of where each action led, given the [T, B] `values` of rows.

    An episode that a limit cut short is valued by its last observation, not as if it had ended.
    """
    terminal = batch["terminal"][:-1]
    next_value = values[1:].masked_fill(terminal, 0.0)
    cut_short = batch["truncated"][:-1] & ~terminal
    values_all = alarms.are_deferred() and not network.extras.recurrent
    if values_all or cut_short.any():
        with in_eval_mode(network):  # These are few: batch norm must not take statistics from them.
            if values_all:  # To learn which rows they are, the host would have to wait.
                next_value = torch.where(cut_short, _all_final_values(network, batch), next_value)
            else:
                next_value[cut_short] = _final_values(network, batch, cut_short)
    return next_value


@torch.no_grad()
def window_returns(
    network: Network, batch: Mapping[str, Any], values: Tensor, *, discount: float, trace: float
) -> Tensor:
    """Return the [T - 1, B] lambda-returns of a window whose states have the [T, B] `values`."""
    next_value, ended = next_values(network, batch, values), ends_in(batch)
    return lambda_returns(batch["r"][:-1], next_value, ended, discount=discount, trace=trace)


def _all_final_values(network: Network, batch: Mapping[str, Any]) -> Tensor:
    """Where no episode ended, the value is of zeros and means nothing."""
    with alarms.Alarms().deferring():  # Nor does it matter if zeros are no valid observation.
        return network(*each((batch["final_s"], batch["legal"]), lambda part: part[:-1])).value


def _final_values(network: Network, batch: Mapping[str, Any], rows: Tensor) -> Tensor:
    """Value the observations that `rows` ended on, with the memory that their episodes left."""
    final_s, legal = each((batch["final_s"], batch["legal"]), lambda part: part[:-1][rows])
    if not network.extras.recurrent:
        return network(final_s, legal).value
    chosen = rows.any(0)
    past = (batch["s"], batch["legal"], batch[HIDDEN], batch["seq"])
    s, masks, hidden, seq = each(past, lambda part: part[:-1, chosen])
    states = network.recall(s, masks, hidden[0], seq == 0)[1][rows[:, chosen]]
    return network.recall(final_s, legal, states, rows.new_zeros(1, len(states)))[0].value
