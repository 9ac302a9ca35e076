"""Returns and advantages over a window. Rows 0 to T - 2 are trained on; row T - 1 gives a value."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from playout.learn.network import Network, each

WINDOW_KEYS = ("s", "legal", "a", "pi", "r", "terminal", "truncated", "final_s")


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


@torch.no_grad()
def window_returns(
    network: Network, batch: Mapping[str, Any], values: Tensor, *, discount: float, trace: float
) -> Tensor:
    """Return the [T - 1, B] targets for a window whose states have the [T, B] `values`.

    An episode that a limit cut short is valued by its last observation, not as if it had ended.
    """
    terminal, truncated = batch["terminal"][:-1], batch["truncated"][:-1]
    next_value = values[1:].masked_fill(terminal, 0.0)
    cut_short = truncated & ~terminal
    if cut_short.any():
        was_training = network.training
        final_s = each(batch["final_s"], lambda part: part[:-1][cut_short])
        # These are few, and batch norm must not take its statistics from them.
        next_value[cut_short] = network.eval()(final_s, batch["legal"][:-1][cut_short]).value
        network.train(was_training)
    ended = terminal | truncated
    return lambda_returns(batch["r"][:-1], next_value, ended, discount=discount, trace=trace)
