"""Recipes for Atari games."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"family": "atari"},
        {
            "model": "small",
            "num_games": 16,
            "steps": 2_000_000,
            "num_eval": 32,
            "log_steps": 10_000,
        },
    ),
    (
        # The usual values of PPO on Atari, for the networks that they were found with.
        {"family": "atari", "method": "ppo"},
        {
            "num_games": 8,
            "T": 129,
            "epochs": 4,
            "minibatch": 256,
            "lr": 2.5e-4,
            "clip": 0.1,
            "grad_clip_norm": 0.5,
        },
    ),
    (
        # With fewer games and a lower gae_lambda, Pong's paddle can settle in a corner.
        {"family": "atari", "method": "ppo", "model": "small"},
        {
            "num_games": 32,
            "T": 33,
            "epochs": 3,
            "lr": 1e-3,
            "lr_halving": 500_000,
            "clip": 0.2,
            "gae_lambda": 0.9,
            "value_weight": 2.0,
            "average": 0.02,
        },
    ),
    (
        {"family": "atari", "method": "actor_critic"},
        {"num_games": 32, "T": 6},
    ),
]
