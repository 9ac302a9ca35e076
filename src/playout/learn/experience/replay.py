"""The latest positions of self-play, from which training draws."""

from collections.abc import Mapping

import numpy as np

from playout.common.prefixes import under, within


class ReplayBuffer:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._columns: dict[str, np.ndarray] = {}
        self.total = 0
        """Positions ever added."""

    def add(self, rows: Mapping[str, np.ndarray]) -> None:
        count = len(rows["legal"])
        places = np.arange(self.total, self.total + count)[-self._capacity :] % self._capacity
        for key, values in rows.items():
            if key not in self._columns:
                self._columns[key] = np.zeros((self._capacity, *values.shape[1:]), values.dtype)
            self._columns[key][places] = values[-self._capacity :]
        self.total += count

    def sample(self, count: int, latest: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Draw uniformly from the `latest` positions, or from as many as are held."""
        ages = rng.integers(min(latest, self.total, self._capacity), size=count)
        places = (self.total - 1 - ages) % self._capacity
        return {key: column.take(places, axis=0) for key, column in self._columns.items()}

    def state(self) -> dict[str, np.ndarray]:
        held = {key: column[: self.total] for key, column in self._columns.items()}
        return under("rows.", held) | {"total": np.array([self.total])}

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        if rows := within("rows.", state):
            self.add(rows)
        self.total = int(state["total"][0])
