"""Recipes for Atari games."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"family": "atari"},
        {"model": "small", "num_games": 32, "minutes": 20.0, "num_eval": 32, "log_steps": 10_000},
    ),
    (
        {"family": "atari", "method": "ppo"},
        {
            "T": 33,
            "epochs": 3,
            "minibatch": 256,
            "lr": 1e-3,
            "grad_clip_norm": 0.5,
            "clip": 0.2,
            "lr_halving": 1_000_000,
        },
    ),
]
