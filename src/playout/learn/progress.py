"""The line that shows a run's progress live."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 10.0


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
