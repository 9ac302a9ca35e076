"""The border with PyTorch, which is imported only when tensors are asked for."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.garbage import rare_collections

if TYPE_CHECKING:
    import torch


def find_device(name: "str | torch.device") -> "torch.device":
    """Return the device called `name`, after making sure that it can hold a tensor."""
    import torch

    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).split("\n")[0].split(". ")[0]
        raise PlayoutError(f"The device {str(name)!r} cannot be used here: {reason}.") from error
    return device


def converter(use_numpy: bool, device: "str | torch.device") -> Callable[[np.ndarray], Any]:
    """Return the function that turns a fresh array into what a batch holds."""
    if use_numpy:
        if str(device) != "cpu":
            raise PlayoutError(f"use_numpy=True and device={str(device)!r} do not go together.")
        return np.asarray
    with rare_collections():
        import torch

    target = find_device(device)
    if target.type == "cpu":
        return torch.from_numpy
    return functools.partial(to_tensor, device=target)


def to_tensor(value: Any, device: "torch.device") -> "torch.Tensor":
    """Return an array, tensor or list on `device`. The host does not wait for a copy to a GPU."""
    import torch

    if device.type == "cuda" and isinstance(value, np.ndarray):
        from playout.pools.cuda.transfer import upload

        return upload(value, device)
    return torch.as_tensor(value, device=device)


def to_array(value: Any) -> np.ndarray:
    """Return a tensor, array, list or number as an array, without a copy where none is needed."""
    if hasattr(value, "detach"):
        is_narrow_float = value.is_floating_point() and value.element_size() < 4
        return (value.float() if is_narrow_float else value).numpy(force=True)
    return np.asarray(value)
