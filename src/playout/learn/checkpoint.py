"""A checkpoint is one safetensors file: named arrays, and JSON that describes them.

Nothing in it is ever unpickled or run. It carries a checksum, since the games in progress that it
holds go to compiled code, which trusts them.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from torch import Tensor

from playout.batching.params import Params
from playout.common.errors import PlayoutError
from playout.common.files import write_atomically
from playout.common.memory import check_memory
from playout.common.options import create
from playout.common.prefixes import within
from playout.games import registry
from playout.games.action_tree import ActionTree
from playout.games.contract import Game
from playout.games.entities import set_from_json, set_to_json
from playout.games.layout import Action, Continuous, Discrete, Observation, Role
from playout.games.outside.game import PythonGame
from playout.learn.extras import Extras

FORMAT = 1
SUFFIX = ".safetensors"
_HEADER = "playout"
_LIMITS = ("params.low", "params.high")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    facts: dict[str, Any]
    """`config`, `params` and `progress`."""
    tensors: dict[str, Tensor]
    arrays: dict[str, np.ndarray]

    @property
    def config(self) -> dict[str, Any]:
        return self.facts["config"]

    @property
    def game_options(self) -> dict[str, Any]:
        return self.config["options"]["game"]

    @property
    def label(self) -> str:
        """Its run's name and its steps, for people to read."""
        folder = self.path.resolve().parent
        name = folder.parent.name if folder.name == "checkpoints" else self.path.name
        return f"{name} after {self.facts['progress']['steps']:,} steps"

    @property
    def params(self) -> Params:
        stored = self.facts["params"]
        view, action = stored["observation"], stored["action"]
        low, high = (self.arrays[name][()] for name in _LIMITS)
        return Params(
            Observation(
                view["shape"],
                _dtype(view["dtype"]),
                low,
                high,
                categories=tuple(map(tuple, view["categories"])),
                sets=tuple(map(set_from_json, view.get("sets", ()))),
            ),
            _action_from_json(action),
            stored["num_seats"],
            stored["num_populations"],
        )

    @property
    def extras(self) -> Extras:
        return create(Extras, self.config.get("extras", {}), "network")

    @property
    def episodes_per_game(self) -> float:
        """Remote actors store no games, only this figure; runs of 0.3 store only their games."""
        ledgers = self.arrays.get("context.games.ledgers")
        counted = 0.0 if ledgers is None else float(ledgers["episodes"].mean())
        return self.facts["progress"].get("episodes_per_game", counted)

    def within(self, prefix: str) -> dict[str, Tensor]:
        return within(prefix, self.tensors)

    def check_game(self, title: str) -> None:
        if self.config["title"] != title:
            raise PlayoutError(
                f"{self.path} was trained on {self.config['title']}, not on {title}."
            )

    def check_class(self, cls: type[Game]) -> None:
        """Refuse another game before its options are mixed up with the stored ones."""
        stored, wanted = self.config["game"], registry.name_of(cls)
        are_python = issubclass(cls, PythonGame) and "env_kwargs" in self.game_options
        if are_python and not (stored.startswith("gym:") and wanted.startswith("gym:")):
            return  # A function's name says little; the environment's own title is checked later.
        if stored.rpartition(":")[2] != wanted.rpartition(":")[2]:  # A user's file may move.
            raise PlayoutError(f"{self.path} was trained on {stored}, not on {wanted}.")
        if stored != wanted:
            print(
                f"Note: {self.path} was trained on {stored}, and this is {wanted}.", file=sys.stderr
            )

    def check_role(self, game: Game, role: Role | Params) -> None:
        self.check_game(game.title)
        trained = Role(self.params.observation, self.params.action)
        wanted = Role(role.observation, role.action)
        if str(trained) != str(wanted):
            raise PlayoutError(f"{self.path} was trained with {trained}; this player has {wanted}.")


def describe_params(params: Params) -> dict[str, Any]:
    view, action = params.observation, params.action
    return {
        "observation": {
            "shape": view.shape,
            "dtype": dtype_to_descr(view.dtype),
            "categories": view.categories,
            **({"sets": list(map(set_to_json, view.sets))} if view.sets else {}),
        },
        "action": _action_to_json(action),
        "num_seats": params.num_seats,
        "num_populations": params.num_populations,
    }


def _action_to_json(action: Action) -> dict[str, Any]:
    if isinstance(action, ActionTree):
        return {"tree": action.to_json()}
    return {"sizes": action.sizes} if isinstance(action, Discrete) else asdict(action)


