"""The one way in which the threads of a GPU kernel work together."""

import numpy as np

from playout.games.rule import rule


@rule(inline=True)
def claim(counter: np.ndarray, count: int) -> int:
    """Add to `counter[0]`, and return what it was. On a GPU no other thread can come between."""
    before = counter[0]
    counter[0] = before + count
    return before
