"""A network and a sampler together: the callback that plays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.batching.life_log import LIFE_INPUTS
from playout.batching.params import Params
from playout.batching.store import under, within
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError
from playout.common.options import Seed, checked, create
from playout.learn.carried import Carried
from playout.learn.checkpoint import Checkpoint, load_weights
from playout.learn.extras import HIDDEN
from playout.learn.network import Network, Prediction, each
from playout.learn.parts import Part
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler, Sampler


class Policy:
    """Call it with a batch that has the keys `inputs`, to get `a`, `pi` and `V` as tensors.

    One that remembers serves one context at a time, and must see every decision of a life.
    """

    def __init__(self, network: Network, sampler: Sampler, seed: int) -> None:
        self.network, self.sampler = network.eval(), sampler
        self.game_options: dict[str, Any] = {}
        """Of a loaded policy: those that it was trained with."""
        self._device = network.value_scale.device
        self.generator = torch.Generator(self._device).manual_seed(seed)
        width = network.hidden_size
        self.carried = Carried(width, self._device) if width else None

    @property
    def inputs(self) -> tuple[str, ...]:
        """The keys that its group must ask for."""
        return ("s", "legal", *(LIFE_INPUTS if self.carried else ()))

    @property
    def params(self) -> Params:
        return self.network.params

    @torch.no_grad()
    def __call__(self, batch: Mapping[str, Any], *, with_hidden: bool = False) -> dict[str, Tensor]:
        """`with_hidden` adds the key that training a recurrent network needs."""
        s, legal = self._tensors(batch)
        if self.carried is None:
            return self._choose(self.network(s, legal), legal)
        visit = self.carried.begin(batch)
        prediction, states = self.network.recall(s, legal, visit.values, visit.is_first[None])
        reply = self._choose(prediction, legal)
        self.carried.finish(visit, states[0])
        return reply | {HIDDEN: visit.values} if with_hidden else reply

    @torch.no_grad()
    def value_leaves(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        """Return the network's own `pi` and `V`, for a group that values a search's leaves."""
        self.network.refuse_memory("a search")
        policy, value = _finite(self.network(*self._tensors(batch)))
        return {"pi": policy.pi, "V": value}

    def state_dict(self) -> dict[str, np.ndarray]:
        """Return a copy of all that changes between calls: the random stream, and any memory."""
        carried = under("carried.", self.carried.state()) if self.carried else {}
        return {"generator": self.generator.get_state().numpy(), **carried}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        carried = within("carried.", state)
        if bool(carried) != bool(self.carried):
            raise PlayoutError("This state is of a policy that carries something else.")
        if self.carried:
            self.carried.load_state(carried)
        stream = torch.tensor(state["generator"])
        if stream.shape == self.generator.get_state().shape:  # Not so from another kind of device.
            self.generator.set_state(stream)

    def _choose(self, prediction: Prediction, legal: Tensor) -> dict[str, Tensor]:
        policy, value = _finite(prediction)
        policy = policy.greedy() if self.network.extras.q_values else policy
        action, pi = self.sampler.sample(policy, legal, self.generator)
        return {"a": action, "pi": pi, "V": value}

    def _tensors(self, batch: Mapping[str, Any]) -> tuple[Any, Tensor]:
        s = each(batch["s"], lambda part: torch.as_tensor(part, device=self._device))
        return s, torch.as_tensor(batch["legal"], dtype=torch.bool, device=self._device)


def _finite(prediction: Prediction) -> Prediction:
    if not prediction.value.isfinite().all():
        raise PlayoutError(
            "The network's output is not finite: an observation holds NaN or infinity, which "
            "`playout check` finds, or training has diverged."
        )
    return prediction


def load_policy(
    path: str | Path,
    *,
    device: str = "cpu",
    greedy: bool = False,
    epsilon: float = 0.0,
    seed: int = 0,
    model: str | type | None = None,
) -> Policy:
    """Return the policy of a checkpoint, or of a run's newest one.

    Args:
        model: your own model's class or `file.py:Name`. It is needed only for a run that was
            trained elsewhere, since a stored file never decides what code runs.
    """
    checkpoint = open_checkpoint(path)
    network = stored_network(checkpoint, model).to(find_device(device))
    sampler = MaskedSampler(greedy=greedy, epsilon=epsilon)
    policy = Policy(network, sampler, checked("seed", seed, Seed))
    policy.game_options = checkpoint.config["options"]["game"]
    return policy


def stored_network(checkpoint: Checkpoint, model: str | type | None) -> Network:
    config = checkpoint.config
    if model is None:
        part = Part.named_by_file("model", config["model"])
    else:
        part = Part.named_by_user("model", model)
    options: Any = create(part.options_class, config["options"]["model"], "model")
    with torch.random.fork_rng(devices=[]):  # The first weights are drawn only to be replaced.
        network = part.network(checkpoint.params, options, checkpoint.extras)
    load_weights(network, checkpoint, "policy.")
    return network
