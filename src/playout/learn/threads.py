"""PyTorch's thread count, which is global, set for a while."""

import contextlib
from collections.abc import Iterator

import torch

from playout.pools.pool import usable_cores

_MOST_BY_DEFAULT = 8
_SMALL_NETWORK = 1_000_000
"""Multiplications for one row. Below this a second thread only takes a core from the games."""
_SMALL_STEP = 4_000_000
"""Multiplications for all rows of a step. Below this, to wake a thread costs what it saves."""


@contextlib.contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or min(usable_cores(), _MOST_BY_DEFAULT))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def learning_threads(network: torch.nn.Module, rows: int, *, beside_workers: bool) -> int:
    """Return the usual threads for steps of `rows`; fewer if Ray's actors share the cores."""
    if not _has_convolutions(network) and rows * _size(network) < _SMALL_STEP:
        return 1
    return min(max(usable_cores() // (1 + beside_workers), 1), _MOST_BY_DEFAULT)


def acting_threads(network: torch.nn.Module, count: int | None) -> int | None:
    """Return the threads for a network that acts while games simulate."""
    return count if _has_convolutions(network) or _size(network) > _SMALL_NETWORK else 1


def _has_convolutions(network: torch.nn.Module) -> bool:
    return any(weights.dim() > 2 for weights in network.parameters())


def _size(network: torch.nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())
