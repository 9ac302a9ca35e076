"""Playout runs thousands of games at once, hands them to your code as batches, and trains on them.

Names load on first use, so that importing this package compiles nothing and imports no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from playout.adapters.registration import register_games
from playout.common.errors import GameError, PlayoutError
from playout.common.options import Range
from playout.games.action_tree import ActionTree, Facing
from playout.games.contract import CompiledGame
from playout.games.entities import Amount, Grid, Label, Roster, entities
from playout.games.facts import Rules
from playout.games.layout import Continuous, Discrete, Observation, Role
from playout.games.outside.simulator import Simulator
from playout.games.players import Player, PlayerSettings
from playout.games.random import chance, randint, uniform
from playout.games.records import filled, record
from playout.games.registry import make
from playout.games.rule import rule
from playout.games.seats import (
    NOBODY,
    ask,
    die,
    earn,
    finish,
    is_vacant,
    spawn,
    spawn_at,
    truncate,
    win,
)
from playout.games.symmetry import Symmetries

if TYPE_CHECKING:
    from playout.adapters.analysis import analyse
    from playout.adapters.pettingzoo import make_pettingzoo
    from playout.adapters.sb3 import make_sb3
    from playout.adapters.vector import make_vec
    from playout.batching.context import GameContext
    from playout.batching.group import Batch, Group
    from playout.batching.life_log import LifeLog
    from playout.batching.packets import Reassembler, pack
    from playout.batching.remote.client import Client
    from playout.batching.remote.keys import Keys
    from playout.batching.remote.server import Server
    from playout.learn.evaluation import evaluate
    from playout.learn.policy import load_policy
    from playout.learn.tournament import tournament
    from playout.learn.training import train
    from playout.learn.visit_maps import visit_map
    from playout.records.replays.replay import load_replay
    from playout.records.replays.verify import verify_replay
    from playout.viewer.export import export_replay

_LAZY = {
    "analyse": "playout.adapters.analysis",
    "make_pettingzoo": "playout.adapters.pettingzoo",
    "make_sb3": "playout.adapters.sb3",
    "make_vec": "playout.adapters.vector",
    "GameContext": "playout.batching.context",
    "Batch": "playout.batching.group",
    "Group": "playout.batching.group",
    "Client": "playout.batching.remote.client",
    "Keys": "playout.batching.remote.keys",
    "Server": "playout.batching.remote.server",
    "evaluate": "playout.learn.evaluation",
    "load_policy": "playout.learn.policy",
    "train": "playout.learn.training",
    "LifeLog": "playout.batching.life_log",
    "pack": "playout.batching.packets",
    "Reassembler": "playout.batching.packets",
    "tournament": "playout.learn.tournament",
    "visit_map": "playout.learn.visit_maps",
    "load_replay": "playout.records.replays.replay",
    "verify_replay": "playout.records.replays.verify",
    "export_replay": "playout.viewer.export",
}

__all__ = [
    "NOBODY",
    "ActionTree",
    "Amount",
    "Batch",
    "Client",
    "CompiledGame",
    "Continuous",
    "Discrete",
    "Facing",
    "GameContext",
    "GameError",
    "Grid",
    "Group",
    "Keys",
    "Label",
    "LifeLog",
    "Observation",
    "Player",
    "PlayerSettings",
    "PlayoutError",
    "Range",
    "Reassembler",
    "Role",
    "Roster",
    "Rules",
    "Server",
    "Simulator",
    "Symmetries",
    "analyse",
    "ask",
    "chance",
    "die",
    "earn",
    "entities",
    "evaluate",
    "export_replay",
    "filled",
    "finish",
    "is_vacant",
    "load_policy",
    "load_replay",
    "make",
    "make_pettingzoo",
    "make_sb3",
    "make_vec",
    "pack",
    "randint",
    "record",
    "rule",
    "spawn",
    "spawn_at",
    "tournament",
    "train",
    "truncate",
    "uniform",
    "verify_replay",
    "visit_map",
    "win",
]

register_games()


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'playout' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
