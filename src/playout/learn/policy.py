"""A network and a sampler together: the callback that plays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from playout.batching.params import Params
from playout.batching.tensors import find_device
from playout.common.errors import PlayoutError
from playout.common.options import Seed, checked, create
from playout.learn.checkpoint import Checkpoint, load_weights
from playout.learn.distributions import Distribution
from playout.learn.network import Network, each
from playout.learn.parts import Part
from playout.learn.run_folder import open_checkpoint
from playout.learn.sampler import MaskedSampler, Sampler


class Policy:
    """Call it with a batch that has `s` and `legal`, to get `a`, `pi` and `V` as tensors."""

    def __init__(self, network: Network, sampler: Sampler, seed: int) -> None:
        self.network, self.sampler = network.eval(), sampler
        self.game_options: dict[str, Any] = {}
        """Of a loaded policy: those that it was trained with."""
        self._device = network.value_scale.device
        self.generator = torch.Generator(self._device).manual_seed(seed)

    @torch.no_grad()
    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        policy, value, legal = self._predict(batch)
        action, pi = self.sampler.sample(policy, legal, self.generator)
        return {"a": action, "pi": pi, "V": value}

    @torch.no_grad()
    def value_leaves(self, batch: Mapping[str, Any]) -> dict[str, Tensor]:
        """Return the network's own `pi` and `V`, for a group that values a search's leaves."""
        policy, value, _ = self._predict(batch)
        return {"pi": policy.pi, "V": value}

    @property
    def params(self) -> Params:
        return self.network.params

    def _predict(self, batch: Mapping[str, Any]) -> tuple[Distribution, Tensor, Tensor]:
        s = each(batch["s"], lambda part: torch.as_tensor(part, device=self._device))
        legal = torch.as_tensor(batch["legal"], dtype=torch.bool, device=self._device)
        policy, value = self.network(s, legal)
        if not value.isfinite().all():
            raise PlayoutError(
                "The network's output is not finite: an observation holds NaN or infinity, which "
                "`playout check` finds, or training has diverged."
            )
        return policy, value, legal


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
        network = part.network(checkpoint.params, options)
    load_weights(network, checkpoint, "policy.")
    return network
