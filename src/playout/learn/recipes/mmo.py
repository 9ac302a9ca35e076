"""Recipes for the survival world."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"game": "mmo"},
        {
            "model": "entity",
            "players": "type=AI_NN,attacks=false",
            "num_games": 16,
            "T": 17,
            "batchsize": 512,
            "minutes": 10.0,
            "num_eval": 16,
            "log_steps": 200_000,
        },
    ),
    (
        {"game": "mmo", "method": "ppo"},
        {
            "epochs": 1,
            "lr": 3e-3,
            "lr_halving": 5_000_000,
            "discount": 0.98,
            "gae_lambda": 0.8,
            "value_weight": 10.0,
            "average": 0.05,
        },
    ),
]
