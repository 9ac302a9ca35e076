"""A run's metrics as they grow, in as many points as a chart can show."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from playout.common.errors import PlayoutError
from playout.common.files import read_limited

MAX_POINTS = 1000
"""Beyond this, each point is the mean of some rows in a row."""
MAX_BYTES = 2**28


class Curves:
    def __init__(self, path: Path) -> None:
        self._path, self._read = path, b""
        self._rows: list[dict[str, float]] = []
        self._points: dict[str, list[float | None]] = {}

    def now(self) -> dict[str, Any]:
        """Return the `metrics` by name, with None where one is missing, and the `latest` row."""
        content = read_limited(self._path, MAX_BYTES) if self._path.exists() else b""
        content = content[: content.rfind(b"\n") + 1]  # The trainer may be within a line.
        if content != self._read:
            has_grown = content.startswith(self._read)  # A resumed run drops its last rows.
            fresh = content[len(self._read) * has_grown :].splitlines()
            self._rows = self._rows * has_grown + [
                self._row(line) for line in fresh if line.strip()
            ]
            self._read, self._points = content, _points(self._rows)
        return {"metrics": self._points, "latest": self._rows[-1] if self._rows else {}}

    def _row(self, line: bytes) -> dict[str, float]:
        try:
            numbers = {name: float(value) for name, value in json.loads(line).items()}
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
            numbers = {}
        row = {name: n for name, n in numbers.items() if math.isfinite(n) and name != "format"}
        if not {"steps", "seconds"} <= row.keys():
            raise PlayoutError(f"{self._path} has a line that is not a row of metrics.")
        return row


def _points(rows: list[dict[str, float]]) -> dict[str, list[float | None]]:
    firsts = np.arange(0, len(rows), max(math.ceil(len(rows) / MAX_POINTS), 1))
    points = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = np.array([row.get(name, np.nan) for row in rows])
        totals = np.add.reduceat(np.nan_to_num(values), firsts).tolist()
        counts = np.add.reduceat(np.isfinite(values), firsts).tolist()
        points[name] = [total / n if n else None for total, n in zip(totals, counts, strict=True)]
    return points
