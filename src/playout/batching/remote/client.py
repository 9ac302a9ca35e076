"""For a simulator that owns its loop: send one sample, and get its reply."""

import contextlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from playout.batching.remote.keys import Keys, checked_groups, fitted
from playout.batching.remote.mailbox import NAMESPACE, USUAL_NAME
from playout.batching.tensors import to_array
from playout.common.errors import PlayoutError, unknown
from playout.common.options import checked
from playout.pools.pool import DEFAULT_TIMEOUT, Seconds
from playout.pools.ray.connection import connected
from playout.pools.ray.connection import ray as ray_itself


class Client:
    """Asks a `playout.Server`. The keys of `groups` must be those that the server declares.

    Args:
        ray: the server's `address`, or "auto".
        timeout: seconds that a reply may take; None for no limit.
    """

    def __init__(
        self,
        groups: Mapping[str, Keys],
        *,
        ray: str,
        name: str = USUAL_NAME,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> None:
        groups, self._name = checked_groups(groups), checked("name", name, str)
        self._timeout = checked("timeout", timeout, Seconds | None)
        with contextlib.ExitStack() as undo:
            undo.enter_context(connected(checked("ray", ray, str)))
            try:
                self._mailbox: Any = ray_itself.get_actor(name, NAMESPACE)
            except ValueError as error:
                raise PlayoutError(f"The cluster at {ray} has no server named {name!r}.") from error
            served = self._result(self._mailbox.describe.remote())
            for group, keys in groups.items():
                if group not in served:
                    raise unknown("group", group, served)
                if differences := keys.differences(served[group]):
                    raise PlayoutError(f"In the group {group!r}, {'; '.join(differences)}.")
            self._groups = {group: served[group] for group in groups}
            self._result(self._mailbox.count_clients.remote(1))
            undo.callback(self._say_goodbye)
            self._undo = undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._undo.close()

    def ask(self, group: str, sample: Mapping[str, Any]) -> dict[str, Any]:
        """Wait for the reply to one sample, which the server batches with those of others."""
        arrays = fitted(sample, self._keys(group).input, (), f"A sample of the group {group!r}")
        reply = self._send(group, {key: one[None] for key, one in arrays.items()}, False)
        return {key: values[0] for key, values in reply.items()}

    def ask_batch(self, group: str, batch: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Wait for the reply to [B, ...] arrays, which reach the server's callback as they are."""
        keys, what = self._keys(group), f"A batch of the group {group!r}"
        first = batch.get(next(iter(keys.input)), ()) if isinstance(batch, Mapping) else ()
        arrays = fitted(batch, keys.input, size := to_array(first).shape[:1] or (1,), what)
        if not 1 <= size[0] <= keys.batchsize:
            raise PlayoutError(f"{what} needs from 1 to {keys.batchsize} rows, not {size[0]}.")
        return self._send(group, arrays, True)

    def _keys(self, group: str) -> Any:
        if group not in self._groups:
            raise unknown("group", group, self._groups)
        return self._groups[group]

    def _send(self, group: str, arrays: Any, is_whole_batch: bool) -> dict[str, np.ndarray]:
        if self._mailbox is None:
            raise PlayoutError("This client is closed.")
        reply = self._result(self._mailbox.ask.remote(group, arrays, is_whole_batch))
        return {key: values.copy() for key, values in reply.items()}

    def _result(self, call: Any) -> Any:
        try:
            return ray_itself.get(call, timeout=self._timeout)
        except ray_itself.exceptions.GetTimeoutError:
            cause = f"did not reply within timeout={self._timeout:g} s"
        except ray_itself.exceptions.RayActorError:
            cause = "has closed or died"
        raise PlayoutError(f"The server {self._name!r} {cause}.")

    def _say_goodbye(self) -> None:
        mailbox, self._mailbox = self._mailbox, None
        with contextlib.suppress(PlayoutError):
            if ray_itself.is_initialized():
                self._result(mailbox.count_clients.remote(-1))
