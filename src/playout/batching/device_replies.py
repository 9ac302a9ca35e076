"""Check a reply and write it to a GPU's board, without a visit to the host."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.batching.alarms import Alarms
from playout.batching.replies import ReplyWriter
from playout.batching.tensors import to_array
from playout.games.layout import Continuous, Discrete, Role
from playout.pools.board import Indices, as_run
from playout.pools.cuda.arrays import numpy_type, torch_type
from playout.pools.cuda.pool import CudaPool


class DeviceReplyWriter(ReplyWriter):
    """With `alarms`, a bad reply halts the games at once and is reported later."""

    def __init__(self, pool: CudaPool, role: Role, source: str, alarms: Alarms | None) -> None:
        super().__init__(pool.board, role, source)
        self._gpu, self._alarms, self._halted = pool.gpu, alarms, pool.post.halted.tensor
        self._arrays: Any = self._sheet
        if isinstance(role.action, Discrete):
            limits = np.array([role.action.bounds[:-1], role.action.sizes], np.int64)
        else:
            assert isinstance(role.action, Continuous)
            limits = role.action.limits
        self._limits = self._gpu.upload(limits)
        self._first_illegal: list[Tensor] = []  # Its action and slot, once the games are halted.

    def write(
        self, reply: Any, keys: Sequence[str], slots: Indices, wanted: np.ndarray | None = None
    ) -> None:
        tensors: dict[str, Any] = self._as_arrays(reply, keys, len(slots))
        if wanted is not None:
            slots, kept = slots[wanted], self._gpu.indices(np.flatnonzero(wanted))
            tensors = {key: one.index_select(0, kept) for key, one in tensors.items()}
        if len(slots) == 0:
            return
        rows = self._gpu.indices(slots)
        self._refuse_illegal(tensors["a"], rows)
        for key, tensor in tensors.items():
            self._sheet.add_reply(key, np.zeros((0, *tensor.shape[1:]), numpy_type(tensor.dtype)))
            self._arrays.replies[key].tensor.index_copy_(0, rows, tensor)
        self._board.slots["answered"][as_run(slots) or slots] = True
        for listener in self._board.listeners:  # Only replays that were asked for listen.
            listener(self._sheet, slots, {key: to_array(one) for key, one in tensors.items()})

    def _as_array(self, key: str, value: Any, size: int) -> Any:
        if type(value) is int and key == "rv":
            value = torch.full((), value, device=self._gpu.device)
        if not torch.is_tensor(value):
            return self._gpu.upload(super()._as_array(key, value, size))
        tensor = value.detach().to(self._gpu.device)
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.float()
        dtype = self._wanted_type(key, value, tuple(tensor.shape), numpy_type(tensor.dtype), size)
        fitted = tensor.to(torch_type(dtype))
        if dtype.kind != "f" and not np.can_cast(numpy_type(tensor.dtype), dtype):
            misfit = self._misfit(key, numpy_type(tensor.dtype), dtype)
            if tensor.is_floating_point() or not (fitted == tensor).all():
                raise misfit
        return fitted if fitted.dim() else fitted.expand(size)

    def _refuse_illegal(self, actions: Tensor, rows: Tensor) -> None:
        is_allowed = self._allowed(actions, rows)
        first, are_allowed = is_allowed.byte().argmin(0, keepdim=True), is_allowed.all()
        suspect = [actions.index_select(0, first), rows.index_select(0, first)]
        if self._alarms is None:
            self._first_illegal = suspect
            if not are_allowed:
                raise self._refusal()
            return
        pairs = zip(self._first_illegal or suspect, suspect, strict=True)
        self._first_illegal = [torch.where(self._halted, old, new) for old, new in pairs]
        self._halted |= ~are_allowed
        self._alarms.note(are_allowed, self._complaint)

    def _allowed(self, actions: Tensor, rows: Tensor) -> Tensor:
        choices = actions.reshape(len(rows), -1)
        if isinstance(self._action, Continuous):
            low, high = self._limits
            return ((choices >= low) & (choices <= high) & choices.isfinite()).all(1)
        starts, sizes = self._limits
        is_inside = (choices >= 0) & (choices < sizes)
        legal = self._arrays.legal.tensor.index_select(0, rows)
        return (is_inside & legal.gather(1, starts + choices * is_inside)).all(1)

    def _refusal(self) -> Exception:
        action, slot = (to_array(one)[0] for one in self._first_illegal)
        return self._illegal(action, slot)

    def _complaint(self) -> str:
        return str(self._refusal())
