"""The ways to turn or mirror a board that leave a game's rules as they are."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Symmetries:
    """Under symmetry k, place i shows what was at `cells[k, i]`. Symmetry 0 changes nothing."""

    cells: np.ndarray
    """[K, H * W], for an observation of [planes, H, W]."""
    actions: np.ndarray
    """[K, A], in the same way."""

    def __len__(self) -> int:
        return len(self.cells)

    def planes(self, s: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return [B, planes, H, W] observations, each under its own symmetry."""
        flat = s.reshape(*s.shape[:2], self.cells.shape[1])
        return _reordered(flat, self.cells, codes).reshape(s.shape)

    def by_action(self, values: np.ndarray, codes: np.ndarray, *, undo: bool = False) -> np.ndarray:
        """Return [B, A] masks or probabilities, each under its symmetry or back from it."""
        return _reordered(values, self.actions.argsort() if undo else self.actions, codes)

    def moves(self, actions: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return what [B, N] actions are called under each row's symmetry."""
        return self.actions.argsort()[codes[:, None], actions]


def _reordered(values: np.ndarray, orders: np.ndarray, codes: np.ndarray) -> np.ndarray:
    result = values.copy()
    for code in range(1, len(orders)):
        rows = np.flatnonzero(codes == code)
        result[rows] = values[rows].take(orders[code], axis=-1)
    return result
