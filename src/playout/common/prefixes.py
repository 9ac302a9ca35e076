"""A saved state is one flat dict of arrays, in which each part has a prefix."""

from collections.abc import Mapping

import numpy as np


def within[Array](prefix: str, state: Mapping[str, Array]) -> dict[str, Array]:
    """Return the entries of a saved state whose names start with `prefix`, without it."""
    return {
        key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)
    }


def under(prefix: str, state: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + key: value for key, value in state.items()}
