"""What a run has done since its last row of metrics, and the line that shows it live."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 10.0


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


class Wait(NamedTuple):
    """What the learner needs before its next update."""

    what: str
    present: int
    needed: int
    update: int = 0
    """Tells one wait from the next."""


class Display:
    """A live bar on a terminal; elsewhere, a line every few seconds. Both on standard error."""

    def __init__(self, *, quiet: bool) -> None:
        console = Console(file=sys.stderr)
        self._quiet, self._is_live = quiet, console.is_terminal and not quiet
        columns = (BarColumn(bar_width=16), TextColumn("{task.description}", markup=False))
        self._bar = Progress(*columns, console=console, disable=not self._is_live)
        self._task = self._bar.add_task("starting", total=1.0)
        self._latest: dict[str, float] = {}
        self._next_line, self._done = 0.0, 0.0
        self._status: list[str] = []
        self._wait: tuple[Wait, float] | None = None  # As it was first seen, and when.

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
        self._latest, self._done = self._latest | dict(row), done
        self._draw(at_once=final)

    def show_status(self, wait: Wait | None, others: Sequence[str], seconds: float) -> None:
        """Say what each part is waiting for, also while there is no new row of metrics."""
        self._status = [*filter(None, [self._described(wait), *others])]
        if self._status:
            self._latest["seconds"] = seconds
            self._draw(at_once=False)

    def _described(self, wait: Wait | None) -> str:
        if wait is None:
            return ""
        if self._wait is None or wait._replace(present=0) != self._wait[0]._replace(present=0):
            self._wait = wait, time.monotonic()
        text = f"learner waits for {wait.what}: {wait.present:,} of {wait.needed:,}"
        first, since = self._wait
        if (gained := wait.present - first.present) > 0:
            seconds = (wait.needed - wait.present) * (time.monotonic() - since) / gained
            text += f", about {math.ceil(seconds):,} s more"
        return text

    def _draw(self, *, at_once: bool) -> None:
        parts = [_line(self._latest), *self._status]
        if self._is_live:
            self._bar.update(self._task, completed=self._done, description="\n".join(parts))
        elif at_once or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.say(f"{min(self._done, 1):4.0%}  {' | '.join(parts)}")


def _line(row: Mapping[str, float]) -> str:
    minutes, seconds = divmod(int(row["seconds"]), 60)
    parts = [f"{minutes}:{seconds:02d}"]
    if "steps" in row:
        parts += [f"{row['steps']:,} steps", f"{row['steps_per_second']:,.0f} steps/s"]
    if "win_rate" in row:
        parts.append(f"win rate {row['win_rate']:.1%}")
    elif "mean_return" in row:
        parts.append(f"return {row['mean_return']:.2f}")
    elif "loss" in row:
        parts.append(f"loss {row['loss']:.3f}")
    if "top1" in row:
        parts.append(f"top-1 {row['top1']:.1%}")
    parts += [f"{name} {row[name]:+.0f}" for name in row if name.startswith("elo_vs_")]
    if "learner_waits" in row:
        parts += [f"lag {row['lag']:.1f}"] if "lag" in row else []
        parts += [f"dropped {row['dropped']:.1%}"] if row.get("dropped") else []
        parts.append(f"learner idle {row['learner_waits']:.0%}")
    return "  ".join(parts)
