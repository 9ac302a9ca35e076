"""Recipes for self-play and for Go."""

from typing import Any

_SEARCH_MATCH = "type=AI_MCTS,leaves=network,simulations=200;type=AI_MCTS,simulations=1000"

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = [
    (
        {"game": "go"},
        {"method": "alphazero", "model": "resnet", "observation": "tactics", "bounded_value": True},
    ),
    ({"game": "go", "records": "no"}, {"size": 9, "minutes": 30.0, "num_eval": 100}),
    ({"game": "go", "records": "yes"}, {"method": "imitation"}),
    (
        {"method": "imitation"},
        {
            "minutes": 20.0,
            "num_games": 512,
            "num_eval": 20_000,
            "lr": 2e-3,
            "lr_halving": 1_000_000,
            "average": 0.05,
            "log_steps": 20_000,
        },
    ),
    (
        {"method": "alphazero"},
        {
            "num_games": 128,
            "num_eval": 100,
            "lr": 2e-3,
            "lr_halving": 200_000,
            "average": 0.05,
            "log_steps": 10_000,
            "checkpoint_minutes": 5.0,
            "mcts_selection": "gumbel",
            "mcts_simulations": 32,
            "mcts_gumbel_noise": True,
            "mcts_never_resign": 0.1,
        },
    ),
    *(
        (
            {"method": "alphazero", "mcts_selection": selection},
            {"mcts_simulations": 100, "mcts_epsilon": 0.25, "mcts_sample_moves": 12},
        )
        for selection in ("auto", "puct", "uct")
    ),
    (
        {"game": "go", "method": "alphazero"},
        {"players": _SEARCH_MATCH, "replay_size": 60_000, "channels": 24, "blocks": 3},
    ),
    (
        {"game": "go", "method": "alphazero", "mcts_selection": "gumbel"},
        {"mcts_simulations": 16, "mcts_considered": 8},
    ),
    (
        {"game": "connect_four", "method": "alphazero"},
        {
            "players": _SEARCH_MATCH,
            "observation": "threats",
            "minutes": 10.0,
            "num_games": 256,
            "num_eval": 400,
            "batchsize": 64,
            "minibatch": 256,
            "lr": 1e-3,
            "lr_halving": 1_000_000,
            "width": 256,
            "depth": 3,
            "mcts_sample_moves": 10,
            # Its games are decided late, so the network must see their ends.
            "wrong_resignations": 0.0,
            "log_steps": 50_000,
            "rate_steps": 250_000,
        },
    ),
]
