"""A context without games: it fills its batches from clients, and sends each its reply."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from playout.batching.group import Batch
from playout.batching.remote.keys import Keys, checked_groups, fitted
from playout.batching.remote.mailbox import NAMESPACE, USUAL_NAME, Mailbox
from playout.batching.stats import GroupStats
from playout.batching.tensors import converter
from playout.common.errors import PlayoutError, unknown
from playout.common.options import NonNegative, checked
from playout.pools.ray.connection import cluster_address, connected
from playout.pools.ray.connection import ray as ray_itself

_LONGEST_POLL = 1.0
_MOST_CLIENTS = 100_000


class Server:
    """Serves `playout.Client`s, with the `run`, `wait` and `steps` of a GameContext.

    Args:
        ray: "local", "auto" or "HOST:PORT". `address` is what clients give.
        name: tells it from other servers on the cluster.
        patience: seconds that a sample waits for others, while its batch is not full.
    """

    def __init__(
        self,
        groups: Mapping[str, Keys],
        *,
        ray: str,
        name: str = USUAL_NAME,
        patience: float = 0.005,
        use_numpy: bool = False,
        device: Any = "cpu",
    ) -> None:
        self._groups, self._convert = checked_groups(groups), converter(use_numpy, device)
        patience = checked("patience", patience, NonNegative)
        self.stats = {group: GroupStats(keys.batchsize) for group, keys in self._groups.items()}
        self.outstanding = 0
        """The requests that were left waiting when the latest batch was taken."""
        self._callbacks: dict[str, Callable[[Batch], Any]] = {}
        self._awaiting: dict[int, tuple[Batch, int, float]] = {}
        self._asked: Any = None  # Kept, so that Ctrl-C loses no batch.
        with contextlib.ExitStack() as undo:
            undo.enter_context(connected(checked("ray", ray, str)))
            self.address = cluster_address()
            self._mailbox = _open_mailbox(checked("name", name, str), self._groups, patience)
            undo.callback(self._remove_mailbox)
            self._undo = undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Clients that wait get an error."""
        self._undo.close()

    def reg_callback(self, group: str, callback: Callable[[Batch], Any]) -> None:
        if group not in self._groups:
            raise unknown("group", group, self._groups)
        self._callbacks[group] = callback

    def run(self, timeout: float | None = None) -> bool:
        """Pass one batch to its callback. Return False if none came within `timeout` seconds."""
        if missing := [group for group in self._groups if group not in self._callbacks]:
            raise PlayoutError(f"The group {missing[0]!r} has no callback; see reg_callback.")
        # A batch whose callback failed is offered again, so that its clients get their reply.
        batch = next(iter(self._awaiting.values()))[0] if self._awaiting else self.wait(timeout)
        if batch is not None:
            self.steps(batch, self._callbacks[batch.group](batch))
        return batch is not None

    def wait(self, timeout: float | None = None) -> Batch | None:
        """Return the next batch of any group, or None if none came within `timeout` seconds."""
        seconds = checked("timeout", timeout, NonNegative | None)
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while (taken := self._take(min(deadline - time.monotonic(), _LONGEST_POLL))) is None:
            if time.monotonic() >= deadline:
                return None
        ticket, group, arrays, self.outstanding = taken
        size = len(next(iter(arrays.values())))
        batch = Batch(group, size, {key: self._convert(one.copy()) for key, one in arrays.items()})
        self._awaiting[id(batch)] = batch, ticket, time.perf_counter()
        self.stats[group].batches += 1
        self.stats[group].rows += size
        return batch

    def steps(self, batch: Batch, reply: Mapping[str, Any] | None = None) -> None:
        """Send each row of the reply to the client that asked. A bad reply changes nothing."""
        if id(batch) not in self._awaiting:
            raise PlayoutError("steps() needs a batch that wait() gave and that has no reply yet.")
        layout: Any = self._groups[batch.group].reply
        what = f"The reply of the group {batch.group!r}"
        arrays = fitted({} if reply is None else reply, layout, (batch.size,), what)
        _, ticket, began = self._awaiting.pop(id(batch))
        self._open().answer.remote(ticket, arrays)
        self.stats[batch.group].seconds += time.perf_counter() - began

    def _take(self, seconds: float) -> Any:
        self._asked = self._asked or self._open().take.remote(seconds)
        try:
            taken = ray_itself.get(self._asked)
        except ray_itself.exceptions.RayActorError as error:
            raise PlayoutError("The process that holds this server's requests died.") from error
        self._asked = None
        return taken

    def _open(self) -> Any:
        if self._mailbox is None:
            raise PlayoutError("This server is closed.")
        return self._mailbox

    def _remove_mailbox(self) -> None:
        mailbox, self._mailbox, self._asked = self._mailbox, None, None
        if ray_itself.is_initialized():
            ray_itself.wait([mailbox.drain.remote()], timeout=_LONGEST_POLL)
            ray_itself.kill(mailbox)


def _open_mailbox(name: str, groups: dict[str, Keys], patience: float) -> Any:
    """It is put on the server's own node, so that the loss of another does not end it."""
    here = {"ray.io/node-id": ray_itself.get_runtime_context().get_node_id()}
    mailbox: Any = ray_itself.remote(Mailbox)
    placed = mailbox.options(
        name=name,
        namespace=NAMESPACE,
        num_cpus=0,
        max_concurrency=_MOST_CLIENTS,
        label_selector=here,
    )
    try:
        return placed.remote(groups, patience)
    except ValueError as error:
        raise PlayoutError(
            f"The cluster has a server named {name!r}. Give another name."
        ) from error
