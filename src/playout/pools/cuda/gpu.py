"""All that a pool asks of its device."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from playout.common.errors import PlayoutError
from playout.compiler.cuda.binary import Capability, build_for_gpu, require_compiler
from playout.pools.board import Indices
from playout.pools.cuda import transfer

if TYPE_CHECKING:
    from playout.pools.cuda.driver import Kernel

_REMEMBERED_INDICES = 16


class Gpu:
    """Work goes to PyTorch's current stream, so it is in order with the model's and never waits."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._kernels: dict[bytes, Kernel] = {}
        self._indices: dict[tuple[int, ...], tuple[Indices, Tensor]] = {}

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.device)

    @property
    def capability(self) -> Capability:
        return torch.cuda.get_device_capability(self.device)

    @property
    def stream(self) -> int:
        return torch.cuda.current_stream(self.device).cuda_stream

    def load(self, entry: Callable[..., None], example: tuple[Any, ...], title: str) -> "Kernel":
        binary = build_for_gpu(entry, example, self.capability, title)
        from playout.pools.cuda.driver import Kernel

        if binary.cubin not in self._kernels:
            self._kernels[binary.cubin] = Kernel(binary, self.device.index)
        return self._kernels[binary.cubin]

    def upload(self, array: np.ndarray) -> Tensor:
        return transfer.upload(array, self.device)

    def mark(self) -> Any:
        """Return an event, which happens when the work that has been queued so far is done."""
        event = torch.cuda.Event(enable_timing=True)
        event.record(torch.cuda.current_stream(self.device))
        return event

    def indices(self, numbers: Indices) -> Tensor:
        """Return `numbers` as a tensor not to be written to. The same ones come again and again.

        A read-only array is known on sight, where another must be compared.
        """
        key = (len(numbers), *numbers[:1].tolist(), *numbers[-1:].tolist())
        known = self._indices.pop(key, None)
        if known is None or not (known[0] is numbers or np.array_equal(known[0], numbers)):
            known = (numbers.copy(), self.upload(numbers.astype(np.int64)))
        is_fixed = numbers.flags.owndata and not numbers.flags.writeable
        self._indices[key] = (numbers, known[1]) if is_fixed else known
        if len(self._indices) > _REMEMBERED_INDICES:
            del self._indices[next(iter(self._indices))]
        return known[1]


def open_gpu(name: str) -> Gpu:
    device = torch.device(name)
    if device.type != "cuda":
        raise PlayoutError(
            f"To run games on a GPU, device must be 'cuda' or 'cuda:N', not {name!r}."
        )
    require_compiler()
    return _numbered(torch.cuda.current_device() if device.index is None else device.index)


@functools.cache
def _numbered(index: int) -> Gpu:
    return Gpu(torch.device("cuda", index))
