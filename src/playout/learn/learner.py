"""The networks of a run and the optimiser that changes them."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.batching import alarms
from playout.batching.group import Batch
from playout.batching.life_log import LIFE_INPUTS
from playout.batching.params import Params
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError
from playout.common.memory import check_memory
from playout.common.options import values_of
from playout.learn.checkpoint import Checkpoint, load_weights
from playout.learn.config import RunConfig
from playout.learn.extras import needs_of
from playout.learn.models.stages import blank_observations
from playout.learn.network import Network
from playout.learn.parts import REGISTRIES
from playout.learn.policy import Policy
from playout.learn.purposes import Purpose, derive_seed
from playout.learn.threads import learning_threads, torch_threads
from playout.pools.ray.cluster import LOCAL


class Learner:
    """`network` learns, a copy of it acts, and a running mean of it is the policy that is saved.

    It seeds PyTorch's global generator, which the first weights and dropout draw from.
    """

    def __init__(self, config: RunConfig, params: Params) -> None:
        self._options = options = config.training
        device, parts, sections = find_device(config.machine.device), config.parts, config.sections
        torch.manual_seed(derive_seed(options.seed, Purpose.FIRST_WEIGHTS))
        self.method = parts["method"].instance(sections["method"])
        self._needs = needs_of(self.method)
        check_method(self.method, config, params)
        _check_model_fits(config, params, _COPIES_OF_WEIGHTS if device.type == "cpu" else 1)
        self.network = parts["model"].network(params, sections["model"], config.extras).to(device)
        self.averaged = copy.deepcopy(self.network).eval()
        self._target = copy.deepcopy(self.averaged) if self._needs.target_updates else None
        sampler = parts["sampler"].instance(sections["sampler"])
        self.actor = Policy(
            copy.deepcopy(self.network), sampler, derive_seed(options.seed, Purpose.ACTIONS)
        )
        _try_out(Policy(self.actor.network, sampler, seed=0))
        self._learns = getattr(self.method, "learns", True)
        rows = getattr(self.method, "minibatch", options.num_games * options.T)
        is_shared = config.remote.has_actors and config.remote.ray == LOCAL
        self._threads = config.machine.torch_threads or learning_threads(
            self.network, rows, beside_workers=is_shared
        )
        self.network.train(self._learns and not self._needs.fixed_trunk)
        self.publishes = True
        """Whether the actor follows the learning network by itself."""
        self._generator = torch.Generator(device).manual_seed(
            derive_seed(options.seed, Purpose.UPDATES)
        )
        self._weights = list(self.network.parameters())
        if not self._weights:
            raise PlayoutError(f"The model {parts['model'].name} has no weights to train.")
        self._optimiser = torch.optim.Adam(
            self._weights, options.lr, eps=options.adam_eps, fused=True
        )
        self._alarms = alarms.Alarms()
        self._loss: Tensor | None = None
        if config.machine.cuda_graphs:
            self.actor.use_graphs()
        if config.machine.compile_model:
            self.network.model.compile()
        self.steps = self.updates = self.actor_version = 0

    @property
    def lr(self) -> float:
        halving = self._options.lr_halving
        return self._options.lr / (1 + self.steps / halving) if halving else self._options.lr

    def act(self, batch: Batch) -> Mapping[str, Any]:
        return self.actor(batch, with_hidden=True) | {"rv": self.actor_version}

    def value_leaves(self, batch: Batch) -> Mapping[str, Any]:
        return self.actor.value_leaves(batch) | {"rv": self.actor_version}

    def update(self, batch: Mapping[str, Any], seen: Any, steps: int) -> Mapping[str, Any]:
        """Learn from a batch, and return the means of what the method reports: on a GPU, tensors.

        Args:
            seen: the [N, ...] observations that are trained on.
            steps: how many decisions the batch adds to the run's.
        """
        self._optimiser.param_groups[0]["lr"] = self.lr
        with torch_threads(self._threads), torch.set_grad_enabled(self._learns):
            asked_for = {} if self._target is None else {"target": self._target}
            losses = self.method.losses(self.network, batch, self._generator, **asked_for)
            reports = [self._step(terms) for terms in losses]
            names = reports[0] if reports else ()
            means = {n: torch.stack([row[n] for row in reports]).mean() for n in names}
            self._loss = means.get("loss")
            are_finite = torch.stack([weights.isfinite().all() for weights in self._weights])
            self._alarms.note(are_finite.all(), self._divergence)
            if not (is_ahead := are_finite.is_cuda or alarms.are_deferred()):
                self.check()
            self.steps += steps
            self.updates += 1
            if self._learns:
                self._follow(seen)
        return means if is_ahead else {name: float(mean) for name, mean in means.items()}

    def check(self) -> None:
        """Raise if an update has diverged. On a GPU, `update` does not wait to find out."""
        self._alarms.check()

    def _divergence(self) -> str:
        loss = None if self._loss is None else float(self._loss)
        return (
            f"Training diverged after {self.steps:,} steps: the weights are no longer finite "
            f"(loss {loss}). Lower lr, or check the observations."
        )

    def publish(self, source: Network) -> None:
        """Let the weights of `source` act from now on."""
        _blend(self.actor.network, source, 1.0)
        self.actor_version = self.updates

    @torch.no_grad()
    def _follow(self, seen: Any) -> None:
        if hasattr(self.network.model, "after_update") and not self._needs.fixed_trunk:
            self.network.model.after_update(seen)
        if self._target is not None and self.updates % self._needs.target_updates == 0:
            _blend(self._target, self.network, 1.0)
        _blend(self.averaged, self.network, 1 / (1 + self._options.average * (self.updates - 1)))
        if self.publishes and self.updates % self._options.freq_update == 0:
            self.publish(self.network)

    def start_from(self, checkpoint: Checkpoint) -> None:
        stored, own = checkpoint.extras, self.network.extras
        if stored.q_values and self._needs.fixed_trunk:
            raise PlayoutError(
                f"A fixed policy and load={checkpoint.path} do not go together: that run learned "
                "action values, and has no policy to keep."
            )
        if stored.recurrent != own.recurrent:
            raise PlayoutError(
                f"recurrent={own.recurrent} and load={checkpoint.path} do not go together: that "
                f"run has recurrent={stored.recurrent}."
            )
        # A forward model can be added. One that is not trained on would go stale, so it is dropped.
        skipped = None if stored.forward_model and own.forward_model else "transition."
        for network in self._networks().values():
            load_weights(network, checkpoint, "policy.", skipped=skipped)

    def state(self) -> tuple[dict[str, int], dict[str, Tensor]]:
        self.check()
        tensors = {f"random.{name}": stream.get_state() for name, stream in self._streams().items()}
        for prefix, network in self._networks().items():
            tensors |= network.state_dict(prefix=prefix)
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": moment for name, moment in moments.items()}
        for name, array in self.actor.carried.state().items() if self.actor.carried else ():
            tensors[f"carried.{name}"] = torch.from_numpy(array)
        return {name: getattr(self, name) for name in _COUNTERS}, tensors

    def load_state(self, checkpoint: Checkpoint) -> None:
        for name in _COUNTERS:
            setattr(self, name, checkpoint.facts["progress"][name])
        for prefix, network in self._networks().items():
            load_weights(network, checkpoint, prefix)
        if self.actor.carried:
            self.actor.carried.load_state(checkpoint.within("carried."))
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in checkpoint.tensors.items():
            if key.startswith("optimiser."):
                _, index, name = key.split(".")
                # Fused Adam walks a weight and its moments in memory order, which must agree.
                like = self._weights[int(index)] if tensor.ndim else tensor
                moments.setdefault(int(index), {})[name] = torch.empty_like(like).copy_(tensor)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        for name, stream in self._streams().items():
            state = checkpoint.tensors.get(f"random.{name}", torch.zeros(0))
            if state.shape == stream.get_state().shape:
                stream.set_state(state)
            else:  # Another kind of device, whose generator cannot take over the old one's state.
                stream.manual_seed(derive_seed(stream.initial_seed(), self.steps))

    def _step(self, terms: Mapping[str, Tensor]) -> dict[str, Tensor]:
        if not isinstance(terms, Mapping) or not torch.is_tensor(terms.get("loss")):
            raise PlayoutError("A method's `losses` must yield dicts that hold a tensor 'loss'.")
        if self._learns:
            self._optimiser.zero_grad()
            terms["loss"].backward()
            if longest := self._options.grad_clip_norm:
                torch.nn.utils.clip_grad_norm_(self._weights, longest, foreach=True)
            self._optimiser.step()
        return {name: torch.as_tensor(term).detach().float() for name, term in terms.items()}

    def _networks(self) -> dict[str, Network]:
        usual = {"policy.": self.averaged, "learner.": self.network, "actor.": self.actor.network}
        return usual if self._target is None else usual | {"target.": self._target}

    def _streams(self) -> dict[str, torch.Generator]:
        streams = {
            "global": torch.default_generator,
            "actions": self.actor.generator,
            "updates": self._generator,
        }
        if (device := self._weights[0].device).type == "cuda":  # Dropout draws from this there.
            streams["device"] = torch.cuda.default_generators[device.index]
        return streams


_COPIES_OF_WEIGHTS = 6  # Three networks, the gradients, and Adam's two moments.
_COUNTERS = ("steps", "updates", "actor_version")


def check_method(method: Any, config: RunConfig, params: Params) -> None:
    if hasattr(method, "check_run"):
        options = {k: v for one in config.sections.values() for k, v in values_of(one).items()}
        method.check_run(params, options | values_of(config.extras))
    if config.extras.recurrent and not needs_of(method).unrolls:
        raise PlayoutError(
            f"recurrent and the method {config.parts['method'].name} do not go together: a method "
            "must unroll the memory over its windows, as ppo does."
        )


def _check_model_fits(config: RunConfig, params: Params, copies: int) -> None:
    """A user's model is left alone: it may not expect to be built twice, or without data."""
    part, options = config.parts["model"], config.sections["model"]
    if part.name in REGISTRIES["model"]:
        with torch.device("meta"):
            weights = part.cls(params, options).parameters()
        sizes = [f"{name}={one:,}" for name, one in values_of(options).items() if type(one) is int]
        size = sum(one.nbytes for one in weights)
        if config.extras.recurrent:
            sizes.append(f"recurrent_width={config.extras.recurrent_width:,}")
            size += 3 * torch.float32.itemsize * config.extras.recurrent_width**2  # Three gates.
        check_memory(copies * size, f"Training the model {part.name} ({', '.join(sizes)})")


def _try_out(policy: Policy) -> None:
    """A model or sampler that does not fit fails here, before a run is begun."""
    params = policy.params
    lives = {key: np.zeros(2, np.int64) for key in LIFE_INPUTS} | {"id": np.arange(2)}
    legal = np.ones((2, params.action.mask_width), np.bool_)
    policy({"s": blank_observations(params.observation, 2), "legal": legal, **lives})


def _blend(target: Network, source: Network, share: float) -> None:
    """Move the weights and statistics of `target` this share of the way to those of `source`."""
    for old, new in zip(target.state_dict().values(), source.state_dict().values(), strict=True):
        if share < 1 and old.is_floating_point():
            old.lerp_(new, share)
        else:
            old.copy_(new)
