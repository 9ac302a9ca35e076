"""Recipes for the RTS games."""

from typing import Any

_RUN = {"num_games": 512, "minutes": 3.0, "num_eval": 10_000, "average": 0.1}
_PPO = {
    "lr": 8e-3,
    "lr_halving": 500_000,
    "discount": 0.995,
    "gae_lambda": 0.9,
    "entropy_ratio": 0.02,
}
_VTRACE = _PPO | {"lr": 6e-3, "trace_lambda": 0.9, "entropy_ratio": 0.005}
_Q_LEARNING = _PPO | {"lr": 1e-3}

# A scrum is chaotic, so advantages lean on the value and not on what happened long after.
_FLAG_PPO = {
    "num_games": 256,
    "T": 25,
    "lr": 3e-3,
    "lr_halving": 4_000_000,
    "discount": 0.985,
    "gae_lambda": 0.6,
    "value_weight": 2.0,
    "entropy_ratio": 0.01,
}

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    ({"game": "minirts"}, _RUN),
    ({"game": "minirts", "method": "ppo", "model": "mlp"}, _PPO),
    ({"game": "minirts", "method": "vtrace", "model": "mlp"}, _VTRACE),
    ({"game": "minirts", "method": "q_learning", "model": "mlp"}, _Q_LEARNING),
    ({"game": "capture_flag"}, _RUN | {"minutes": 10.0, "num_eval": 2000, "stall_penalty": 1e-3}),
    ({"game": "capture_flag", "method": "ppo", "model": "mlp"}, _FLAG_PPO),
    ({"game": "tower_defense"}, _RUN | {"minutes": 1.0, "num_eval": 2000}),
    ({"game": "tower_defense", "observation": "features"}, {"model": "sites"}),
    ({"game": "tower_defense", "method": "ppo", "model": "sites"}, _PPO | {"entropy_ratio": 0.002}),
    *(
        ({"game": game, "model": "elf"}, {"observation": "planes"})
        for game in ("minirts", "capture_flag", "tower_defense")
    ),
    ({"commands": "yes"}, {"model": "units"}),
    ({"method": "ppo", "model": "units"}, _PPO | {"lr": 3e-3, "lr_halving": 3_000_000}),
    ({"game": "minirts", "commands": "yes"}, {"minutes": 30.0, "material_reward": 0.002}),
]
