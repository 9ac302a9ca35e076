"""Seeds for games that bring a random generator of their own."""

import numpy as np

SEED_RANGE = 2**31  # Many environments accept no more.


def derived_seed(seed: int, stream: int, episode: int) -> int:
    """Consecutive from a scrambled start, so that no two games of one pool share a seed."""
    first = np.random.SeedSequence([seed, episode, stream // SEED_RANGE]).generate_state(1)
    return (int(first[0]) + stream) % SEED_RANGE
