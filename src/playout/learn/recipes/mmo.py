"""Recipes for the survival world."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"game": "mmo"},
        {
            "model": "entity",
            "players": "type=AI_NN,attacks=false",
            "waste_penalty": 0.008,  # A wasted meal harms others, which no agent's own death shows.
            "roster_directions": False,  # To forage, the grid's head counts are enough.
            "num_games": 16,
            "T": 9,
            "batchsize": 512,
            "minutes": 10.0,
            "num_eval": 16,
            "log_steps": 200_000,
        },
    ),
    (
        # Returns lie within -1 to 0 and one step changes them little. So advantages lean on the
        # value, which needs a heavy loss to be good enough.
        {"game": "mmo", "method": "ppo"},
        {
            "epochs": 1,
            "lr": 2.5e-3,
            "lr_halving": 3_000_000,
            "discount": 0.98,
            "gae_lambda": 0.5,
            "value_weight": 40.0,
            "average": 0.05,
        },
    ),
]
