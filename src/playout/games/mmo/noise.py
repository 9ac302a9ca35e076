"""Smooth noise in the plane, after Kurt Spencer's OpenSimplex: bumps on a lattice of triangles."""

import math

import numpy as np

from playout.games.random import derive
from playout.games.rule import rule

_TO_LATTICE = (1 / math.sqrt(3) - 1) / 2
_FROM_LATTICE = (math.sqrt(3) - 1) / 2
_SLOPES = ((5, 2), (2, 5), (-2, 5), (-5, 2), (-5, -2), (-2, -5), (2, -5), (5, -2))
_NEAR_CORNERS = ((0, 0), (1, 0), (0, 1), (1, 1), (1, -1), (-1, 1), (2, 0), (0, 2))
"""Every lattice point whose bump reaches into the cell at (0, 0)."""
_REACH_SQUARED = 2.0
_SCALE = 1 / 47  # Brings the sum within -1 to 1.
_WRAP = 2**16


@rule
def noise(key: np.uint64, x: float, y: float) -> float:
    """Return a number from -1 to 1. Each `key` gives another landscape."""
    skew = (x + y) * _TO_LATTICE
    cell_u, cell_v = math.floor(x + skew), math.floor(y + skew)
    total = 0.0
    for step_u, step_v in _NEAR_CORNERS:
        u, v = cell_u + step_u, cell_v + step_v
        unskew = (u + v) * _FROM_LATTICE
        dx, dy = x - u - unskew, y - v - unskew
        closeness = _REACH_SQUARED - dx * dx - dy * dy
        if closeness > 0:
            bits = derive(key, u % _WRAP * _WRAP + v % _WRAP)
            slope_x, slope_y = _SLOPES[np.int64(bits >> np.uint64(61))]
            squared = closeness * closeness
            total += squared * squared * (slope_x * dx + slope_y * dy)
    return total * _SCALE
