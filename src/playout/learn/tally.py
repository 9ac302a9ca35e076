"""What a run has done since its last row of metrics."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

_OF_THE_RUN = re.compile(
    "format|steps|updates|seconds|steps_per_second|lr|episodes|lag|largest_lag|dropped|workers"
    "|workers_play|learner_waits|lost_workers|lost_episodes|win_rate(_vs_.*)?|draw_rate|elo_vs_.*"
    r"|mean_return|mean_length(_\d+)?|mean_value|first_seat_return|gate_score|promoted"
    "|resign_margin|wrong_resignations"
)


class Tally:
    """Running means by name. `totals` is all its state: a sum and a count for each."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        """Further names that the run uses, such as those of a game's notes."""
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

    def add_report(self, values: Mapping[str, Any]) -> None:
        """What a method logs is kept apart from a figure of the run that has the same name."""
        for name, value in values.items():
            is_taken = name in self.taken or _OF_THE_RUN.fullmatch(name)
            self.add(f"method_{name}" if is_taken else name, value)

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
