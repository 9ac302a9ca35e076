"""What a run's seed is derived for."""

from enum import IntEnum, unique

import numpy as np


@unique
class Purpose(IntEnum):
    """Each has a random stream of its own. To change a number changes the run of every seed.

    Those below 100 are the places of an evaluation's players.
    """

    FIRST_WEIGHTS = 100
    ACTIONS = 101
    UPDATES = 102
    REPLAY_DRAWS = 200
    SELF_PLAY_MATCHES = 201
    OPPONENT_DRAWS = 300
    KEPT_COPIES = 301
    OPPONENT_ACTIONS = 302
    WORKERS = 400
    LEARNERS = 401


def derive_seed(seed: int, purpose: int) -> int:
    """Return a seed for PyTorch that shares nothing with that of another seed or purpose."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)[0] >> 1)
