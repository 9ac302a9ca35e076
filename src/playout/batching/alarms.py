"""Checks of tensors that can wait, since reading a GPU's answer makes the host wait for it."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from playout.common.errors import PlayoutError

if TYPE_CHECKING:
    from torch import Tensor

Message = str | Callable[[], str]


class Alarms:
    def __init__(self) -> None:
        self._all_held: dict[Message, Tensor] = {}

    def note(self, holds: "Tensor", message: Message) -> None:
        """Unless the bool scalar `holds`, every later `check` raises."""
        earlier = self._all_held.get(message)
        self._all_held[message] = holds if earlier is None else earlier & holds

    def check(self) -> None:
        """Raise for the failure whose check comes first in a round, which is the likely cause."""
        for message, held in self._all_held.items():
            _raise_unless(held, message)

    @contextlib.contextmanager
    def deferring(self) -> Iterator[None]:
        """Within this, `require` only takes note."""
        token = _deferred_to.set(self)
        try:
            yield
        finally:
            _deferred_to.reset(token)


_deferred_to: ContextVar[Alarms | None] = ContextVar("deferred_to", default=None)


def require(holds: "Tensor", message: Message) -> None:
    """Raise unless the bool scalar `holds`: now, or in lockstep when the context catches up."""
    if (alarms := _deferred_to.get()) is None:
        _raise_unless(holds, message)
    else:
        alarms.note(holds, message)


def are_deferred() -> bool:
    """Whether the caller is asked not to wait for the device."""
    return _deferred_to.get() is not None


def _raise_unless(holds: "Tensor", message: Message) -> None:
    if not holds:
        raise PlayoutError(message if isinstance(message, str) else message())
