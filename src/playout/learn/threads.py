"""PyTorch's thread count, which is global, set for a while."""

import contextlib
from collections.abc import Iterator

import torch

from playout.pools.pool import usable_cores

_MOST_BY_DEFAULT = 8
_SMALL_NETWORK = 1_000_000
"""Multiplications for one row. Below this a second thread only takes a core from the games."""


@contextlib.contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or min(usable_cores(), _MOST_BY_DEFAULT))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def beside_workers() -> int:
    """Return the threads for updates while Ray's actors play on the same cores."""
    return min(max(usable_cores() // 2, 1), _MOST_BY_DEFAULT)


def acting_threads(network: torch.nn.Module, count: int | None) -> int | None:
    """Return the threads for a network that acts while games simulate."""
    has_convolutions = any(weights.dim() > 2 for weights in network.parameters())
    size = sum(weights.numel() for weights in network.parameters())
    return count if has_convolutions or size > _SMALL_NETWORK else 1
