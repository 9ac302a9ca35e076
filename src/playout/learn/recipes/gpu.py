"""Recipes for `--device cuda`: wider networks, more games and larger batches.

They are sized by arithmetic, and none has been tuned.
"""

from typing import Any

_LARGE_PPO = {"precision": "auto", "epochs": 1, "log_steps": 4_000_000}
_RTS_PPO = {
    "num_games": 8192,
    "T": 17,
    "epochs": 2,
    "lr": 2e-3,
    "lr_halving": 20_000_000,
    "discount": 0.995,
    "gae_lambda": 0.9,
    "entropy_ratio": 0.02,
    "precision": "auto",
    "log_steps": 1_000_000,
}

_BY_RUN: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"game": "cartpole", "method": "ppo", "model": "mlp"},
        _LARGE_PPO
        | {
            "num_games": 65_536,
            "T": 17,
            "minibatch": 65_536,
            "width": 272,  # Two such trunks have 150,000 weights.
            "lr": 1e-3,
            "steps": 200_000_000,
        },
    ),
    (
        {"game": "connect_four", "method": "ppo", "model": "mlp"},
        _LARGE_PPO | {"num_games": 16_384, "minibatch": 16_384, "width": 512, "depth": 3},
    ),
    (
        {"game": "minirts", "method": "ppo", "model": "mlp"},
        _RTS_PPO | {"minibatch": 8192, "width": 512},
    ),
    (
        {"game": "minirts", "method": "ppo", "model": "elf"},
        _RTS_PPO | {"num_games": 4096, "minibatch": 2048, "lr": 1e-3},
    ),
    (
        {"game": "capture_flag", "method": "ppo", "model": "mlp"},
        {"num_games": 4096, "minibatch": 8192, "width": 256, "lr_halving": 30_000_000},
    ),
    (
        {"game": "tower_defense", "method": "ppo", "model": "sites"},
        {"num_games": 4096, "minibatch": 8192, "lr_halving": 4_000_000},
    ),
    ({"game": "mmo", "method": "ppo"}, {"num_games": 128, "batchsize": 4096, "minibatch": 8192}),
    (
        {"game": "go", "method": "alphazero"},
        {
            "num_games": 2048,
            "channels": 128,
            "blocks": 6,
            "minibatch": 1024,
            "replay_size": 1_000_000,
            "lr": 1e-3,
            "lr_halving": 5_000_000,
        },
    ),
    (
        {"game": "connect_four", "method": "alphazero"},
        {"num_games": 4096, "batchsize": 512, "minibatch": 2048, "width": 512},
    ),
    (
        {"game": "go", "method": "imitation", "model": "resnet"},
        {"num_games": 2048, "minibatch": 1024, "channels": 128, "blocks": 10, "lr": 1e-3},
    ),
]

RECIPES = [(conditions | {"device": "cuda"}, options) for conditions, options in _BY_RUN]
