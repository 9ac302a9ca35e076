"""Defaults that work, by game, method and model. Every recipe that matches applies, in order."""

from collections.abc import Mapping
from typing import Any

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
        {"num_games": 256, "T": 33, "steps": 1_000_000, "width": 32},
    ),
    (
        {"game": "connect_four"},
        {"num_games": 512, "T": 17, "minutes": 1.0},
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


def recipe(choices: Mapping[str, str]) -> dict[str, Any]:
    """Return the defaults for a run. Those that none of its parts takes are ignored later."""
    defaults: dict[str, Any] = {}
    for conditions, options in RECIPES:
        if conditions.items() <= choices.items():
            defaults |= options
    return defaults
