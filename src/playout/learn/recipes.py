"""Defaults that work, by game, method and model. Every recipe that matches applies, in order."""

from collections.abc import Mapping
from typing import Any

from playout.common.errors import PlayoutError
from playout.games.contract import Game
from playout.games.layout import Continuous, Unchecked
from playout.learn.models.cnn import is_image
from playout.learn.models.vectors import layouts_in

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"game": "minirts"},
        {"num_games": 512, "minutes": 3.0, "num_eval": 10_000, "average": 0.1},
    ),
    (
        {"game": "minirts", "method": "ppo", "model": "mlp"},
        {
            "lr": 8e-3,
            "lr_halving": 500_000,
            "discount": 0.995,
            "gae_lambda": 0.9,
            "entropy_ratio": 0.02,
        },
    ),
    (
        {"game": "cartpole"},
        {"steps": 500_000, "width": 32, "activation": "tanh", "separate_value": True, "lr": 3e-3},
    ),
    (
        {"game": "connect_four"},
        {"num_games": 512, "T": 17, "minutes": 1.0},
    ),
    (
        {"kind": "python"},
        {"num_games": 32, "T": 33, "minutes": 1.0, "num_eval": 100, "log_steps": 10_000},
    ),
    (
        {"kind": "python", "method": "ppo", "model": "mlp"},
        {
            "width": 64,
            "epochs": 6,
            "minibatch": 256,
            "separate_value": True,
            "activation": "tanh",
            "lr": 3e-3,
            "lr_halving": 300_000,
            "average": 0.05,
        },
    ),
    (
        {"kind": "python", "action": "continuous"},
        {"entropy_ratio": 0.0, "discount": 0.98},
    ),
    (
        # Games of one fixed length run in step, so a short window shows only one phase of them.
        {"kind": "python", "action": "continuous", "method": "ppo", "model": "mlp"},
        {"num_games": 16, "T": 257, "epochs": 10, "minibatch": 512},
    ),
    (
        {"kind": "python", "observation": "image"},
        {"model": "cnn", "minutes": 10.0, "minibatch": 256, "epochs": 3},
    ),
    (
        {"method": "actor_critic"},
        {"T": 20, "batchsize": 128, "lr": 1e-3, "adam_eps": 1e-3, "grad_clip_norm": 0.0},
    ),
    (
        {"model": "elf"},
        {"observation": "planes", "num_games": 256, "T": 20, "minibatch": 256, "lr": 1e-3},
    ),
]


def traits(game: Game) -> dict[str, str]:
    """Return what recipes can ask about a Python game."""
    role = game.role_of(0, game.lineup()[0])
    if isinstance(role.action, Unchecked):
        raise PlayoutError(f"{game.title} cannot be trained on: {Unchecked.ADVICE}")
    has_image = any(map(is_image, layouts_in(role.observation).values()))
    return {
        "kind": "python",
        "observation": "image" if has_image else "vector",
        "action": "continuous" if isinstance(role.action, Continuous) else "discrete",
    }


def recipe(choices: Mapping[str, str]) -> dict[str, Any]:
    """Return the defaults for a run. Those that none of its parts takes are ignored later."""
    defaults: dict[str, Any] = {}
    for conditions, options in RECIPES:
        if conditions.items() <= choices.items():
            defaults |= options
    return defaults
