"""What a run has done since its last row of metrics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch


class Tally:
    """Running means by name. `totals` is all its state: a sum and a count for each."""

    def __init__(self) -> None:
        self._totals: dict[str, list[float]] = {}
        self._unread: list[tuple[str, Any, float]] = []  # To read a GPU's tensor is to wait for it.

    @property
    def totals(self) -> dict[str, list[float]]:
        unread, self._unread = self._unread, []
        for name, total, count in unread:
            self.add(name, float(total), count)
        return self._totals

    @totals.setter
    def totals(self, totals: dict[str, list[float]]) -> None:
        self._totals, self._unread = totals, []

    def add(self, name: str, total: Any, count: float = 1) -> None:
        if torch.is_tensor(total):
            self._unread.append((name, total, count))
            return
        entry = self._totals.setdefault(name, [0.0, 0])
        entry[0] += float(total)
        entry[1] += count

    def add_all(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self.add(name, value)

    def add_episodes(self, episodes: np.ndarray, *, has_winner: bool) -> None:
        if len(episodes) == 0:
            return
        columns = {"mean_return": episodes["score"], "mean_length": episodes["length"]}
        if has_winner:
            columns |= {"win_rate": episodes["outcome"] == 1, "draw_rate": episodes["outcome"] == 0}
        for name, values in columns.items():
            self.add(name, values.sum(), len(episodes))

    def take_means(self) -> dict[str, float]:
        means = {name: total / count for name, (total, count) in self.totals.items()}
        means["episodes"] = self.totals.get("mean_length", [0, 0])[1]
        self.totals = {}
        return means
