"""Passes over a batch of windows, in shuffled minibatches."""

import math
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.common.errors import PlayoutError
from playout.learn.network import Network, each, in_eval_mode


def trained_rows(network: Network, batch: Mapping[str, Any]) -> dict[str, Any]:
    """Return rows 0 to T - 2 of `a`, and of what `network.unroll` reads."""
    return each(_played(network, batch), lambda part: part[:-1])


def current_replies(network: Network, batch: Mapping[str, Any], most: int) -> tuple[Tensor, Tensor]:
    """Return the [T, B] log-probabilities and values that the network would reply with now."""
    rows, step = _played(network, batch), max(most // len(batch["a"]), 1)
    log_probs, values = [], []
    with in_eval_mode(network):
        for first in range(0, batch["a"].shape[1], step):
            part = each(rows, itemgetter(np.s_[:, first : first + step]))
            policy, value = network.unroll(part)
            log_probs.append(policy.log_prob(part["a"]))
            values.append(value)
    return torch.cat(log_probs, 1), torch.cat(values, 1)


def shuffled(
    network: Network, rows: Mapping[str, Any], epochs: int, most: int, generator: torch.Generator
) -> Iterator[Any]:
    """Deal [T, B, ...] rows out at most `most` at a time: singly, or with memory as windows."""
    if network.extras.recurrent:
        return shuffled_windows(rows, epochs, max(most // len(rows["a"]), 1), generator)
    return _deal(each(rows, lambda part: part.flatten(0, 1)), 0, epochs, most, generator)


def shuffled_windows(
    rows: Mapping[str, Any], epochs: int, most: int, generator: torch.Generator
) -> Iterator[Any]:
    """Deal [T, B, ...] rows out, at most `most` whole windows at a time."""
    return _deal(rows, 1, epochs, most, generator)


def windows_in(minibatch: int, batch: Mapping[str, Any]) -> int:
    """Return how many of the batch's windows a minibatch holds. Their last rows do not count."""
    return max(minibatch // (len(batch["a"]) - 1), 1)


def check_whole_windows(minibatch: int, T: int, reason: str) -> None:
    if minibatch < T - 1:
        raise PlayoutError(
            f"minibatch={minibatch} and T={T} do not go together: with {reason}, a minibatch "
            "holds whole windows of T - 1 rows."
        )


def _played(network: Network, batch: Mapping[str, Any]) -> dict[str, Any]:
    return {key: batch[key] for key in ("s", "legal", "a", *network.extras.unroll_inputs)}


def _deal(
    rows: Mapping[str, Any], axis: int, epochs: int, most: int, generator: torch.Generator
) -> Iterator[Any]:
    count, device = rows["a"].shape[axis], rows["a"].device
    for _ in range(epochs):
        order = torch.randperm(count, generator=generator, device=device)
        for chosen in order.tensor_split(math.ceil(count / most)):
            yield each(rows, lambda part: part.index_select(axis, chosen))  # noqa: B023
