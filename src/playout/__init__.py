"""Playout runs thousands of games at once, hands them to your code as batches, and trains on them.

Names load on first use, so that importing this package compiles nothing and imports no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from playout.adapters.registration import register_games
from playout.common.errors import GameError, PlayoutError
from playout.common.options import Range
from playout.games.contract import CompiledGame, Rules
from playout.games.layout import Continuous, Discrete, Observation, Role
from playout.games.outside.simulator import Simulator
from playout.games.players import Player, PlayerSettings
from playout.games.random import chance, randint, uniform
from playout.games.records import filled, record
from playout.games.registry import make
from playout.games.rule import rule
from playout.games.seats import NOBODY, ask, die, earn, finish, spawn, truncate, win
from playout.games.symmetry import Symmetries

if TYPE_CHECKING:
    from playout.adapters.analysis import analyse
    from playout.adapters.pettingzoo import make_pettingzoo
    from playout.adapters.sb3 import make_sb3
    from playout.adapters.vector import make_vec
    from playout.batching.context import GameContext
    from playout.batching.group import Batch, Group
    from playout.learn.evaluation import evaluate
    from playout.learn.policy import load_policy
    from playout.learn.training import train

_LAZY = {
    "analyse": "playout.adapters.analysis",
    "make_pettingzoo": "playout.adapters.pettingzoo",
    "make_sb3": "playout.adapters.sb3",
    "make_vec": "playout.adapters.vector",
    "GameContext": "playout.batching.context",
    "Batch": "playout.batching.group",
    "Group": "playout.batching.group",
    "evaluate": "playout.learn.evaluation",
    "load_policy": "playout.learn.policy",
    "train": "playout.learn.training",
}

__all__ = [
    "NOBODY",
    "Batch",
    "CompiledGame",
    "Continuous",
    "Discrete",
    "GameContext",
    "GameError",
    "Group",
    "Observation",
    "Player",
    "PlayerSettings",
    "PlayoutError",
    "Range",
    "Role",
    "Rules",
    "Simulator",
    "Symmetries",
    "analyse",
    "ask",
    "chance",
    "die",
    "earn",
    "evaluate",
    "filled",
    "finish",
    "load_policy",
    "make",
    "make_pettingzoo",
    "make_sb3",
    "make_vec",
    "randint",
    "record",
    "rule",
    "spawn",
    "train",
    "truncate",
    "uniform",
    "win",
]

register_games()


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'playout' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
