"""What the learners do together through `torch.distributed`: gloo on CPUs, NCCL on GPUs."""

import contextlib
import datetime
import os
import sys
from collections.abc import Iterator, Sequence

import psutil
import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from playout.common.errors import PlayoutError
from playout.pools.ray.connection import ray

Gradients = Sequence[Tensor | None]


class Broken(Exception):
    """A learner has left the group, or cannot be reached."""


def join(
    rank: int,
    address: str,
    port: int,
    size: int,
    seconds: float,
    *,
    device: torch.device,
    listener: int | None = None,
) -> None:
    if dist.is_initialized():
        raise PlayoutError("learners needs torch.distributed, which this process already uses.")
    timeout, hook = datetime.timedelta(seconds=seconds), sys.excepthook
    # Gloo would go by the host's name, which often stands for another address than Ray's.
    variable, own = "GLOO_SOCKET_IFNAME", ray.util.get_node_ip_address()
    interfaces = psutil.net_if_addrs().items()
    names = [name for name, entries in interfaces if own in (one.address for one in entries)]
    with contextlib.ExitStack() as undo, _reporting_a_break():
        if names and variable not in os.environ:
            os.environ[variable] = names[0]
            undo.callback(os.environ.pop, variable)
        undo.callback(setattr, sys, "excepthook", hook)  # PyTorch puts the rank before each line.
        store = TCPStore(address, port, size, rank == 0, timeout, master_listen_fd=listener)
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timeout)


def leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


def trained_weights(network: torch.nn.Module) -> list[Tensor]:
    return [weights for weights in network.parameters() if weights.requires_grad]


def gradients_of(loss: Tensor, weights: Sequence[Tensor]) -> Gradients:
    return torch.autograd.grad(loss, weights, allow_unused=True)


def summed(
    weights: Sequence[Tensor], gradients: Gradients | None, rows: int, *, goes_on: bool = False
) -> Gradients | None:
    """Return the mean of all learners' gradients, each weighed by its rows; None once all is done.

    Args:
        gradients: None from a learner whose share is used up.
        goes_on: True from the first learner, for as long as its own share lasts.
    """
    own = gradients or [None] * len(weights)
    parts = [
        one.new_zeros(one.numel()) if gradient is None else gradient.flatten() * rows
        for one, gradient in zip(weights, own, strict=True)
    ]
    is_used = [gradient is not None for gradient in own]
    flat = torch.cat([*parts, parts[0].new_tensor([*is_used, rows * any(is_used), goes_on])])
    with _reporting_a_break():
        dist.all_reduce(flat)
    *sums, counts = flat.split([*map(len, parts), len(parts) + 2])
    *users, all_rows, goes_on = counts.tolist()
    means = [
        total.view(one.shape) / all_rows if is_used_by else None
        for one, total, is_used_by in zip(weights, sums, users, strict=True)
    ]
    return means if goes_on else None


@torch.no_grad()
def broadcast(weights: Sequence[Tensor]) -> None:
    """Give every learner the weights of the first."""
    flat = torch.cat([one.flatten() for one in weights])
    with _reporting_a_break():
        dist.broadcast(flat, 0)
    if dist.get_rank():
        for one, values in zip(weights, flat.split([one.numel() for one in weights]), strict=True):
            one.copy_(values.view(one.shape))


@contextlib.contextmanager
def _reporting_a_break() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise Broken(str(error)) from error
