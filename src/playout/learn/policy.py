"""A network and a sampler together: the callback that plays."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playout.batching.alarms import require
from playout.batching.life_log import LIFE_INPUTS
from playout.batching.params import Params
from playout.batching.tensors import find_device, to_tensor
from playout.common.errors import PlayoutError
from playout.common.options import Seed, checked, create
from playout.common.prefixes import under, within
from playout.games.players import AI_REDUCED_MCTS
from playout.learn.carried import Carried
from playout.learn.checkpoint import Checkpoint, load_weights
from playout.learn.delay import Delay, DelayLine
from playout.learn.distributions import NOT_FINITE
from playout.learn.extras import HIDDEN
from playout.learn.graphs import GraphedNetwork
from playout.learn.network import Network, Prediction, each
from playout.learn.parts import Part
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler, Sampler


class Policy:
    """Call it with a batch that has the keys `inputs`, to get `a`, `pi` and `V` as tensors.

    One that remembers serves one context at a time, and must see every decision of a life.
    """

    def __init__(
        self, network: Network, sampler: Sampler, seed: int, delay: Delay | None = None
    ) -> None:
        self.network, self.sampler = network.eval(), sampler
        self.game_options: dict[str, Any] = {}
        """Of a loaded policy: those that it was trained with."""
        self.source = ""
        """The checkpoint that its weights are from, for people to read."""
        self._device = network.value_scale.device
        self.generator = torch.Generator(self._device).manual_seed(seed)
        self._line = DelayLine(network, delay) if delay and delay.delay_T else None
        width = self._line.width if self._line else network.hidden_size
        self.carried = Carried(width, self._device) if width else None
        self._predict: Callable[[Any, Tensor], Prediction] | None = None

    def use_graphs(self) -> None:
        """Run the model as a CUDA graph if it can be. Its weights must then change in place."""
        if self._device.type == "cuda" and GraphedNetwork.suits(self.network):
            self._predict = GraphedNetwork(self.network)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The keys that its group must ask for."""
        return ("s", "legal", *(LIFE_INPUTS if self.carried else ()))

    @property
    def caption(self) -> str:
        """What a viewer must know of it, whose `pi` is after any greedy choice or exploration."""
        is_greedy = self.network.extras.q_values or getattr(self.sampler, "greedy", False)
        epsilon = getattr(self.sampler, "epsilon", 0)
        words = (self.source, "greedy" * is_greedy, f"epsilon {epsilon:g}" * bool(epsilon))
        return ", ".join(filter(None, words))

    @property
    def params(self) -> Params:
        return self.network.params

    @torch.no_grad()
    def __call__(self, batch: Mapping[str, Any], *, with_hidden: bool = False) -> dict[str, Tensor]:
        """`with_hidden` adds the key that training a recurrent network needs."""
        s, legal = self._tensors(batch)
        if self.carried is None:
            return self._choose((self._predict or self.network)(s, legal), legal)
        visit = self.carried.begin(batch)
        if self._line is not None:
            prediction, line = self._line.predict(s, legal, visit)
            reply = self._choose(prediction, legal)
            self.carried.finish(visit, self._line.follow(line, reply["a"]))
            return reply
        prediction, states = self.network.recall(s, legal, visit.values, visit.is_first[None])
        reply = self._choose(prediction, legal)
        self.carried.finish(visit, states[0])
        return reply | {HIDDEN: visit.values} if with_hidden else reply

    @torch.no_grad()
    def value_leaves(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        """Return the network's own `pi` and `V`, for a group that values a search's leaves."""
        self.check_searchable()
        return _as_leaves((self._predict or self.network)(*self._tensors(batch)))

    @torch.no_grad()
    def reduced_project(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        """This and the next two answer the groups of the same names, for AI_REDUCED_MCTS."""
        self.check_searchable()
        self.network.require_forward_model(AI_REDUCED_MCTS)
        return {"reduced_s": self.network.model.encode(each(batch["s"], self._placed))}

    @torch.no_grad()
    def reduced_forward(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        latent, action = self._placed(batch["reduced_s"]), self._placed(batch["a"])
        return {"reduced_next_s": self.network.imagine(latent, action)}

    @torch.no_grad()
    def reduced_predict(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        latent = self._placed(batch["reduced_s"])
        everything = latent.new_ones(len(latent), self.params.num_action)
        legal = self._placed(batch.get("legal", everything)).bool()
        return _as_leaves(self.network.decide(latent, legal))

    def check_searchable(self) -> None:
        self.network.refuse_memory("a search")
        if self._line is not None:
            raise PlayoutError("delay_T and a search do not go together: it would see the present.")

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
        return each(batch["s"], self._placed), self._placed(batch["legal"]).bool()

    def _placed(self, array: Any) -> Tensor:
        return to_tensor(array, self._device)


def _as_leaves(prediction: Prediction) -> dict[str, Tensor]:
    policy, value = _finite(prediction)
    return {"pi": policy.pi, "V": value}


def _finite(prediction: Prediction) -> Prediction:
    require(prediction.value.isfinite().all(), NOT_FINITE)
    return prediction


def load_policy(
    path: str | Path,
    *,
    device: str = "cpu",
    greedy: bool = False,
    epsilon: float = 0.0,
    seed: int = 0,
    model: str | type | None = None,
    delay_T: int = 0,
    delay_baseline: bool = False,
) -> Policy:
    """Return the policy of a checkpoint, or of a run's newest one.

    Args:
        model: your own model's class or `file.py:Name`. It is needed only for a run that was
            trained elsewhere, since a stored file never decides what code runs.
        delay_T, delay_baseline: play from late observations, as in `playout eval`.
    """
    checkpoint = open_checkpoint(path)
    network = stored_network(checkpoint, model).to(find_device(device))
    sampler = MaskedSampler(greedy=greedy, epsilon=epsilon)
    delay = Delay(delay_T=delay_T, delay_baseline=delay_baseline)
    policy = Policy(network, sampler, checked("seed", seed, Seed), delay)
    policy.game_options = checkpoint.game_options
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
