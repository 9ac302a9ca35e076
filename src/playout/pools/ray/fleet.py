"""Keep a number of Ray actors at work: greet them, replace the lost, and use nodes that join."""

import contextlib
import functools
import itertools
import math
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from playout.common.errors import PlayoutError
from playout.pools.pool import usable_cores
from playout.pools.python.pickling import pickled
from playout.pools.python.processes import WorkerLost
from playout.pools.ray import host
from playout.pools.ray.cluster import LOCAL, Cluster
from playout.pools.ray.connection import connected, ray

Call = Any
"""Ray's reference to the result of a call."""

_GREETING_SECONDS = 20.0
_OPENING_SECONDS = 900.0  # It may have to compile the game, on a busy node.
_SECONDS_BETWEEN_ROUNDS = 0.5
_SPARE_LOSSES = 3
_GONE = (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError)
_GONE += (ray.exceptions.OutOfMemoryError, ray.exceptions.WorkerCrashedError)  # type: ignore[assignment]


@dataclass(eq=False)
class Worker:
    number: int
    """No two workers of a fleet have the same."""
    actor: Any
    awaited: Call
    """Its greeting, and then its opening."""
    stage: Literal["placing", "greeted", "opening", "ready", "lost"] = "placing"
    address: str = ""
    node: str = ""
    opened_at: float = 0.0
    knows: dict[str, Any] = field(default_factory=dict)
    """The versions of what it has been sent, and so need not be sent again."""

    def ask(self, method: str, *arguments: Any) -> Call:
        return self.actor.call.remote(method, *arguments)


