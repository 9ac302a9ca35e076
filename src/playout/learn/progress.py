"""What a run has done since its last row of metrics, and the line that shows it live."""

import sys
import time
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 10.0


class Tally:
    """Running means by name. `totals` is all its state: a sum and a count for each."""

    def __init__(self) -> None:
        self._totals: dict[str, list[float]] = {}
        self._unread: list[tuple[str, Any, int]] = []  # To read a GPU's tensor is to wait for it.

    @property
    def totals(self) -> dict[str, list[float]]:
        for name, total, count in self._unread:
            entry = self._totals.setdefault(name, [0.0, 0])
            entry[0] += float(total)
            entry[1] += count
        self._unread.clear()
        return self._totals

    @totals.setter
    def totals(self, totals: dict[str, list[float]]) -> None:
        self._totals, self._unread = totals, []

    def add(self, name: str, total: Any, count: int = 1) -> None:
        self._unread.append((name, total, count))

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


class Display:
    """A live bar on a terminal; elsewhere, a line every few seconds. Both on standard error."""

    def __init__(self, *, quiet: bool) -> None:
        console = Console(file=sys.stderr)
        self._quiet, self._is_live = quiet, console.is_terminal and not quiet
        columns = (BarColumn(bar_width=16), TextColumn("{task.description}", markup=False))
        self._bar = Progress(*columns, console=console, disable=not self._is_live)
        self._task = self._bar.add_task("starting", total=1.0)
        self._latest: dict[str, float] = {}
        self._next_line = 0.0

    def __enter__(self) -> Self:
        if self._is_live:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_live:
            self._bar.stop()

    def say(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr, flush=True)

    def show(self, row: Mapping[str, float], done: float, *, final: bool = False) -> None:
        self._latest |= row
        text = _line(self._latest)
        if self._is_live:
            self._bar.update(self._task, completed=done, description=text)
        elif final or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.say(f"{min(done, 1):4.0%}  {text}")


def _line(row: Mapping[str, float]) -> str:
    minutes, seconds = divmod(int(row["seconds"]), 60)
    parts = [
        f"{minutes}:{seconds:02d}",
        f"{row['steps']:,} steps",
        f"{row['steps_per_second']:,.0f} steps/s",
    ]
    if "win_rate" in row:
        parts.append(f"win rate {row['win_rate']:.1%}")
    elif "mean_return" in row:
        parts.append(f"return {row['mean_return']:.2f}")
    elif "loss" in row:
        parts.append(f"loss {row['loss']:.3f}")
    if "top1" in row:
        parts.append(f"top-1 {row['top1']:.1%}")
    parts += [f"{name} {row[name]:+.0f}" for name in row if name.startswith("elo_vs_")]
    return "  ".join(parts)
