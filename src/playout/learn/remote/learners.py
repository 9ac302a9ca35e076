"""Several learners: each works out the gradient of a share of every batch, and they add them up.

Only the first has an optimiser. The others hold nothing between updates, so any can be replaced.
"""

import contextlib
import copy
import dataclasses
import functools
import math
import operator
import socket
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.learn.config import RunConfig
from playout.learn.experience import arrays_of, load_arrays
from playout.learn.learner import Learner, check_method
from playout.learn.network import Network, each
from playout.learn.purposes import Purpose, derive_seed
from playout.learn.remote.collective import (
    Broken,
    broadcast,
    gradients_of,
    join,
    leave,
    summed,
    trained_weights,
)
from playout.pools.python.processes import WorkerLost
from playout.pools.ray.cluster import Cluster
from playout.pools.ray.connection import ray
from playout.pools.ray.fleet import Call, Fleet, Worker


class Learners:
    """Takes the place of a learner's method, and yields losses that have the summed gradients."""

    def __init__(self, config: RunConfig, batch_axis: int) -> None:
        self._config, self._axis, remote = config, batch_axis, config.remote
        resources = {"CPU": config.machine.torch_threads or 1, "GPU": int(config.machine.has_gpu)}
        cluster = Cluster(ray=remote.ray, ray_workers=remote.learners - 1, ray_resources=resources)
        self._fleet = Fleet(cluster, remote.learners - 1, title="other learner")
        self._team: list[Worker] = []

    def connect(self, learner: Learner, params: Params) -> None:
        config, self._learner, self._method = self._config, learner, learner.method
        check_method(_divided(self._method, 1, config.remote.learners), config, params)
        self._fleet.employ(lambda worker: functools.partial(Assistant, config, params))
        learner.method = self

    def status(self) -> str:
        return self._fleet.status({"at work": len(self._fleet.ready)})

    def close(self) -> None:
        self._disband()
        self._fleet.close()

    def losses(
        self, network: Network, batch: Mapping[str, Any], generator: torch.Generator, **others: Any
    ) -> Iterator[Mapping[str, Tensor]]:
        self._fleet.tend()
        if self._team != self._fleet.ready:
            self._form(network.value_scale.device)
        if not self._team or not torch.is_grad_enabled():
            yield from self._method.losses(network, batch, generator, **others)
            return
        count = len(self._team) + 1
        own, *shares = (_share(batch, self._axis, rank, count) for rank in range(count))
        states = ray.put({name: arrays_of(one) for name, one in ({"": network} | others).items()})
        seed = derive_seed(
            derive_seed(self._config.training.seed, Purpose.LEARNERS), self._learner.updates
        )
        whole = own[1] + sum(size for _, size in shares)
        calls = [
            worker.ask("assist", states, each(share, _array), size, whole, derive_seed(seed, rank))
            for rank, (worker, (share, size)) in enumerate(zip(self._team, shares, strict=True))
        ]
        weights = trained_weights(network)
        method = _divided(self._method, own[1], whole)
        for terms in method.losses(network, own[0], generator, **others):
            gradients = gradients_of(terms["loss"], weights)
            with self._or_alone(calls):
                if self._team:
                    gradients = summed(weights, gradients, own[1], goes_on=True) or gradients
            yield {**terms, "loss": _with_gradients(terms["loss"], weights, gradients)}
            with self._or_alone(calls):
                if self._team:
                    broadcast(weights)
        with self._or_alone(calls):
            if self._team:
                summed(weights, None, 0)
                self._fleet.note_success()

    @contextlib.contextmanager
    def _or_alone(self, calls: Sequence[Call]) -> Iterator[None]:
        """If a learner is lost, the first does the rest of this update with its own share."""
        try:
            yield
        except Broken as error:
            team, lost = self._team, self._fleet.lost
            self._disband()  # That frees the others.
            for worker, call in zip(team, calls, strict=True):
                with contextlib.suppress(WorkerLost):
                    self._fleet.result(worker, call, self._config.machine.timeout)
            if self._fleet.lost == lost:
                raise PlayoutError(f"The learners cannot reach one another: {error}") from error

    def _form(self, device: torch.device) -> None:
        self._disband()
        if not (team := self._fleet.ready):
            return
        address, timeout = ray.util.get_node_ip_address(), self._config.machine.timeout
        listener = socket.create_server((address, 0))  # The store would listen on every address.
        meeting = (address, listener.getsockname()[1], len(team) + 1, timeout)
        calls = [worker.ask("join", rank, *meeting) for rank, worker in enumerate(team, 1)]
        self._team = team
        with self._or_alone(calls):
            join(0, *meeting, device=device, listener=listener.detach())

    def _disband(self) -> None:
        if self._team:
            self._team = []
            leave()


