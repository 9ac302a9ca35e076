"""Models, methods and samplers by name, and which of a user's files a checkpoint may bring in."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playout.batching.params import Params
from playout.common import plugins
from playout.common.annotations import signature_of
from playout.common.errors import PlayoutError
from playout.common.options import Options
from playout.learn import trust
from playout.learn.extras import Extras
from playout.learn.network import Network

REGISTRIES = {
    "model": {
        "mlp": "playout.learn.models.mlp:MLP",
        "cnn": "playout.learn.models.cnn:CNN",
        "elf": "playout.learn.models.elf:ElfNet",
        "resnet": "playout.learn.models.resnet:ResNet",
        "small": "playout.learn.models.small:SmallNet",
        "nature": "playout.learn.models.nature:NatureNet",
        "elf_atari": "playout.learn.models.elf_atari:ElfAtariNet",
        "entity": "playout.learn.models.entity:EntityNet",
        "units": "playout.learn.models.units:UnitsNet",
        "sites": "playout.learn.models.sites:SitesNet",
    },
    "method": {
        "ppo": "playout.learn.methods.ppo:PPO",
        "actor_critic": "playout.learn.methods.actor_critic:ActorCritic",
        "vtrace": "playout.learn.methods.vtrace:VTrace",
        "q_learning": "playout.learn.methods.q_learning:QLearning",
        "forward": "playout.learn.methods.forward:Forward",
        "alphazero": "playout.learn.methods.alphazero:AlphaZero",
        "imitation": "playout.learn.methods.imitation:Imitation",
    },
    "sampler": {"masked": "playout.learn.sampler:MaskedSampler"},
}
_REQUIRED = {
    "model": ("forward", "parameters"),
    "method": ("losses", "inputs"),
    "sampler": ("sample",),
}
_named_here: dict[str, type] = {}


@dataclass(frozen=True)
class Part:
    """The class of a model, method or sampler."""

    kind: str
    cls: Any

    @classmethod
    def named_by_user(cls, kind: str, choice: str | type) -> "Part":
        found = plugins.find(kind, choice, REGISTRIES[kind]) if isinstance(choice, str) else choice
        if not isinstance(found, type) or not all(hasattr(found, key) for key in _REQUIRED[kind]):
            needs = " and ".join(f"`{key}`" for key in _REQUIRED[kind])
            raise PlayoutError(f"The {kind} must be a class that has {needs}; {choice!r} is not.")
        part = cls(kind, found)
        if part.name not in REGISTRIES[kind]:
            _named_here[part.name] = found
            trust.remember(part.name)
        return part

    @classmethod
    def named_by_file(cls, kind: str, name: str) -> "Part":
        """A stored name runs code only if it is built in, or if this user has named it before."""
        if name in _named_here and ".py:" not in name:
            return cls(kind, _named_here[name])
        if name not in REGISTRIES[kind] and not trust.is_known(name):
            raise PlayoutError(
                f"This run's {kind} is {name!r}, and a stored file never decides what code runs. "
                f"If you trust that code, name it yourself: --{kind} FILE.py:Name."
            )
        return cls.named_by_user(kind, name)

    @property
    def name(self) -> str:
        return plugins.name_of(self.cls, REGISTRIES[self.kind])

    @property
    def options_class(self) -> type:
        holder = getattr(self.cls, "Options", None) if self.kind == "model" else self.cls
        return holder if isinstance(holder, type) and dataclasses.is_dataclass(holder) else Options

    @property
    def defaults(self) -> Mapping[str, Any]:
        """Defaults that the class sets for any other option of a run."""
        return getattr(self.cls, "defaults", {})

    def instance(self, options: Any) -> Any:
        """Return the method or sampler. A dataclass is its own options."""
        return options if isinstance(options, self.cls) else self.cls()

    def network(self, params: Params, options: Any, extras: Extras | None = None) -> Network:
        arguments = (params,) if self.options_class is Options else (params, options)
        try:
            signature_of(self.cls).bind(*arguments)
        except TypeError as error:
            raise PlayoutError(
                f"The model {self.cls.__name__} must be built as Model(params), or with a nested "
                f"dataclass Options as Model(params, options): {error}."
            ) from error
        return Network(self.cls(*arguments), params, extras)
