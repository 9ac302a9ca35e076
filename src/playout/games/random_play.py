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
    choices = [scores[:, part].argmax(1) for part in action.parts]
    return np.stack(choices, 1) if action.shape else choices[0]