class Fleet:
    """Ray places the workers. One that has no place yet waits there, which an autoscaler sees.

    Args:
        most: the largest number that there is work for.
    """

    def __init__(self, cluster: Cluster, most: int, *, title: str = "worker") -> None:
        assert cluster.ray is not None
        self.workers: list[Worker] = []
        self.lost = 0
        self._cluster, self._most, self._title = cluster, most, title
        self._numbers, self._refused_nodes = itertools.count(), set[str]()
        self._recipe: Callable[[Worker], Any] | None = None
        self._losses_in_a_row, self._next_round = 0, 0.0
        self._is_at_work = False
        self._undo = contextlib.ExitStack()
        self._undo.enter_context(connected(cluster.ray))
        try:
            self._gather()
        except BaseException:
            self.close()
            raise

    @property
    def ready(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.stage == "ready"]

    @property
    def present(self) -> list[Worker]:
        """Those that have a place in the cluster."""
        return [worker for worker in self.workers if worker.stage != "placing"]

    def status(self, doings: Mapping[str, int]) -> str:
        """Return how many are at each stage. The ready ones are counted by their `doings`."""
        stages = Counter(worker.stage for worker in self.workers)
        asked = ", ".join(f"{n:g} {name}" for name, n in self._cluster.resources.items())
        others = {"starting": stages["opening"], f"waiting for {asked}": stages["placing"]}
        counts = {**doings, **others, "lost so far": self.lost}
        listed = ", ".join(f"{count} {doing}" for doing, count in counts.items() if count)
        return f"{self._title}s: {listed or 'none'}"

    def employ(self, recipe: Callable[[Worker], Callable[[], Any]]) -> None:
        """Let each worker, now or later, make the object that it is asked through.

        Args:
            recipe: gives, for a worker, a function that makes an object with a method `close`.
        """
        self._recipe = recipe
        for worker in self.present:
            self._open(worker)
        while opening := [worker for worker in self.workers if worker.stage == "opening"]:
            self._promote(opening, _SECONDS_BETWEEN_ROUNDS)
        self._is_at_work = True

    def tend(self) -> None:
        """Look after the workers that come and go. It does not wait, and is cheap to call."""
        if time.monotonic() < self._next_round:
            return
        if self._cluster.ray_workers is None and self._cluster.ray != LOCAL:
            room = len(self.present) + self._fits(ray.available_resources())
            self._wanted = max(min(room, self._capacity(), self._most), 1)
        self._hire(self._wanted - len(self.workers))
        self._promote([worker for worker in self.workers if worker.stage != "ready"], 0)
        self._next_round = time.monotonic() + _SECONDS_BETWEEN_ROUNDS

    def await_anyone(self, timeout: float | None) -> None:
        began = time.monotonic()
        while not self.ready:
            is_hopeless = not self.present and time.monotonic() - began > (timeout or math.inf)
            if is_hopeless:
                raise WorkerLost(
                    f"No worker came in timeout={timeout:g} s. {self.status({})}", None
                )
            self.tend()
            time.sleep(_SECONDS_BETWEEN_ROUNDS / 10)

    def squeeze_in(self) -> Worker:
        """Return a new worker that asks for no CPU, so that a full cluster has room for it."""
        while True:
            (worker,) = self._hire(1, {"CPU": 0})
            began = time.monotonic()
            while worker.stage not in ("ready", "lost"):
                self._promote([worker], _SECONDS_BETWEEN_ROUNDS)
                if worker.stage == "placing" and time.monotonic() - began > _GREETING_SECONDS:
                    raise WorkerLost(f"A lost worker cannot be replaced. {self.status({})}", None)
            if worker.stage == "ready":
                return worker

    def finished(self, calls: Sequence[Call], seconds: float | None) -> list[Call]:
        """Return the calls that have a result, after waiting up to `seconds` for the first."""
        # A result that is still on another node counts, or its worker would look stuck.
        wait = functools.partial(ray.wait, fetch_local=False)
        done, others = wait(list(calls), timeout=seconds)
        return done + wait(others, num_returns=len(others), timeout=0)[0] if others else done

    def result(self, worker: Worker, call: Call, timeout: float | None) -> Any:
        """Wait for a call. A worker that has died, or is stuck, is dropped: WorkerLost says why."""
        try:
            result = self._result(worker, call, timeout)
        except ray.exceptions.GetTimeoutError:
            raise self.drop_stuck(worker, timeout) from None
        self.note_success()
        return result

    def note_success(self) -> None:
        """Only losses with no work done between them end a run."""
        self._losses_in_a_row = 0

    def drop_stuck(self, worker: Worker, timeout: float | None) -> WorkerLost:
        return self._drop(worker, f"did not answer within timeout={timeout:g} s")

    def _drop(self, worker: Worker, cause: str) -> WorkerLost:
        message = f"Ray {self._title} {worker.number} at {worker.address or 'a node'} {cause}"
        if worker.stage != "lost":
            self._dismiss(worker)
            self.lost += 1
            self._losses_in_a_row += 1
        if self._losses_in_a_row > 2 * self._wanted + _SPARE_LOSSES:
            raise PlayoutError(f"The {self._title}s die as fast as they are replaced. {message}")
        return WorkerLost(message.rstrip(".") + ".", None)

    def close(self) -> None:
        while self.workers and ray.is_initialized():
            self._dismiss(self.workers[-1])
        self._undo.close()

    def _gather(self) -> None:
        """Start as many as there is room for, and make sure that one at least is fit for work."""
        asked, capacity = self._cluster.ray_workers, self._capacity()
        if capacity < (asked or 1):
            nodes = "; ".join(self._listed(node) for node in self._nodes())
            raise PlayoutError(
                f"The Ray cluster has room for {capacity} of {asked or 1} {self._title}s with "
                f"{self._listed(self._cluster.resources)}. Its nodes have: {nodes}."
            )
        deadline, is_local = time.monotonic() + _GREETING_SECONDS, self._cluster.ray == LOCAL
        while not (free := min(self._fits(ray.available_resources()), capacity)):
            if time.monotonic() > deadline - _GREETING_SECONDS / 2:
                break
            time.sleep(_SECONDS_BETWEEN_ROUNDS)
        self._wanted = min(asked or min(free, usable_cores() if is_local else free), self._most)
        self._hire(self._wanted)
        while len(self.present) < min(self._wanted, free) and time.monotonic() < deadline:
            self._hire(self._wanted - len(self.workers))
            placing = [worker for worker in self.workers if worker.stage == "placing"]
            self._promote(placing, _SECONDS_BETWEEN_ROUNDS)
        if free and not self.present:
            raise PlayoutError(
                f"Ray has room for a {self._title}, but started none in {_GREETING_SECONDS:g} s. "
                "Its nodes may be overloaded; their raylet logs tell."
            )
        if not self.present:
            raise PlayoutError(
                f"Ray found no place for a {self._title} with "
                f"{self._listed(self._cluster.resources)}. Other work holds the cluster; free are: "
                f"{self._listed(ray.available_resources())}."
            )

    def _hire(self, count: int, changes: Mapping[str, float] | None = None) -> list[Worker]:
        resources = self._cluster.resources | dict(changes or {})
        options: dict[str, Any] = {
            "num_cpus": resources.pop("CPU", 0),
            "num_gpus": resources.pop("GPU", 0),
            "memory": resources.pop("memory", None),
            "resources": resources,
        }
        if self._refused_nodes:
            options["label_selector"] = {"ray.io/node-id": f"!in({','.join(self._refused_nodes)})"}
        hired = []
        for _ in range(count):
            actor = _actor_class().options(**options).remote()
            greeting = actor.greet.remote(
                [str(Path(one).resolve()) for one in sys.path], Path.cwd()
            )
            hired.append(Worker(next(self._numbers), actor, greeting))
        self.workers += hired
        return hired

    def _promote(self, workers: Sequence[Worker], seconds: float) -> None:
        awaiting = {worker.awaited: worker for worker in workers}
        for call in self.finished(list(awaiting), seconds) if awaiting else ():
            worker = awaiting[call]
            try:
                answer = self._result(worker, call, None)
                if worker.stage == "opening":
                    worker.stage = "ready"
                else:
                    self._welcome(worker, *answer)
            except WorkerLost as loss:
                self._mention(loss)
            except PlayoutError as error:
                self._leave_out(worker, error)
        for worker in workers:
            if worker.stage == "opening" and time.monotonic() - worker.opened_at > _OPENING_SECONDS:
                self._mention(self._drop(worker, f"was not ready within {_OPENING_SECONDS:g} s"))

    def _welcome(self, worker: Worker, digest: str | None, node: str, address: str) -> None:
        worker.stage, worker.node, worker.address = "greeted", node, address
        if digest != _own_digest():
            found = "no Playout" if digest is None else f"another version of Playout, {digest}"
            raise PlayoutError(
                f"The Ray node at {address} has {found}; the source here is {_own_digest()}. "
                "Install the same on every node."
            )
        if self._recipe is not None:
            self._open(worker)

    def _leave_out(self, worker: Worker, error: PlayoutError) -> None:
        """A node that joins must not end a long run, as long as that has another."""
        if not self._is_at_work or worker.stage == "lost" or not worker.node:
            raise error
        if worker.node in {other.node for other in self.ready}:  # So the node is not at fault.
            self._mention(self._drop(worker, f"could not start. {error}"))
            return
        self._dismiss(worker)
        if worker.node not in self._refused_nodes:
            self._refused_nodes.add(worker.node)
            if not self._capacity():
                raise error
            warnings.warn(f"{error} The node at {worker.address} is left out.", stacklevel=1)

    def _mention(self, loss: WorkerLost) -> None:
        warnings.warn(f"{loss} Another will take its place.", stacklevel=1)

    def _open(self, worker: Worker) -> None:
        assert self._recipe is not None
        worker.stage, worker.knows, worker.opened_at = "opening", {}, time.monotonic()
        worker.awaited = worker.actor.open.remote(pickled(self._recipe(worker)))

    def _result(self, worker: Worker, call: Call, timeout: float | None) -> Any:
        try:
            return ray.get(call, timeout=timeout)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, PlayoutError):
                raise error.cause from None
            raise PlayoutError(
                f"Ray {self._title} {worker.number} at {worker.address} raised "
                f"{type(error.cause).__name__}: {error.cause}\n\n{error}"
            ) from None
        except _GONE as error:
            raise self._drop(worker, f"died. {str(error).strip().splitlines()[-1]}") from None

    def _dismiss(self, worker: Worker) -> None:
        worker.stage = "lost"
        self.workers.remove(worker)
        ray.kill(worker.actor)

    def _nodes(self) -> list[dict[str, float]]:
        usable = (one for one in ray.nodes() if one["NodeID"] not in self._refused_nodes)
        return [node["Resources"] for node in usable if node["Alive"]]

    def _capacity(self) -> int:
        return sum(map(self._fits, self._nodes()))

    def _fits(self, room: Mapping[str, float]) -> int:
        asked = self._cluster.resources.items()
        shares = (room.get(name, 0) / amount + 1e-9 for name, amount in asked)
        return int(min(shares, default=self._cluster.ray_workers or 0))

    def _listed(self, room: Mapping[str, float]) -> str:
        return ", ".join(f"{room.get(name, 0):g} {name}" for name in self._cluster.resources)


@functools.cache
def _actor_class() -> Any:
    ray.cloudpickle.register_pickle_by_value(host)
    return ray.remote(host.Host)


_own_digest = functools.cache(host.source_digest)
