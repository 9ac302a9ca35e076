"""Copies to a GPU that the host does not wait for."""

import functools

import numpy as np
import torch
from torch import Tensor

_WORTH_A_STREAM = 2**16
_PIECE = 2**22  # Bytes. One piece travels while the host stages the next.


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Return a copy of `array`, in its own dtype, that work on the current stream can use.

    PyTorch keeps pinned buffers for reuse, and lends none again before its copy is over.
    """
    source = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    if array.nbytes < _WORTH_A_STREAM:
        return source.pin_memory().to(device, non_blocking=True)
    main, side = torch.cuda.current_stream(device), _copying_stream(device)
    with torch.cuda.stream(side):  # So the copy does not queue behind the model.
        target = torch.empty_like(source, device=device)
        size = _PIECE // array.itemsize
        pieces = (whole.view(-1).split(size) for whole in (target, source))
        for there, here in zip(*pieces, strict=True):
            there.copy_(here.pin_memory(), non_blocking=True)
    main.wait_stream(side)
    target.record_stream(main)
    return target


@functools.cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