class Assistant:
    """On a Ray worker: a learner other than the first."""

    def __init__(self, config: RunConfig, params: Params) -> None:
        torch.set_num_threads(config.machine.torch_threads or 1)
        self._device = torch.device("cuda" if config.machine.has_gpu else "cpu")
        learner = Learner(config.changed("machine", device=str(self._device)), params)
        self._method, self._networks = learner.method, {"": learner.network}

    def join(self, rank: int, *meeting: Any) -> None:
        leave()
        with contextlib.suppress(Broken):  # The first learner reports it.
            join(rank, *meeting, device=self._device)

    def assist(
        self, states: Mapping[str, Any], share: Any, size: int, whole: int, seed: int
    ) -> None:
        try:
            method = _divided(self._method, size, whole)
            self._assist(method, states, each(share, self._tensor), size, seed)
        except Broken:
            leave()
        except BaseException:
            leave()  # Or the others would wait for this one.
            raise

    def close(self) -> None:
        leave()

    def _assist(
        self, method: Any, states: Mapping[str, Any], share: Any, size: int, seed: int
    ) -> None:
        network = self._networks[""]
        for name, arrays in states.items():
            if name not in self._networks:
                self._networks[name] = copy.deepcopy(network).eval()
            load_arrays(self._networks[name], arrays)
        others = {name: self._networks[name] for name in states if name}
        torch.manual_seed(seed)
        generator = torch.Generator(self._device).manual_seed(derive_seed(seed, Purpose.LEARNERS))
        weights = trained_weights(network)
        losses = iter(method.losses(network, share, generator, **others) if size else ())
        while True:
            terms = next(losses, None)
            gradients = None if terms is None else gradients_of(terms["loss"], weights)
            if summed(weights, gradients, size) is None:
                return
            broadcast(weights)

    def _tensor(self, array: Any) -> Any:
        return array if array.dtype.hasobject else torch.tensor(array, device=self._device)


def _divided(method: Any, share: int, whole: int) -> Any:
    """Together they take as many rows in a step as one learner would."""
    if not dataclasses.is_dataclass(method) or not hasattr(method, "minibatch"):
        return method
    minibatch = max(math.ceil(method.minibatch * share / whole), 1)
    return dataclasses.replace(method, minibatch=minibatch)  # type: ignore[type-var]


def _share(batch: Mapping[str, Any], axis: int, rank: int, count: int) -> tuple[Any, int]:
    """Return every count-th window or row, and their number. The first learner has the most."""
    sizes: list[int] = []
    share = each(batch, operator.itemgetter((slice(None),) * axis + (slice(rank, None, count),)))
    each(share, lambda part: sizes.append(part.shape[axis]))
    return each(share, lambda part: part.contiguous() if torch.is_tensor(part) else part), sizes[0]


def _array(part: Any) -> Any:
    return part.numpy(force=True) if torch.is_tensor(part) else part


def _with_gradients(loss: Tensor, weights: Sequence[Tensor], gradients: Sequence[Any]) -> Tensor:
    """Return a loss of the same value that has these gradients, for the learner's usual step."""
    pairs = zip(weights, gradients, strict=True)
    linear = torch.stack([(one * slope).sum() for one, slope in pairs if slope is not None]).sum()
    return loss.detach() + (linear - linear.detach())