def _action_from_json(stored: Mapping[str, Any]) -> Action:
    if "tree" in stored:
        return ActionTree.from_json(stored["tree"])
    return Discrete(*stored["sizes"]) if "sizes" in stored else Continuous(**stored)


def observation_limits(params: Params) -> dict[str, np.ndarray]:
    """The part of `params` that is stored as arrays."""
    return dict(
        zip(_LIMITS, map(np.array, (params.observation.low, params.observation.high)), strict=True)
    )


def save(
    path: Path,
    facts: dict[str, Any],
    tensors: Mapping[str, Tensor],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Write a checkpoint. NumPy arrays go in as bytes, since safetensors has no record dtypes."""
    content = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    layouts = {name: [dtype_to_descr(array.dtype), array.shape] for name, array in arrays.items()}
    for name, array in arrays.items():
        content[name] = torch.from_numpy(_without_stray_bytes(array).reshape(-1).view(np.uint8))
    header = json.dumps({"format": FORMAT, "facts": facts, "arrays": layouts})
    metadata = {_HEADER: header, "sha256": _checksum(header, content)}
    write_atomically(path, safetensors.torch.save(content, metadata))


def load(path: Path) -> Checkpoint:
    try:
        check_memory(path.stat().st_size, f"The checkpoint {path}")
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            content = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise PlayoutError(f"{path} is cut off, or is not a checkpoint: {error}") from error
    if _HEADER not in metadata:
        raise PlayoutError(f"{path} holds tensors, but is not a checkpoint of Playout.")
    if metadata.get("sha256") != _checksum(metadata[_HEADER], content):
        raise PlayoutError(f"{path} is damaged: its content does not match its checksum.")
    try:
        return _assembled(path, json.loads(metadata[_HEADER]), content)
    except PlayoutError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise PlayoutError(f"{path} is not as Playout writes a checkpoint: {error!r}.") from error


def _assembled(path: Path, header: Any, content: dict[str, Tensor]) -> Checkpoint:
    """Read each part that every use needs, so that a missing one is found here."""
    check_format(path, header["format"])
    arrays = {
        name: content.pop(name).numpy().view(_dtype(descr)).reshape(shape)
        for name, (descr, shape) in header["arrays"].items()
    }
    checkpoint = Checkpoint(path, header["facts"], content, arrays)
    config, sections = checkpoint.config, checkpoint.config["options"]
    names = [config[key] for key in ("game", "title", "model", "method", "sampler")]
    tables = [sections["game"], sections["model"], *sections.values()]
    if {*map(type, names)} != {str} or {*map(type, tables)} != {dict}:
        raise TypeError("its configuration has another form")
    _ = checkpoint.params, checkpoint.extras, checkpoint.label
    return checkpoint


def check_format(path: Path, version: Any) -> None:
    if version != FORMAT:
        raise PlayoutError(f"{path} has format {version}; this Playout reads {FORMAT}. Upgrade it.")


def load_weights(
    module: torch.nn.Module, checkpoint: Checkpoint, prefix: str, *, skipped: str | None = None
) -> None:
    """Give `module` the weights stored under `prefix`. Its part `skipped` stays as it is."""
    stored = checkpoint.within(prefix)
    if skipped is not None:
        stored = {k: v for k, v in stored.items() if not k.startswith(skipped)}
        stored |= {k: v for k, v in module.state_dict().items() if k.startswith(skipped)}
    try:
        module.load_state_dict(stored)
    except RuntimeError as error:
        difference = " ".join(str(error).split("\n")[1].split())
        raise PlayoutError(
            f"The weights in {checkpoint.path}, of the model {checkpoint.config['model']}, do not "
            f"fit this model: {difference}"
        ) from error


def _without_stray_bytes(array: np.ndarray) -> np.ndarray:
    """NumPy leaves whatever was in memory in the gaps between a record's fields."""

    def copy(target: np.ndarray, source: np.ndarray) -> None:
        for name in source.dtype.names or ():
            copy(target[name], source[name])
        if source.dtype.names is None:
            target[...] = source

    copy(clean := np.zeros(array.shape, array.dtype), array)
    return clean


def _checksum(header: str, content: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(content):
        digest.update(f"{name}{content[name].dtype}{list(content[name].shape)}".encode())
        digest.update(content[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _dtype(descr: Any) -> np.dtype:
    """Undo `dtype_to_descr`, whose tuples JSON has turned into lists."""

    def restore(descr: Any) -> Any:
        if isinstance(descr, str):
            return descr
        return [(name, restore(kind), *map(tuple, shape)) for name, kind, *shape in descr]

    return descr_to_dtype(restore(descr))
