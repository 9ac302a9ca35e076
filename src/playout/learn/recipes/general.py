"""Recipes for the small games, Python games, and ELF's method and network."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    ({"method": "q_learning"}, {"epsilon": 0.1}),
    (
        {"game": "cartpole"},
        {"steps": 500_000, "width": 32, "activation": "tanh", "separate_value": True, "lr": 3e-3},
    ),
    (
        # With less exploration, it sees too few falls to tell the actions apart.
        {"game": "cartpole", "method": "q_learning"},
        {"epsilon": 0.4, "n_step": 0, "target_updates": 1, "lr_halving": 300_000, "average": 0.1},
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
        {"method": "forward"},
        {"T": 8, "batchsize": 128, "lr": 2e-3, "lr_halving": 300_000},
    ),
    (
        {"model": "elf"},
        {"num_games": 256, "T": 20, "minibatch": 256, "lr": 1e-3},
    ),
]
