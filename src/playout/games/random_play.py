"""Random legal actions, drawn in NumPy."""

import numpy as np

from playout.common.errors import PlayoutError
from playout.games.layout import Action, Continuous, Unchecked


def random_actions(action: Action, legal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a uniformly random action for each row of the [B, mask_width] mask `legal`."""
    if isinstance(action, Unchecked):
        raise PlayoutError(f"This game cannot be played at random: {Unchecked.ADVICE}")
    if isinstance(action, Continuous):
        low, high = np.array(action.low), np.array(action.high)
        is_bounded, shape = np.isfinite(high - low), (len(legal), len(low))
        uniform = rng.uniform(np.where(is_bounded, low, 0), np.where(is_bounded, high, 0), shape)
        draws = np.where(is_bounded, uniform, rng.normal(size=shape))
        return draws.clip(low, high).astype(np.float32)
    scores = (1 - rng.random(legal.shape, np.float32)) * legal
    choices = np.split(scores, np.cumsum(action.sizes)[:-1], axis=1)
    return np.stack([part.argmax(1) for part in choices], 1).reshape(len(legal), *action.shape)
